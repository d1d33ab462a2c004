"""CSV for spreadsheets, which run any cell that looks like a formula."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# A spreadsheet that expects semicolons or tabs would start a new cell at one of these.
_FORMULA_INSIDE = re.compile(r"""([;\t\r\n])(?=['"]*[=+\-@])""")
_PROTECTED_INSIDE = re.compile(r"""([;\t\r\n])'(?=['"]*[=+\-@])""")


def protect(text: str) -> str:
    """Text that a spreadsheet will not run: an apostrophe goes before anything like a formula."""
    text = _FORMULA_INSIDE.sub(r"\1'", text)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unprotect(text: str) -> str:
    """The text that `protect` was given."""
    if text.startswith("'") and _FORMULA.match(text):
        text = text[1:]
    return _PROTECTED_INSIDE.sub(r"\1", text)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table that opens in Excel with its accents intact. None and NaN are left empty."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(protect, columns))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> str:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if missing else protect(str(value))
