"""CSV for spreadsheets, which run any cell that looks like a formula."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow.csv import CSVWriter

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# A spreadsheet that expects semicolons or tabs would start a new cell at one of these.
_FORMULA_INSIDE = re.compile(r"""([;\t\r\n])(?=['"]*[=+\-@])""")
_PROTECTED_INSIDE = re.compile(r"""([;\t\r\n])'(?=['"]*[=+\-@])""")
_MAY_RUN = r"(^|[;\t\r\n])[^0-9A-Za-z]*[=+\-@]"
"""Matches all the text that `protect` changes, and little else."""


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


def copy_as_csv(parquet: Path, path: Path) -> None:
    """Write a Parquet file again as CSV in UTF-8, a batch at a time, with its text protected."""
    with pq.ParquetFile(parquet) as file:
        names = [protect(name) for name in file.schema_arrow.names]
        empty = pa.RecordBatch.from_pylist([], file.schema_arrow)
        schema = pa.record_batch([*map(_protected, empty.columns)], names).schema
        with CSVWriter(str(path), schema) as writer:
            for batch in file.iter_batches():
                writer.write(pa.record_batch([*map(_protected, batch.columns)], names))


def _protected(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
    if pa.types.is_primitive(column.type) or pa.types.is_null(column.type):
        return column
    text = column.cast(pa.string())
    if not pc.any(pc.match_substring_regex(text, _MAY_RUN)).as_py():
        return text
    return pa.array([cell and protect(cell) for cell in text.to_pylist()], pa.string())


def _cell(value: object) -> str:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if missing else protect(str(value))
