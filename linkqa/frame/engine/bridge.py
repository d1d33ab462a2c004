"""Between hashed pairs, which the workers deal in, and the session's own SQL."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import DTypeLike

from linkqa.core.arrays import Counts, Mask
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.disk_columns import (
    BLOCK_ROWS,
    Block,
    DiskColumn,
    DiskMask,
    new_folder,
    written_whole,
)
from linkqa.frame.engine.hashed_pairs import HashedPairs
from linkqa.frame.engine.parts import PART
from linkqa.frame.engine.sql import parquet


def column_of(
    pairs: HashedPairs, batches: Iterable[tuple[Counts, Block | bool]], kind: DTypeLike
) -> DiskColumn:
    """A column from `row`s and their values, which come in any order. Any other pair gets 0."""
    table = pairs.scan.table
    whole, path = _whole_column(pairs, kind)
    for rows, values in batches:
        whole[table.positions(rows)] = values
    column = (DiskMask if whole.dtype == bool else DiskColumn)(table.scratch)
    for part in pairs.parts:
        column[part] = whole[table.bounds[part] : table.bounds[part + 1]][pairs.present[part]]
    path.unlink()
    return column


def rows_among(database: Database, pairs: HashedPairs, rows: str) -> DiskColumn:
    """For each of the hashed pairs, whether a query names its `row`."""
    batches = database.connection.sql(rows).to_arrow_reader(BLOCK_ROWS)
    return column_of(pairs, ((batch["row"].to_numpy(), True) for batch in batches), bool)


def provide_column(database: Database, name: str, pairs: HashedPairs, column: DiskColumn) -> None:
    """Make a SQL function from a `row` to its value in a column of small whole numbers."""
    table = pairs.scan.table

    @cache
    def whole() -> Block:
        values, path = _whole_column(pairs, column[0].dtype)
        for part in pairs.parts:
            values[table.bounds[part] : table.bounds[part + 1]][pairs.present[part]] = column[part]
        path.unlink()
        return values

    def look_up(rows: pa.ChunkedArray) -> pa.Array:
        return pa.array(whole().take(table.positions(rows.to_numpy())).astype(np.int32))

    database.provide(name, look_up, ["BIGINT"], "INTEGER")


def define_rows(
    database: Database, name: str, pairs: HashedPairs, chosen: Callable[[int], Mask]
) -> int:
    """Make a view of the `row`s that a test chooses from each part, and count them."""
    folder = new_folder(database.scratch)

    def write(part: int) -> int:
        rows = pairs.rows(part).compress(chosen(part))
        with written_whole(folder / str(part)) as path:
            encoding = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
            pq.write_table(pa.table({"row": rows}), path, **encoding)
        return len(rows)

    found = sum(database.workers.map(write, pairs.parts))
    database.define(name, f"FROM {parquet(*(folder / str(part) for part in pairs.parts))}")
    return found


def fetch_rows(database: Database, pairs: HashedPairs, rows: Counts) -> pa.Table:
    """The pairs in these `rows`, in memory that the system can take back."""
    folder, rows = new_folder(database.scratch), np.sort(rows)
    parts = pairs.scan.table.bounds.searchsorted(pairs.scan.table.positions(rows), "right") - 1
    firsts = parts.searchsorted(range(len(pairs.parts) + 1))

    def fetch(part: int) -> Path:
        wanted = pairs.among(part, rows[firsts[part] : firsts[part + 1]])
        write_arrow(pairs.read(part, f"FROM {PART}", wanted), folder / str(part))
        return folder / str(part)

    paths = database.workers.map(fetch, np.flatnonzero(np.diff(firsts)).tolist() or [0])
    return pa.concat_tables(map(read_arrow, paths))


def write_arrow(table: pa.Table, path: Path) -> None:
    with written_whole(path) as unfinished, pa.ipc.new_file(unfinished, table.schema) as file:
        file.write_table(table)


def read_arrow(path: Path) -> pa.Table:
    """A table whose values stay on the disk until they are used."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def _whole_column(pairs: HashedPairs, kind: DTypeLike) -> tuple[Block, Path]:
    """A zero for each row of the pairs' table, and the file that holds them."""
    path = new_folder(pairs.scan.table.scratch) / "whole"
    # A sparse file would end the process with a signal if the disk filled up.
    path.write_bytes(np.zeros(pairs.scan.table.bounds[-1] + 1, kind).data)
    return np.asarray(np.memmap(path, kind, "r+")), path
