"""Telling a header from a record, in a file where no column's name is known beforehand.

Some linkers name a record by its row number. A header that is taken one row too low or too high
then joins every pair to the wrong people.
"""

import re
from collections.abc import Sequence
from statistics import median_low

from linkqa.tables.missing import is_missing

Rows = Sequence[Sequence[str]]


def filled(row: Sequence[str]) -> int:
    """How many of a row's cells are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def header_position(rows: Rows) -> int | None:
    """Find the header among a table's first rows.

    Args:
        rows: The rows, from the top of the file.

    Returns:
        The position, from 0, of the first row that is about as full as the rows below it,
        unless their cells show that it is a record or a title. None if every row is blank.
    """
    first = _first_full_row(rows)
    if first is None:
        return None
    used = [position for position, row in enumerate(rows) if filled(row)]
    if _likeness(rows, first) > 0:
        # A header that leaves columns unnamed is less full than its records.
        above = [position for position in used if position < first and filled(rows[position]) > 1]
        return next(
            (position for position in reversed(above) if _likeness(rows, position) <= 0), first
        )
    after = next((position for position in used if position > first), first)
    # A title of several cells may be as full as a narrow table.
    return after if after > first + 1 and _is_all_names(rows, after) else first


def header_doubt(rows: Rows, position: int) -> str | None:
    """Say why the rows below a header may not be exactly the records.

    Args:
        rows: The table's first rows, from the top of the file.
        position: The header's position among them, from 0.

    Returns:
        The cause and its mend, or None if the header is unlike the records and a record follows.
    """
    if _likeness(rows, position) > 0:
        return (
            f"row {position + 1} looks like a record, and there is no header above it. Put a row "
            "of column names, in words, directly above the first record."
        )
    if _is_all_names(rows, position + 1):
        return (
            f"rows {position + 1} and {position + 2} both look like headers. Keep one row of "
            f"column names above the first record. If row {position + 2} is a record, empty those "
            "of its cells that have words where the other records have numbers."
        )
    return None


def _first_full_row(rows: Rows) -> int | None:
    # One short of the fullest row allows for the unnamed index column that R and pandas write.
    fullest = max(map(filled, rows), default=0)
    least = max(fullest - 1, 2 if fullest > 1 else 1)
    # A title with a comma in it may be as full as that, but is not as long as the rows.
    usual = median_low([len(row) for row in rows if filled(row)] or [0])
    for position, row in enumerate(rows):
        # pandas leaves both levels of an index of pairs unnamed.
        pair_index = len(row) == usual and not filled(row[:2]) and filled(row) == usual - 2 > 0
        if pair_index or (filled(row) >= least and len(row) >= usual):
            return position
    return None


def _likeness(rows: Rows, position: int) -> int:
    """Above 0 if a row is more like a record than a header."""
    # pandas numbers the columns of a table that has no names.
    numbered = [cell for cell in rows[position] if cell]
    is_numbering = len(numbered) > 1 and numbered == [str(n) for n in range(len(numbered))]
    return -1 if is_numbering else sum(_votes(rows, position))


def _is_all_names(rows: Rows, position: int) -> bool:
    votes = _votes(rows, position) if position < len(rows) else []
    return -1 in votes and 1 not in votes


def _votes(rows: Rows, position: int) -> list[int]:
    """For each cell of a row: 1 if it is like those below it, -1 if like a name, and else 0."""
    votes = []
    for column, cell in enumerate(rows[position]):
        cells = (row[column].strip() for row in rows[position + 1 :] if column < len(row))
        below = [other for other in cells if not is_missing(other)]
        votes.append(0 if is_missing(cell) or len(below) < 2 else _vote(cell.strip(), below))
    return votes


def _vote(cell: str, below: Sequence[str]) -> int:
    if cell in below:
        return 1
    if sum("9" in _shape(other) for other in below) >= 0.8 * len(below):
        if _shape(cell) in map(_shape, below):
            return 1
        return 0 if "9" in _shape(cell) else -1
    return 0


def _shape(cell: str) -> str:
    """A cell with 9 for each run of digits and a for each letter: AB-1234 gives aa-9."""
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d+", "9", cell))
