"""Small tables that have passed through people's hands: review sheets and labels."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from linkqa.core.errors import InputError
from linkqa.tables.formats import STAT_FORMATS, IncompleteFileError, file_format, open_bytes
from linkqa.tables.header import Header, declared_delimiter, find_header, split_head
from linkqa.tables.missing import trim
from linkqa.tables.text import recognise_text
from linkqa.tables.workbook import open_worksheet

if TYPE_CHECKING:
    import pyarrow as pa

MAX_BYTES = 100 * 2**20
"""The largest file, once unpacked."""
MAX_CELLS = 5_000_000


@dataclass(frozen=True)
class Row:
    """A row's number in a spreadsheet, and its stripped cells: at least one for each column."""

    number: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table(Header):
    """The rows below the header, without the blank ones."""

    rows: tuple[Row, ...]

    def column(self, name: str) -> list[str]:
        """A column's cells, one for each row. They are empty if there is no such column."""
        position = self.index(name)
        return ["" if position is None else row.cells[position] for row in self.rows]


def read_rows(path: Path, expected: Sequence[str]) -> Table:
    """Read the CSV, Excel, Parquet, Stata, SPSS or SAS file whose header holds the expected names.

    Raises IncompleteFileError if the file stops short, and InputError for any other fault.
    """
    if path.suffix.lower() == ".parquet":
        return arrow_rows(_read_parquet(path), path, expected)
    stored = file_format(path)
    if stored in STAT_FORMATS:
        from linkqa.tables.stat_files import read_stat_file  # It loads Arrow, which CSV need not.

        return arrow_rows(read_stat_file(path), path, expected)
    if stored == "workbook":
        with open_worksheet(path, expected, max_bytes=MAX_BYTES) as (header, above, rows):
            return _table(header, enumerate(rows, 1), header_number=above + 1)
    with open_bytes(path) as file:
        data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(
                f"{path.name} is larger than {MAX_BYTES // 2**20} MB, the limit for a sheet. "
                "Split it, or remove the columns that were added."
            )
        text = io.StringIO(recognise_text(data, path), newline=None).read()
        delimiter, above, header = find_header(path, split_head(text), expected)
        # Excel does not show a sep= line as a row.
        first = 0 if declared_delimiter(text) else 1
        numbered = enumerate(_split(text, delimiter, header, first), first)
        return _table(header, numbered, header_number=above + first)


def arrow_rows(table: "pa.Table", path: Path, expected: Sequence[str]) -> Table:
    """A table of typed columns as text, with its rows numbered from 1. `path` is for messages."""
    _, _, header = find_header(path, {"": [table.column_names]}, expected)
    columns = (map(_stat_text, column.to_pylist()) for column in table.columns)
    return _table(header, enumerate(map(list, zip(*columns, strict=True)), 1), header_number=0)


def _read_parquet(path: Path) -> "pa.Table":
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        _check_cells(path, file.metadata.num_rows * file.metadata.num_columns)
        return file.read()
    except InputError:
        raise
    except (OSError, ValueError):
        raise InputError(f"{path.name} cannot be read as Parquet. Write it again.") from None


def _check_cells(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{path.name} has more than {MAX_CELLS:,} cells, the limit for a sheet. "
            "Split it, or remove the rows and columns that were added."
        )


def _stat_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _split(text: str, delimiter: str, header: Header, first: int) -> Iterator[list[str]]:
    # An extra blank line is a row of its own, unless an open quotation mark swallows it.
    ended = text.endswith("\n")
    reader = csv.reader(io.StringIO(text + ("\n" if ended else "\n\n")), delimiter=delimiter)
    before: list[str] = []
    last = next(reader)
    rows = 0
    for row in reader:
        yield last
        before, last, rows = last, row, rows + 1
    if last:
        sign = f"a quotation mark in row {rows + first:,} is never closed"
        raise IncompleteFileError(header.source, sign)
    if not ended and 0 < len(before) < len(header.columns) and "".join(before).strip():
        raise IncompleteFileError(header.source, "its last row stops short")


def _table(header: Header, rows: Iterable[tuple[int, list[str]]], *, header_number: int) -> Table:
    width = len(header.columns)
    kept = []
    size = 0
    for number, row in rows:
        filled = number > header_number and any(map(trim, row))
        size += max(len(row), width if filled else 1)
        _check_cells(header.source, size)
        if filled:
            kept.append(Row(number, (*map(trim, row), *[""] * (width - len(row)))))
    return Table(header.source, header.columns, tuple(kept), doubt=header.doubt)
