"""What an input's rows show about the whole: its decimal mark, and any rows of totals.

Only the first and last rows are read, unless one of those could be a total.
"""

import csv
import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.tables.formats import file_format, open_bytes
from linkqa.tables.layout import Layout
from linkqa.tables.numbers import MARKS, ColumnMark, Mark, decimal_mark, marks_shown
from linkqa.tables.totals import Cells, find_totals

MOST_ROWS = 2**20
"""Totals are looked for in a table that a spreadsheet could hold."""
_MOST_BYTES = 2**28
_FIRST_ROWS = 200
_LAST_ROWS = 20
_BLOCK = 2**18


def mark_finder(file: InputFile, column: Column) -> Callable[[Iterable[str]], ColumnMark]:
    """A function from a column's cells to its decimal mark, which knows the rest of the file."""
    if column.type != "VARCHAR":
        return lambda _: "."
    return partial(decimal_mark, in_file=_marks_of_file(file, _first_rows(file)))


def first_mark(file: InputFile, column: Column) -> ColumnMark:
    """A column's decimal mark as its first rows show it, for one that is read in a single pass."""
    (position,) = (
        position for position in range(len(file.columns)) if file.column_at(position) == column
    )
    cells = (cell for row in _first_rows(file) for cell in row[position : position + 1])
    return mark_finder(file, column)(cells)


def total_rows(file: InputFile) -> list[int]:
    """The `row` of each total or subtotal. Programs write folders of parts, and add none."""
    if file.source.is_dir() or not _fits_a_spreadsheet(file):
        return []
    first = _first_rows(file)
    in_file = _marks_of_file(file, first)
    marks = [
        decimal_mark((row[position] for row in first), in_file=in_file)
        if kind == "VARCHAR"
        else "."
        for position, kind in enumerate(file.types)
    ]
    if len(first) < _FIRST_ROWS:
        return find_totals(first, marks)
    # The two samples may overlap, and a row that is counted twice would hide a total.
    sample = tuple(map(tuple, [*first[:-_LAST_ROWS], *_last_rows(file)]))
    return find_totals(_rows(file), marks) if _may_have_totals(sample, tuple(marks)) else []


# Every step of a run opens the records again.
@lru_cache(maxsize=8)
def _may_have_totals(sample: tuple[Cells, ...], marks: tuple[ColumnMark, ...]) -> bool:
    return bool(find_totals(sample, marks, of_sample=True))


def _marks_of_file(file: InputFile, rows: Sequence[Cells]) -> set[Mark]:
    if file.layouts and file_format(file.parts[0]) == "workbook":
        return {"."}  # Its numbers were stored as numbers, and its copy writes them so.
    texts = [position for position, kind in enumerate(file.types) if kind == "VARCHAR"]
    cells = {cell for row in rows for position in texts for cell in row[position : position + 1]}
    shown = marks_shown(cell for cell in cells if "." in cell or "," in cell)
    # Semicolons are how a spreadsheet separates cells where commas mark decimals.
    return shown or ({*MARKS} if file.layouts and file.layouts[0].delimiter == ";" else set())


def _fits_a_spreadsheet(file: InputFile) -> bool:
    if not file.layouts:
        return bool(pq.read_metadata(file.parquet[0]).num_rows <= MOST_ROWS)
    path = file.layouts[0].path
    return path.stat().st_size * (8 if path.suffix == ".gz" else 1) <= _MOST_BYTES


def _first_rows(file: InputFile) -> list[Cells]:
    return list(islice(_rows(file), _FIRST_ROWS))


def _rows(file: InputFile) -> Iterator[Cells]:
    """The first part's rows as text, in the positions that DuckDB gives them."""
    if not file.layouts:
        with suppress(pa.ArrowException):  # As in `_split`, damage is DuckDB's to report.
            for batch in pq.ParquetFile(file.parquet[0]).iter_batches(_FIRST_ROWS):
                yield from _as_text(batch)
        return
    layout = file.layouts[0]
    with open_bytes(layout.path) as data:
        text = io.TextIOWrapper(data, "utf-8", errors="replace", newline="")
        yield from _split(text, layout, skip=layout.skip + 1)


def _last_rows(file: InputFile) -> Iterable[Cells]:
    if not file.layouts:
        table = pq.ParquetFile(file.parquet[0])
        with suppress(pa.ArrowException):
            batches = table.iter_batches(row_groups=[table.num_row_groups - 1])
            for last in deque(batches, 1):
                return _as_text(last.slice(max(last.num_rows - _LAST_ROWS, 0)))
        return []
    layout = file.layouts[0]
    with open_bytes(layout.path) as data:
        end = b"".join(deque(iter(partial(data.read, _BLOCK), b""), 2))
    lines = [
        line for line in end.decode(errors="replace").splitlines() if any(map(str.isalnum, line))
    ]
    return _split(lines[-_LAST_ROWS:], layout)


def _split(lines: Iterable[str], layout: Layout, skip: int = 0) -> Iterator[Cells]:
    # DuckDB reports a row that cannot be split, and says more about it than could be said here.
    with suppress(csv.Error):
        rows = islice(csv.reader(lines, delimiter=layout.delimiter), skip, None)
        yield from (row for row in rows if len(row) >= len(layout.columns))


def _as_text(table: pa.Table | pa.RecordBatch) -> Iterator[Cells]:
    def text(column: pa.Array) -> list[str]:
        try:
            return list(column.cast(pa.string()).fill_null("").to_pylist())
        except pa.ArrowException:  # Lists and bytes, which hold no total.
            return [""] * len(column)

    return zip(*map(text, table.columns), strict=True)
