"""A table in Parquet files, cut into parts that any worker can query on its own.

The queries are those that the session's own views use. A worker only swaps the table beneath them
for one part of it.
"""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TypeVar

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkqa.core.arrays import Counts, Mask
from linkqa.frame.engine.database import Database, connect
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, DiskColumn
from linkqa.frame.engine.sql import aliased, copy_sql, parquet

FILE_SHIFT = 40
"""A `row` numbers a file's rows from 0, and carries the file's number in its high bits."""
FEWEST_ROWS, MOST_ROWS = 2**19, 2**21
USUAL_PARTS = 32
"""Parts grow with their table, within those limits, since each costs a file for each key range."""

Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)

_FEW = 0.05
"""Below this share of a part, its wanted rows are found faster by their numbers than by a mask."""

PART = "part"
"""What a worker's query calls the rows of its part."""


@dataclass(frozen=True)
class Stretch:
    """Some rows of one file, from `first` up to `end`."""

    file: int
    first: int
    end: int


@dataclass(frozen=True)
class ParquetTable:
    """Files that the view `name` stands for, and the stretches of them that make up each part.

    `constants` has, for each file, the values of the columns that its folder's name gives.
    """

    name: str
    files: Sequence[Path]
    types: str
    """A select list with a NULL of each column's type, which is the widest in any file."""
    constants: Sequence[Mapping[str, str]]
    scratch: Path

    @cached_property
    def parts(self) -> list[list[Stretch]]:
        return _cut(self.files)

    def size(self, part: int) -> int:
        return sum(stretch.end - stretch.first for stretch in self.parts[part])

    def rows(self, part: int) -> Counts:
        """Each `row` of a part, in order."""
        ranges = (
            np.arange(*np.add([s.first, s.end], s.file << FILE_SHIFT)) for s in self.parts[part]
        )
        first, *others = ranges
        rows: Counts = np.concatenate([first, *others]) if others else first
        return rows

    @cached_property
    def bounds(self) -> Counts:
        """Where each part starts in the whole table, and where the last one ends."""
        return np.cumsum([0, *map(self.size, range(len(self.parts)))])

    def positions(self, rows: Counts) -> Counts:
        """Where some `row`s stand in the whole table."""
        starts: Counts = self._file_starts.take(rows >> FILE_SHIFT)
        return starts + (rows & ((1 << FILE_SHIFT) - 1))

    def row_at(self, position: int) -> int:
        """The `row` that has so many before it in the whole table."""
        file = int(self._file_starts.searchsorted(position, "right")) - 1
        return (file << FILE_SHIFT) + position - int(self._file_starts[file])

    @cached_property
    def _file_starts(self) -> Counts:
        sizes = {stretch.file: stretch.end for part in self.parts for stretch in part}
        return np.cumsum([0, *(sizes.get(file, 0) for file in range(len(self.files)))])

    def part_sql(self, part: int, *, listed: bool = False) -> str:
        """A query for one part, with the columns of the view.

        If `listed`, it has only the rows whose `file` and `number` are in the table `wanted`.
        """
        several = len(self.files) > 1
        selects = [f"SELECT {self.types} WHERE false"] if several else []
        for one in self.parts[part]:
            added = {"file_row_number": "file_row_number", **self.constants[one.file]}
            added |= {"file_index": str(one.file)} if several else {}
            wanted = f"file_row_number IN (SELECT number FROM wanted WHERE file = {one.file})"
            selects.append(
                f"SELECT *, {aliased(added)} FROM {parquet(self.files[one.file])} "
                f"WHERE file_row_number >= {one.first} AND file_row_number < {one.end} "
                f"AND {wanted if listed else 'true'}"
            )
        rows = " UNION ALL BY NAME ".join(selects)
        return f"FROM ({rows}) ORDER BY {row_sql(len(self.files))}" if listed else rows


@dataclass(frozen=True)
class Scan:
    """A `query` that reads one table and nothing of the session's, and gives its `row`."""

    table: ParquetTable
    query: str
    kept: DiskColumn | None = None
    """Which rows of the table it reads, if some were set aside."""

    @property
    def parts(self) -> range:
        return range(len(self.table.parts))

    def batches(self, part: int, select: str) -> Iterator[pa.RecordBatch]:
        """The rows of a query over PART, which must give their `row`, a block at a time."""
        last = -1
        with self._opened(part, select) as (cursor, query):
            for batch in cursor.sql(query).to_arrow_reader(BLOCK_ROWS):
                yield _in_order(batch, last)
                last = batch["row"][-1].as_py()

    def read(self, part: int, select: str, wanted: Mask | None = None) -> pa.Table:
        """The same as one table, and perhaps for only the `wanted` rows of the part."""
        with self._opened(part, select, wanted) as (cursor, query):
            return _in_order(cursor.sql(query).to_arrow_table(BLOCK_ROWS))

    def save(self, part: int, select: str, path: Path, tables: Mapping[str, pa.Table]) -> None:
        """Write the rows of a query over PART and some more tables."""
        with self._opened(part, select, None, **tables) as (cursor, query):
            cursor.execute(copy_sql(query, path, "PARQUET_VERSION V2"))

    @contextmanager
    def _opened(
        self, part: int, select: str, wanted: Mask | None = None, **tables: pa.Table
    ) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
        """A cursor, and the query that runs `select` with one part's rows, in order, as PART.

        Args:
            part: The part's number.
            select: The query.
            wanted: Which of the part's rows in the table to keep. No cell of the rest is worked on.
            tables: More tables that the query names.
        """
        rows = self.table.part_sql(part)
        wanted = self.kept[part] if wanted is None and self.kept else wanted
        if wanted is not None and np.count_nonzero(wanted) < _FEW * len(wanted):
            files, numbers = np.divmod(self.table.rows(part).compress(wanted), 2**FILE_SHIFT)
            tables["wanted"] = pa.table({"file": files, "number": numbers})
            rows = self.table.part_sql(part, listed=True)
        elif wanted is not None:
            tables["wanted"] = pa.table({"kept": wanted})
            rows = f"SELECT own.* FROM ({rows}) AS own POSITIONAL JOIN wanted WHERE wanted.kept"
        with _reader(self.table.scratch).cursor() as cursor:
            for name, table in tables.items():
                cursor.register(name, table)
            yield (
                cursor,
                (
                    f"WITH {self.table.name} AS NOT MATERIALIZED ({rows}), "
                    f"{PART} AS NOT MATERIALIZED ({self.query}) {select}"
                ),
            )


def parquet_table(
    database: Database, files: Sequence[Path], constants: Sequence[Mapping[str, str]] = ()
) -> ParquetTable:
    """Make a view of some files, with `file_row_number` and, if they are several, `file_index`."""
    whole, added = parquet(*files), {"file_row_number": "file_row_number"}
    types = {name: f"NULL::{kind}" for name, kind, *_ in database.rows(f"DESCRIBE FROM {whole}")}
    for name in constants[0] if constants else ():
        values = ", ".join(of_file[name] for of_file in constants)
        added[name] = f"[{values}][file_index::BIGINT + 1]"
    added |= {"file_index": "file_index"} if len(files) > 1 else {}
    name = f"parquet_{uuid.uuid4().hex}"
    database.connection.execute(f"CREATE VIEW {name} AS SELECT *, {aliased(added)} FROM {whole}")
    constants = constants or [{}] * len(files)
    return ParquetTable(name, files, aliased(types), constants, database.scratch)


def row_sql(files: int) -> str:
    """The `row` in a view of so many files."""
    return f"(file_index::BIGINT << {FILE_SHIFT}) + " * (files > 1) + "file_row_number"


def scan_of(database: Database, files: Sequence[Path], columns: str = "") -> Scan:
    """All the columns of files that we wrote, with `row` and any more `columns`."""
    table = parquet_table(database, files)
    own = "file_row_number, file_index" if len(files) > 1 else "file_row_number"
    select = f"* EXCLUDE ({own}), {row_sql(len(files))} AS row, {columns}"
    return Scan(table, f"SELECT {select} FROM {table.name}")


def forget_files() -> None:
    """Drop what this process holds of a session's files: their footers have values of cells."""
    _reader.cache_clear()


def _in_order(rows: Rows, after: int = -1) -> Rows:
    """Columns are matched by position, so a plan of DuckDB's that moved rows must not pass."""
    numbers = rows["row"].to_numpy()
    if (numbers[:1] <= after).any() or (numbers[1:] <= numbers[:-1]).any():
        raise RuntimeError("DuckDB changed the order of a part's rows.")
    return rows


@lru_cache(maxsize=1)
def _reader(scratch: Path) -> duckdb.DuckDBPyConnection:
    """A database that runs each query in the thread that asks."""
    # DuckDB would turn a long list after IN into a join, which does not keep the rows in order.
    return connect(scratch / "reader", threads=1, disabled_optimizers="in_clause")


def _cut(files: Sequence[Path]) -> list[list[Stretch]]:
    """Small files share a part. Large ones are cut between row groups, unless those are huge."""
    groups = [
        [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        for footer in map(pq.read_metadata, files)
    ]
    size = min(max(sum(map(sum, groups)) // USUAL_PARTS, FEWEST_ROWS), MOST_ROWS)
    parts: list[list[Stretch]] = []
    held = size
    for file, sizes in enumerate(groups):
        for start, stop in pairwise(accumulate(sizes, initial=0)):
            for first in range(start, stop, MOST_ROWS):
                end = min(first + MOST_ROWS, stop)
                if held >= size:
                    parts.append([])
                    held = 0
                held += end - first
                goes_on = parts[-1] and parts[-1][-1].file == file
                parts[-1].append(Stretch(file, parts[-1].pop().first if goes_on else first, end))
    return parts or [[Stretch(0, 0, 0)]]
