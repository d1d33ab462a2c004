"""Numbers as people type them.

The decimal mark is a point or a comma. A lone point is always a decimal point. A lone comma before
exactly three digits, as in 1,234, could be either mark: it is read only where another number in
its column settles the matter. The patterns suit both Python and DuckDB.
"""

import re
from collections.abc import Iterable
from typing import Literal

Mark = Literal[".", ","]

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "-", r"\n"})
"""Spellings of "no number", in lower case."""

AMBIGUOUS = r"[+-]?[1-9]\d{0,2},\d{3}"


def number_pattern(mark: Mark) -> str:
    """A whole cell that is a number with this decimal mark, its thousands grouped or not."""
    separator = "[, '\u00a0\u202f\u2019]" if mark == "." else "[. '\u00a0\u202f\u2019]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


_NUMBER = {".": re.compile(number_pattern(".")), ",": re.compile(number_pattern(","))}


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The decimal mark of a column, if its numbers show one and only one."""
    shown = {marks[0] for cell in cells if len(marks := _possible_marks(_plain(cell))) == 1}
    return shown.pop() if len(shown) == 1 else None


def parse_number(text: str, *, mark: Mark | None = None) -> float | None:
    """The number in a cell, or None if it is missing. `mark` is its column's decimal mark.

    Raises ValueError with a phrase that completes "The cell ..." and does not quote it.

    >>> parse_number("0,25"), parse_number("1 234,5"), parse_number("NA"), parse_number("95%")
    (0.25, 1234.5, None, 0.95)
    """
    if text.strip().lower() in MISSING:
        return None
    plain = _plain(text)
    if re.fullmatch(r"[+-]?inf(inity)?", plain, re.IGNORECASE):
        return float(plain)
    marks = _possible_marks(plain)
    if not marks:
        raise ValueError("is not a number")
    if mark is None and re.fullmatch(AMBIGUOUS, plain):
        raise ValueError(
            "has a comma that could mark decimals or thousands: "
            "write decimals with a point, and thousands with no separator"
        )
    decimal = mark if mark in marks else marks[0]
    number = float(re.sub(rf"[^\deE+\-{decimal}]", "", plain).replace(",", "."))
    return round(number / 100, 15) if text.strip().endswith("%") else number


def _plain(text: str) -> str:
    return text.strip().removesuffix("%").strip().replace("\u2212", "-")


def _possible_marks(plain: str) -> list[Mark]:
    marks: tuple[Mark, Mark] = (".", ",")
    return [mark for mark in marks if _NUMBER[mark].fullmatch(plain)]
