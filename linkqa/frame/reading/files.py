"""An input as DuckDB reads it: Parquet, text or a workbook, whole or as a folder of parts.

Parquet is read where it lies. Text is parsed once, with every column declared as text, and the
columns that are wanted are kept as Parquet in the scratch folder, as is a Stata, SPSS or SAS file.
"""

import glob
import hashlib
import io
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from linkqa.core.errors import InputError
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.parts import ParquetTable, Scan, parquet_table, row_sql
from linkqa.frame.engine.sql import aliased, literal, literals, names, parquet
from linkqa.frame.reading.input_file import Column, InputFile, name_rows
from linkqa.frame.reading.skim import mark_finder, total_rows
from linkqa.tables.columns import read_column
from linkqa.tables.folders import order_doubt, partition, parts, refuse_logged_table
from linkqa.tables.formats import STAT_FORMATS, IncompleteFileError, file_format
from linkqa.tables.header import fold
from linkqa.tables.layout import Layout, locate
from linkqa.tables.missing import SPACES
from linkqa.tables.stat_files import copy_as_parquet

KEPT_COPIES: ContextVar[Callable[[], Path] | None] = ContextVar("kept_copies", default=None)
"""Gives a folder that outlasts the database, for parsed text that later ones will need too."""

_MOST_REJECTS = 100_000


def open_file(database: Database, path: Path, expected: Sequence[str]) -> InputFile:
    """Find an input's columns. In text, the header is the first row with the expected names."""
    # A release that began under draw rule 2 drew from hidden folders too.
    found = tuple(parts(path, hidden_folders=database.draw_version == 2))
    if path.is_dir():
        refuse_logged_table(path)
    if not found:
        raise InputError(f"{path.name} is a folder with no parts in it. Export the table again.")
    # Spark writes an empty part for an empty partition.
    filled = tuple(part for part in found if part.stat().st_size) or found
    if _is_parquet(filled[0]):
        file = _open_parquet(database, path, found, found)
    elif file_format(filled[0]) in STAT_FORMATS:
        file = _open_parquet(database, path, found, [_convert(database, part) for part in found])
    else:
        file = _open_text(database, path, filled, expected)
    file = replace(
        file, by_rule_2=database.draw_version == 2, doubt=file.doubt or order_doubt(filled)
    )
    return _with_partitions(file) if path.is_dir() else file


def _open_parquet(
    database: Database, path: Path, found: tuple[Path, ...], copies: Sequence[Path]
) -> InputFile:
    with read_errors(path):
        described = database.rows(f"DESCRIBE FROM {parquet(*copies)}")
    columns, types = zip(*(row[:2] for row in described), strict=True)
    if len(found) > 1:
        # pandas adds a column for its index to some parts only.
        stored = [
            {name.lower() for name in pq.read_schema(part).names} - {"__index_level_0__"}
            for part in copies
        ]
        if odd := [part for part, own in zip(found, stored, strict=True) if stored[0] - own]:
            raise _different_columns(path, odd[0], found[0])
    # Such a column would take the place of DuckDB's own, by which rows are told apart.
    reserved = ["file_row_number", "file_index"][: len(found)]
    if taken := [name for name in columns if name.lower() in reserved]:
        raise InputError(
            f"{path.name} has a column named {taken[0]}, a name that is reserved for numbering "
            "its rows. Rename or remove that column."
        )
    return InputFile(path, columns, types, found, parquet=tuple(copies))


def _convert(database: Database, path: Path) -> Path:
    """A Parquet copy of a Stata, SPSS or SAS file."""
    copy = _new_table(database)
    copy_as_parquet(path, copy, database.encoding)
    return copy


def _open_text(
    database: Database, path: Path, found: tuple[Path, ...], expected: Sequence[str]
) -> InputFile:
    encoding = database.encoding
    layouts = tuple(locate(part, expected, database.scratch, encoding) for part in found)
    for layout in layouts:
        if layout.columns != layouts[0].columns:
            raise _different_columns(path, layout.source, found[0])
    columns = layouts[0].columns
    types = ("VARCHAR",) * len(columns)
    return InputFile(path, columns, types, found, layouts, doubt=layouts[0].doubt)


def _different_columns(folder: Path, one: Path, other: Path) -> InputError:
    return InputError(
        f"{folder.name}: {one.name} and {other.name} have different columns. "
        "Keep only the parts of one table in the folder."
    )


def _with_partitions(file: InputFile) -> InputFile:
    """Add the columns that the parts keep in the names of their folders."""
    found = [partition(part, file.source) for part in file.parts]
    stored = set(map(fold, file.columns))
    added = {
        name: tuple(each.get(name) for each in found)
        for name in dict.fromkeys(name for each in found for name in each)
        if fold(name) not in stored
    }
    return replace(
        file,
        columns=(*file.columns, *added),
        types=(*file.types, *["VARCHAR"] * len(added)),
        partitions=tuple(added.values()),
    )


def select_rows(database: Database, file: InputFile, columns: Mapping[str, str]) -> str:
    """A query for `row` and the given expressions, over every row that is not blank or a total."""
    return scan_rows(database, file, columns).query


def scan_rows(
    database: Database, file: InputFile, columns: Mapping[str, str], *, keep: bool = False
) -> Scan:
    """As `select_rows`, in a form that the workers can read. `keep` makes use of KEPT_COPIES."""
    row = row_sql(len(file.parts))
    with read_errors(file.source):
        totals = [] if file.by_rule_2 else total_rows(file)
    is_data = f"{row} NOT IN ({literals(totals)})" if totals else "true"
    if file.layouts:
        parse = _parse_once if keep and KEPT_COPIES.get() else _parse
        copies = [parse(database, file, part, columns) for part in range(len(file.parts))]
        table, select = parquet_table(database, copies), names(columns)
        is_data += " AND NOT blank"
    else:
        table, select = _parquet_table(database, file), aliased(columns)
    return Scan(table, f"SELECT {row} AS row, {select} FROM {table.name} input WHERE {is_data}")


def first_values(database: Database, file: InputFile, cells: Sequence[str]) -> tuple[str, ...]:
    """The first row in which none of the expressions is NULL, without reading the rest."""
    table = _unparsed_rows(database, file)
    known = " AND ".join(f"({cell}) IS NOT NULL" for cell in cells)
    with read_errors(file.source):
        rows = database.rows(f"SELECT {', '.join(cells)} FROM {table} input WHERE {known} LIMIT 1")
    return rows[0] if rows else ("",) * len(cells)


def first_rows(
    database: Database, file: InputFile, columns: Mapping[str, str], most: int
) -> pa.Table:
    """The given expressions over the `most` first rows, in order, without reading the rest."""
    select = f"SELECT {aliased(columns)} FROM {_unparsed_rows(database, file)} input LIMIT {most}"
    with database.in_file_order(), read_errors(file.source):
        return database.connection.sql(select).to_arrow_table()


def _unparsed_rows(database: Database, file: InputFile) -> str:
    texts = [f"FROM {_text_rows(file, part)}" for part in range(len(file.layouts))]
    return f"({' UNION ALL '.join(texts)})" if texts else _parquet_table(database, file).name


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    """DuckDB's messages quote cells, so none of them is passed on."""
    try:
        yield
    except (duckdb.Error, OSError, UnicodeDecodeError) as error:
        if not _is_damage(error):
            raise
        mend = "Check that every part is whole and has the same columns"
        raise InputError(
            f"{path.name} is damaged or incomplete, and cannot be read to its end. "
            f"{mend if path.is_dir() else 'Copy or export it again'}."
        ) from None


def _is_damage(error: Exception) -> bool:
    """A failing disk may recover, and is no fault of the file's."""
    if isinstance(error, OSError):
        # Arrow passes on an error from the middle of a query as an OSError with no number.
        return error.errno is None and not str(error).startswith(("IO Error", "Out of Memory"))
    if isinstance(error, duckdb.IOException):
        return "gzip" in str(error).lower()
    of_duckdb = duckdb.Error, duckdb.InvalidInputException, duckdb.ConversionException
    return type(error) in (*of_duckdb, UnicodeDecodeError)


def _is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"PAR1":
                return False
            file.seek(-4, io.SEEK_END)
            if file.read(4) != b"PAR1":
                raise IncompleteFileError(path, "its Parquet footer is missing")
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return True


def _parquet_table(database: Database, file: InputFile) -> ParquetTable:
    """The parts, with the columns of their partitions.

    DuckDB could add those itself, but it renumbers the parts when a filter drops a partition.
    """
    added = file.columns[len(file.columns) - len(file.partitions) :]
    constants = [
        dict(zip(added, map(_text_or_null, values), strict=True))
        for values in zip(*file.partitions, strict=True)
    ]
    with read_errors(file.source):
        return parquet_table(database, file.parquet, constants)


def _text_rows(file: InputFile, part: int, faults: str = "ignore_errors = true") -> str:
    """One part, with the columns of its partition."""
    layout = file.layouts[part]
    columns = ", ".join(f"cell_{position}: 'VARCHAR'" for position in range(len(layout.columns)))
    added = "".join(
        f", {_text_or_null(values[part])} AS cell_{position}"
        for position, values in enumerate(file.partitions, len(layout.columns))
    )
    return (
        f"(SELECT *{added} FROM read_csv({literal(glob.escape(str(layout.path)))}, "
        f"auto_detect = false, header = true, skip = {layout.skip}, "
        f"delim = {literal(layout.delimiter)}, quote = '\"', escape = '\"', "
        f"columns = {{{columns}}}, hive_partitioning = false, {faults}))"
    )


def _text_or_null(value: str | None) -> str:
    return "NULL::VARCHAR" if value is None else literal(value)


def _new_table(database: Database) -> Path:
    return database.scratch / f"table-{len(list(database.scratch.glob('table-*')))}.parquet"


def _parse_once(database: Database, file: InputFile, part: int, columns: Mapping[str, str]) -> Path:
    layout, folder = file.layouts[part], KEPT_COPIES.get()
    assert folder is not None
    state = layout.source.stat()
    read = layout.source, state.st_size, state.st_ctime_ns, file.columns, file.partitions, columns
    copy = folder() / hashlib.sha256(repr(read).encode()).hexdigest()
    if not copy.exists():
        shutil.move(_parse(database, file, part, columns), copy)
    return copy


def _parse(database: Database, file: InputFile, part: int, columns: Mapping[str, str]) -> Path:
    layout, copy = file.layouts[part], _new_table(database)
    cells = [f"cell_{position}" for position in range(len(layout.columns))]
    # Unlike AND, CASE stops at the first cell that has something in it.
    filled = " ".join(f"WHEN {cell} >= '!' THEN false" for cell in cells)
    only_spaces = f"regexp_full_match(concat({', '.join(cells)}), {literal(f'[{SPACES}]*')})"
    blank = f"CASE {filled} ELSE {only_spaces} END"
    table = _text_rows(file, part, f"store_rejects = true, rejects_limit = {_MOST_REJECTS}")
    database.connection.execute(
        "DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans"
    )
    with database.in_file_order(), read_errors(layout.source):
        database.save(f"SELECT {aliased(columns)}, {blank} AS blank FROM {table}", copy)
    _refuse_broken_rows(database, layout)
    return copy


def _refuse_broken_rows(database: Database, layout: Layout) -> None:
    rejects = database.rows("SELECT line, error_type, csv_line FROM reject_errors ORDER BY line")
    blank = re.compile(rf'[\s"\x1a{re.escape(layout.delimiter)}]*')
    broken = {line: kind for line, kind, text in rejects if not blank.fullmatch(text)}
    if not broken and len(rejects) < _MOST_REJECTS:
        return
    line, kind = next(iter(broken.items())) if broken else rejects[0][:2]
    problem = {
        "MISSING COLUMNS": "fewer cells than the header",
        "TOO MANY COLUMNS": "more cells than the header",
        "INVALID ENCODING": "text that is not UTF-8",
    }.get(kind, "a stray or unclosed quotation mark")
    count = "1 row" if len(broken) == 1 else f"{len(broken) or len(rejects):,} rows"
    raise InputError(
        f"{layout.source.name}: {'at least ' if len(rejects) >= _MOST_REJECTS else ''}{count} "
        f"cannot be read (first: row {line:,}, which has {problem}).\nRemove any notes below the "
        "table, put quotation marks round cells that hold the separator, and check that the file "
        "is whole."
    )


def refuse_rows(database: Database, file: InputFile, rows: str, fault: str, mend: str) -> None:
    """Raise InputError if the query gives any `row` of the file. `fault` completes "1 row has"."""
    count, first = database.rows(f"SELECT count(DISTINCT row), min(row) FROM ({rows})")[0]
    if count:
        have = "1 row has" if count == 1 else f"{count:,} rows have"
        where = name_rows(file, [first])[0]
        raise InputError(f"{file.source.name}: {have} {fault} (first: {where}).\n{mend}")


def typed_column(
    file: InputFile,
    column: Column,
    name: str,
    texts: "pd.Series[str]",
    rows: "pd.Series[int]",
    *,
    as_labels: bool,
) -> "pd.Series[str]":
    """A column's `texts` as numbers or as labels. An error names the cell by its file's `rows`."""

    def locate(position: int) -> str:
        return f"in {name_rows(file, [int(rows.iloc[position])])[0]} of {file.source.name}"

    return read_column(
        texts, name, as_labels=as_labels, locate=locate, settle=mark_finder(file, column)
    )
