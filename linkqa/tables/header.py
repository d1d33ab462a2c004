"""Finding a table's header under titles and blank rows, whatever separates its cells."""

import csv
import difflib
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.tables.header_row import Rows, filled, header_doubt, header_position

HEAD_ROWS = 100
"""The header must be among a file's first rows."""

_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
_BY_POSITION = re.compile(r"\(column_([1-9]\d{0,5})\)")


@dataclass(frozen=True)
class Header:
    """The column names of the file `source`, in order. Some may be empty or repeated."""

    source: Path
    columns: tuple[str, ...]
    doubt: str | None = field(default=None, kw_only=True)
    """Why the rows may be counted otherwise than the linker did, as from another header."""

    def index(self, name: str) -> int | None:
        """The position of a column from 0, whatever its letter case and spacing.

        "(column 1)" is the first column, whose name may be empty or repeated.
        """
        if numbered := _BY_POSITION.fullmatch(fold(name)):
            return int(numbered[1]) - 1 if int(numbered[1]) <= len(self.columns) else None
        positions = [i for i, column in enumerate(self.columns) if fold(column) == fold(name)]
        if len(positions) > 1:
            raise InputError(
                f"{self.source.name} has {len(positions)} columns named {name} (columns "
                f"{' and '.join(str(position + 1) for position in positions)}). Rename all but one."
            )
        return positions[0] if positions else None

    def find(self, name: str) -> str | None:
        """A column's name as the file spells it."""
        position = self.index(name)
        return None if position is None else self.columns[position]

    def name_at(self, position: int) -> str:
        """What a study calls the column in a position from 0: its name, if that identifies it."""
        name = self.columns[position]
        is_unique = name and list(map(fold, self.columns)).count(fold(name)) == 1
        return name if is_unique else f"(column {position + 1})"


def is_by_position(name: str) -> bool:
    """Whether a study gives a column by its position, which means nothing in any other table."""
    return bool(_BY_POSITION.fullmatch(fold(name)))


def fold(name: str) -> str:
    """A name without the differences that people do not see as differences."""
    return "_".join(name.casefold().split())


def declared_delimiter(text: str) -> str | None:
    """The separator in Excel's `sep=;` line, if the text opens with one."""
    declared = _DECLARED_DELIMITER.match(text)
    return declared[1] if declared else None


def split_head(text: str) -> dict[str, Rows]:
    """The first rows of a text under each separator that it may use, the likeliest first."""
    readings = {
        delimiter: list(islice(csv.reader(io.StringIO(text), delimiter=delimiter), HEAD_ROWS))
        for delimiter in declared_delimiter(text) or _DELIMITERS
    }
    return dict(sorted(readings.items(), key=lambda item: _regularity(item[1]), reverse=True))


def find_header(
    path: Path, readings: Mapping[str, Rows], expected: Sequence[str]
) -> tuple[str, int, Header]:
    """The first reading that has the expected names, the rows above them, and the header.

    A reading is a separator or a worksheet. With no names expected, the header is told from
    the rows below it.
    """
    expected = [name for name in expected if not is_by_position(name)]
    wanted = {fold(name) for name in expected}
    # A worksheet of notes has one column, and may stand before the table.
    notes_last = sorted(readings.items(), key=lambda item: max(map(filled, item[1]), default=0) < 2)
    for reading, rows in notes_last:
        named = (position for position, row in enumerate(rows) if wanted <= set(map(fold, row)))
        above = next(named, None) if wanted else header_position(rows)
        if above is not None:
            columns = tuple(cell.strip() for cell in rows[above])
            header = Header(path, columns, doubt=None if wanted else header_doubt(rows, above))
            for name in expected:
                header.index(name)  # Refuses a name that two columns have.
            return reading, above, header
    every_row = [row for rows in readings.values() for row in rows]
    raise InputError(_why_no_header(path, every_row, expected))


def _regularity(rows: Rows) -> tuple[int, int]:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _why_no_header(path: Path, rows: Rows, expected: Sequence[str]) -> str:
    if not any(map(filled, rows)):
        return f"{path.name} has no header and no rows."
    if any("\0" in cell for row in rows for cell in row):
        return f"{path.name} is not a text table. Save it as CSV in UTF-8, or as .xlsx."
    wanted = {fold(name) for name in expected}
    nearest = set(max((list(map(fold, row)) for row in rows), key=lambda r: len(wanted & set(r))))
    missing = [name for name in expected if fold(name) not in nearest]
    # Any row may be data, so only a cell that is nearly the wanted name is ever quoted.
    cells = {fold(cell) for row in rows for cell in row if not re.search(r"\d", cell)} - wanted
    similar = [
        cell for name in missing for cell in difflib.get_close_matches(fold(name), cells, 1, 0.8)
    ]
    hint = f" Did you mean {' and '.join(dict.fromkeys(similar))}?" if similar else ""
    return (
        f"{path.name} has no column named {' or '.join(missing)} in its first {HEAD_ROWS} rows."
        f"{hint} Check that it has a header row, and that the names there are the study's."
    )


def no_such_column(name: str, setting: str, files: Sequence[Header]) -> InputError:
    """The error for a column that a `setting` names, and that the files cannot give it."""
    known = {fold(column): column for file in files for column in file.columns}
    if holder := next((file for file in files if file.find(name)), None):
        return InputError(
            f"{holder.source.name} has a column named {name}, but it is not a field that "
            f"{setting} can use: it may be an id, a source, or in the wrong file. Remove it from "
            f"{setting}, or copy it under another name in the file that should hold it."
        )
    similar = difflib.get_close_matches(fold(name), known, 1, 0.7)
    hint = f" Did you mean {known[similar[0]]}?" if similar else ""
    where = " or ".join(dict.fromkeys(file.source.name for file in files)) or "the inputs"
    return InputError(
        f"There is no column named {name} in {where}.{hint} Check {setting} in the study file."
    )
