"""Whether the rows of a returned sheet still show the records that were issued on them.

Sorting only some columns parts verdicts from their review ids, and nothing in a verdict shows it.
The other cells do. Spreadsheets also rewrite cells, in too many ways to list, so a cell that has
merely changed proves nothing. One that holds another row's value does. And pairs are issued in
random order, so verdicts that come back grouped in that order were sorted by themselves.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from linkqa.review.answers import REVIEW_ID
from linkqa.review.ledger import MATCH, NON_MATCH
from linkqa.review.review_ids import parse_row_id, row_id
from linkqa.review.sheets import Sheet
from linkqa.tables.header import fold
from linkqa.tables.rows import Table
from linkqa.tables.write import unprotect

Gist = Decimal | str
"""What is left of a cell however a spreadsheet has formatted it."""

_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,. '\u2019]\d{3})+")
_NUMBER = re.compile(r"[+-]?\d{1,40}(?:[.,]\d{0,40})?(?:e[+-]?\d{1,3})?", re.ASCII)
_DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[ t]0?0:00(?::00)?)?")
_SPREADSHEET_DIGITS = 15
_GROUPED_BY_LUCK = 1e-6


@dataclass(frozen=True)
class _Column:
    """A column that clerks only read. Each dict is keyed by the number of the returned row.

    `strays` are the rows whose cell cannot have come from the one that was issued.
    """

    is_id: bool
    issued: Mapping[int, Gist]
    returned: Mapping[int, Gist]
    strays: frozenset[int]

    def agrees(self, row: int) -> bool:
        return self.returned.get(row) == self.issued.get(row, "") != ""

    @property
    def is_shuffled(self) -> bool:
        """Whether three or more rows have exchanged their values, as no correction would do."""
        changed = [row for row, gist in self.returned.items() if gist != self.issued[row]]
        before = Counter(self.issued[row] for row in changed)
        return len(changed) > 2 and before == Counter(self.returned[row] for row in changed)


def misaligned_rows(table: Table, sheets: Sequence[Sheet]) -> set[int]:
    """Find the rows whose verdict may have been given for other records.

    Args:
        table: A returned sheet.
        sheets: The issued sheets that hold its review ids.

    Returns:
        The numbers of the rows that must not count.
    """
    keys = zip(table.rows, map(parse_row_id, table.column(REVIEW_ID)), strict=True)
    issued = {cells[0] for sheet in sheets for cells in sheet.rows}
    rows = {row.number: row_id(*key) for row, key in keys if key and row_id(*key) in issued}
    columns = _columns(table, rows, sheets)
    ids = [column for column in columns if column.is_id]
    identified = {row for row in rows if ids and all(column.agrees(row) for column in ids)}
    # A clerk may correct a field, so fields count for less than ids, and one cell for nothing.
    unexplained = sum(len(column.strays - identified) for column in columns)
    moved = [
        column
        for column in columns
        if (column.is_id and column.strays)
        or (column.strays - identified and unexplained > 1)
        or column.is_shuffled
    ]
    strays = {row for column in moved for row in column.strays}
    if not strays:
        return set()
    if 2 * len(strays) > len(rows):
        return set(rows)
    return strays | _agreeing_by_luck(rows, moved)


def sorted_alone(verdicts: Mapping[str, str], sheet: Sheet) -> bool:
    """Whether a sheet of pairs came back in its own order, with like verdicts together beyond luck.

    `verdicts` has the verdict of each row's id, in the order of the returned rows.
    """
    # A clerk who runs out of time may well mark all the remaining rows unsure.
    issued = [cells[0] for cells in sheet.rows if verdicts.get(cells[0]) in (MATCH, NON_MATCH)]
    own = set(issued)
    runs = [len([*run]) for _, run in groupby(issued, verdicts.get)]
    if sheet.headings or len(runs) != 2 or issued != [key for key in verdicts if key in own]:
        return False
    return 2 / math.comb(len(issued), runs[0]) < _GROUPED_BY_LUCK


def _agreeing_by_luck(rows: Mapping[int, str], moved: Sequence[_Column]) -> set[int]:
    """The rows that could have changed places unseen, as the moved columns do not tell them apart.

    Two pairs that share their left record are such rows, if only the left columns were sorted.
    """
    shown = {row: tuple(column.returned.get(row) for column in moved) for row in rows}
    # A row that was pasted in twice is not its own twin.
    reviews = Counter(cells for _, cells in {(rows[row], shown[row]) for row in rows})
    return {row for row, cells in shown.items() if reviews[cells] > 1 or not _any_filled(cells)}


def _any_filled(cells: Sequence[Gist | None]) -> bool:
    return any(cell not in ("", None) for cell in cells)


def _columns(table: Table, rows: Mapping[int, str], sheets: Sequence[Sheet]) -> list[_Column]:
    """The issued columns that the table still has. `rows` gives the id of each row by number."""
    issued: dict[str, dict[str, str]] = {}
    for sheet in sheets:
        for index, name in enumerate(sheet.columns):
            if name != REVIEW_ID and name not in sheet.answer_columns:
                issued.setdefault(fold(name), {}).update((r[0], r[index]) for r in sheet.rows)
    id_names = {fold(name) for sheet in sheets for name in sheet.id_columns}
    names = [fold(unprotect(name)) for name in table.columns]
    columns = []
    for name, values in issued.items():
        if name in names:
            index = names.index(name)
            cells = {r.number: r.cells[index] for r in table.rows if rows.get(r.number) in values}
            columns.append(_compare(cells, rows, values, is_id=name in id_names))
    return columns


def _compare(
    cells: Mapping[int, str], rows: Mapping[int, str], values: Mapping[str, str], *, is_id: bool
) -> _Column:
    gists = {text: _gist(text) for text in {*values.values(), *cells.values()}}
    known = {gists[text] for text in values.values()}
    issued = {row: gists[values[rows[row]]] for row in cells}
    returned = {row: gists[text] for row, text in cells.items()}
    strays = frozenset(
        row
        for row, gist in returned.items()
        if gist not in ("", issued[row])
        and not _is_rounded(gist, issued[row], known)
        and (gist in known or (is_id and _is_other_id(gist, issued[row])))
    )
    return _Column(is_id, issued, returned, strays)


def _gist(cell: str) -> Gist:
    """A number's exact value, a date's parts in any order, or text without case and accents.

    >>> _gist("'007") == _gist("7,0"), _gist("1967-03-04") == _gist("3/4/67")
    (True, True)
    """
    letters = unicodedata.normalize("NFKD", unprotect(cell.strip()).casefold())
    text = " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())
    text = text.lstrip("' ")
    if _GROUPED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if _NUMBER.fullmatch(text):
        return Decimal(text.replace(",", "."))
    if date := _DATE.fullmatch(text):
        return "/".join(sorted(part[-2:].zfill(2) for part in date.groups()))
    return text


def _is_rounded(cell: Gist, issued: Gist, known: Collection[Gist]) -> bool:
    """Whether a cell is the issued number with fewer digits, as 1.23E+11 is 123456789012."""
    if not isinstance(cell, Decimal) or not isinstance(issued, Decimal):
        return False
    _, digits, last_place = cell.as_tuple()
    # A long number loses its last digits, unless it has plainly kept them by being another's.
    if cell not in known or not any(digits[_SPREADSHEET_DIGITS:]):
        last_place = max(int(last_place), cell.adjusted() + 1 - _SPREADSHEET_DIGITS)
    return abs(cell - issued) < Decimal(10) ** int(last_place)


def _is_other_id(cell: Gist, issued: Gist) -> bool:
    """Whether a cell has the issued id's pattern with other numbers, which no format gives."""
    if isinstance(cell, Decimal) or isinstance(issued, Decimal):
        return isinstance(cell, Decimal) and isinstance(issued, Decimal)
    patterns = {re.sub(r"\d+", "0", text) for text in (cell, issued)}
    numbers = {tuple(sorted(re.findall(r"[1-9]\d*", text))) for text in (cell, issued)}
    return len(patterns) == 1 and len(numbers) == 2
