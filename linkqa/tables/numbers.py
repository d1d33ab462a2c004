"""What counts as a number in every table and setting. The frame makes SQL of the patterns.

The decimal mark is a point or a comma, and the other one may group thousands. So 1.474 and 1,474
each have two readings. The other numbers in the column decide between them, or else the rest of
the file does. Where nothing does, a point is a decimal point and a comma is refused.
"""

import re
from collections.abc import Iterable, Set
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from linkqa.tables.missing import SPACES, is_missing, trim

if TYPE_CHECKING:
    import pandas as pd

Mark = Literal[".", ","]
ColumnMark = Literal[".", ",", "disputed", "unknown"]
"""A column's decimal mark. It is disputed if there are signs of both, and unknown if of neither."""

MARKS: tuple[Mark, Mark] = (".", ",")
MINUS = "\N{MINUS SIGN}"
PLAIN = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?"
"""A number as a program writes it."""
AMBIGUOUS = rf"[+-]?[1-9][0-9]{{0,2}}[.,][0-9]{{3}}(?:[{SPACES}]?%|[eE][+-]?[0-9]+)?"
INFINITY = r"(?i)[+-]?inf(?:inity)?"


def number_pattern(mark: Mark) -> str:
    """A whole cell that is a number with this decimal mark, its thousands grouped or not."""
    separators = ("," if mark == "." else r"\.", "[ \u00a0\u2009\u202f]", "['\u2019]")
    groups = "|".join(f"(?:{separator}[0-9]{{3}})+" for separator in separators)
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{groups}))"
    return rf"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[{SPACES}]?%|[eE][+-]?[0-9]+)?"


def grouping_pattern(mark: Mark) -> str:
    """Any character of a number that only makes it easier to read."""
    return rf"[^0-9eE%+\-{mark}]"


_NUMBER = {mark: re.compile(number_pattern(mark)) for mark in MARKS}
_GROUPING = {mark: re.compile(grouping_pattern(mark)) for mark in MARKS}
_AMBIGUOUS = re.compile(AMBIGUOUS)


def possible_marks(text: str) -> list[Mark]:
    """The decimal marks under which a cell is a number: none, one or both."""
    return [mark for mark in MARKS if _NUMBER[mark].fullmatch(_tidy(text))]


def marks_shown(cells: Iterable[str]) -> set[Mark]:
    """The decimal marks of those cells that can be read in only one way."""
    return {marks[0] for cell in cells if len(marks := possible_marks(cell)) == 1}


def decimal_mark(cells: Iterable[str], *, in_file: Set[Mark] = frozenset()) -> ColumnMark:
    """The decimal mark of a column of cells. `in_file` are the marks that its file shows.

    >>> decimal_mark(["1.474", "0,5"]), decimal_mark(["1.474"], in_file={","})
    (',', ',')
    """
    cells = list(map(_tidy, cells))
    shown = marks_shown(cells)
    if not shown:
        implied = _implied_by_grouping(cells)
        shown = implied & in_file or implied | in_file
    return shown.pop() if len(shown) == 1 else "disputed" if shown else "unknown"


def _implied_by_grouping(cells: list[str]) -> set[Mark]:
    """587 beside 1.980 shows thousands: whatever kept that last zero would have written 587.000."""
    if not any(re.fullmatch("[+-]?[1-9][0-9]{2}", cell) for cell in cells):
        return set()
    padded = (cell for cell in cells if cell.endswith("0") and _AMBIGUOUS.fullmatch(cell))
    return {"." if "," in cell else "," for cell in padded}


def is_unsettled(text: str, mark: ColumnMark) -> bool:
    """Whether a cell has two readings, and its column's mark does not choose between them."""
    undecided = mark == "disputed" or (mark == "unknown" and "," in text)
    return undecided and _AMBIGUOUS.fullmatch(_tidy(text)) is not None


def parse_number(text: str, *, mark: ColumnMark = "unknown") -> float | None:
    """The number in a cell, or None if it is missing. `mark` is its column's decimal mark.

    Raises ValueError with a phrase that completes "The cell ..." and does not quote it.

    >>> parse_number("0,25"), parse_number("1 234,5"), parse_number("NA"), parse_number("95%")
    (0.25, 1234.5, None, 0.95)
    """
    if is_missing(text):
        return None
    text = _tidy(text)
    if re.fullmatch(INFINITY, text, re.ASCII):
        return float(text)
    if not (marks := possible_marks(text)) or is_unsettled(text, mark):
        raise ValueError(why_unreadable(text, mark))
    decimal = next((each for each in marks if each == mark), marks[0])
    return float(_GROUPING[decimal].sub("", text).replace(",", ".").replace("%", "e-2"))


def why_unreadable(text: str, mark: ColumnMark) -> str:
    """The phrase with which `parse_number` refuses a cell."""
    if not is_unsettled(text, mark):
        return "is not a number"
    return (
        f"has a {'comma' if ',' in text else 'point'} that could mark decimals or thousands: "
        "write thousands with no separator, or decimals with a fourth place"
    )


def parse_count(text: str) -> float | None:
    """`parse_number` for a whole number, in which 6.000 and 6,000 can only be thousands."""
    if text.isascii() and text.replace("_", "").isdigit():
        return int(text.replace("_", ""))  # A seed may have more digits than a float keeps.
    return parse_number(text, mark="." if "," in text else ",")


def parse_numbers(cells: "pd.Series[str]", mark: ColumnMark) -> "pd.Series[float]":
    """`parse_number` of each cell, with NaN for one that is missing or cannot be read."""

    def parse(text: str) -> float | None:
        with suppress(ValueError):
            return parse_number(text, mark=mark)
        return None

    plain = cells.str.fullmatch(PLAIN)
    if mark in (",", "disputed"):
        plain &= ~cells.str.fullmatch(AMBIGUOUS)
    others = cells.where(~plain & cells.str.contains("(?i)[0-9]|inf"))
    parsed = others.map(parse, na_action="ignore").astype(float)
    return cells.where(plain).astype(float).where(plain, parsed)


def _tidy(text: str) -> str:
    return trim(text).replace(MINUS, "-")
