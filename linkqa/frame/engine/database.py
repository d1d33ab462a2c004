"""One DuckDB connection, with a private scratch folder and its workers.

Its tables and views are kept in the schema `frame`.
"""

import errno
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from duckdb.func import PythonUDFType

from linkqa.core.errors import InputError
from linkqa.core.file_modes import require_file_modes
from linkqa.frame.engine.sql import copy_sql
from linkqa.frame.engine.workers import Workers
from linkqa.frame.model import DRAW_VERSION
from linkqa.study.inputs import Resources

# How DuckDB reports Ctrl-C or SIGTERM: as an error in the query, or in a function of ours.
_SIGNALLED = re.compile(r"Query interrupted|[\w :]+ the UDF: (KeyboardInterrupt|SystemExit)")

_BIT = "(1::UBIGINT << (row & 63)::UBIGINT)"

# Use these wherever a hash stands for its values. DuckDB's own gives one in 256 of the texts that
# differ only in every eighth byte the same hash, as with HH000000-PERS006 and HH000009-PERS009. So
# longer text is hashed a second time, four bytes along.
_STRONG_HASH = """
    CREATE MACRO strong_hash(value) AS hash(
        value,
        CASE WHEN typeof(value) = 'VARCHAR' AND strlen(value::VARCHAR) > 8 THEN '....' || value END
    );
    CREATE MACRO record_hash(id, source) AS hash(strong_hash(id), strong_hash(source))
"""


@dataclass(eq=False)
class Database:
    """The connection, and how it reads files: their `encoding`, and the draw rule's version."""

    connection: duckdb.DuckDBPyConnection
    scratch: Path
    workers: Workers
    encoding: str | None
    draw_version: int
    functions: set[str]
    rotation: float = field(default=0, kw_only=True)
    """How far the draw order has rotated since its series began."""

    def define(self, name: str, select: str) -> None:
        """Make or replace a view in the schema `frame`."""
        self.connection.execute(f"CREATE OR REPLACE VIEW frame.{name} AS {select}")

    def store(self, name: str, select: str) -> int:
        """Make or replace a table in the schema `frame`, and count its rows."""
        return self.count(f"CREATE OR REPLACE TABLE frame.{name} AS {select}")

    def provide(
        self, name: str, function: Callable[..., Any], takes: list[Any], gives: Any
    ) -> None:
        """Make or replace a SQL function, which takes and gives Arrow arrays."""
        if name in self.functions:
            self.connection.remove_function(name)
        self.connection.create_function(name, function, takes, gives, type=PythonUDFType.ARROW)
        self.functions.add(name)

    @contextmanager
    def joins_as_written(self) -> Iterator[None]:
        """Always hold the right table of a join in memory, and stream the left past it.

        After a few filters DuckDB takes the pairs for the smaller table, and would hold them all.
        """
        self.connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        yield
        self.connection.execute("RESET disabled_optimizers")

    def save(self, select: str, path: Path) -> None:
        """Write a query's rows as Parquet."""
        self.rows(copy_sql(select, path))

    def rows(self, select: str, values: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        try:
            return self.connection.execute(select, values).fetchall()
        except (RuntimeError, duckdb.InvalidInputException) as error:
            if _SIGNALLED.match(str(error)):
                raise KeyboardInterrupt from None
            raise

    def count(self, select: str) -> int:
        """The one number that a statement gives, or 0 for NULL."""
        return int(self.rows(select)[0][0] or 0)

    def exists(self, select: str) -> bool:
        """Whether a query gives any row."""
        return bool(self.rows(f"{select} LIMIT 1"))

    def table(self, select: str, values: object = ()) -> pd.DataFrame:
        return self.connection.execute(select, values).df()

    @contextmanager
    def in_file_order(self) -> Iterator[None]:
        """Keep rows in the order of their files, which is slower."""
        self.connection.execute("SET preserve_insertion_order = true")
        yield
        self.connection.execute("SET preserve_insertion_order = false")

    def head(self, select: str, most: int) -> pd.DataFrame:
        """The first rows of a query, which are the same on every run."""
        with self.in_file_order():
            return self.table(f"FROM ({select}) LIMIT {most}")

    def store_bitmap(self, name: str, rows: str) -> int:
        """Keep the `row`s of a table as a bitmap for `without_rows`, and count them.

        That is small enough for every later pass to hold, and neighbouring rows share a word of it.
        """
        self.store(name, f"SELECT row >> 6 AS word, bit_or({_BIT}) AS bits FROM {rows} GROUP BY 1")
        return self.count(f"SELECT sum(bit_count(bits)::INTEGER) FROM frame.{name}")


def without_rows(pairs: str, bitmap: str) -> str:
    """A query for `pairs`, less those whose `row` is in a bitmap."""
    return (
        f"SELECT pair.* FROM {pairs} AS pair LEFT JOIN frame.{bitmap} "
        f"ON word = row >> 6 WHERE coalesce(bits, 0) & {_BIT} = 0"
    )


@contextmanager
def open_database(
    scratch: Path, resources: Resources, encoding: str | None, draw_version: int = DRAW_VERSION
) -> Iterator[Database]:
    """Copies and spilled data go in a private folder under `scratch`, which is removed at the end.

    `resources.spill` takes the place of `scratch`.
    """
    _keep_freed_memory()
    with private_folder(resources.spill or scratch) as folder:
        if resources.spill:
            require_file_modes(resources.spill, "resources.spill")
        settings = {"memory_limit": resources.memory, "preserve_insertion_order": False}
        settings |= {"threads": resources.threads} if resources.threads else {}
        with closing(connect(folder / "spill", **settings)) as connection, plain_failures(folder):
            connection.execute(
                "SET enable_progress_bar_print = false; SET enable_progress_bar = true;"
                "CREATE SCHEMA frame"
            )
            ((threads,),) = connection.execute("SELECT current_setting('threads')").fetchall()
            with closing(Workers(folder, threads)) as workers:
                yield Database(connection, folder, workers, encoding, draw_version, set())


def connect(spill: Path, **settings: Any) -> duckdb.DuckDBPyConnection:
    """A new database in memory, which fetches no extension and spills only into this folder."""
    common: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "enable_external_file_cache": False,
        "temp_directory": str(spill),
    }
    connection = duckdb.connect(config=common | settings)
    # The footer of a national file takes half a second to read.
    connection.execute("SET GLOBAL parquet_metadata_cache = true; SET GLOBAL TimeZone = 'UTC'")
    connection.execute(_STRONG_HASH)
    return connection


def _keep_freed_memory() -> None:
    """Once glibc has freed a large block, it reuses smaller ones instead of asking the system.

    That spares a page fault for every 4 kB of every array in a pass.
    """
    np.empty(30 * 2**20, np.uint8)


@contextmanager
def private_folder(parent: Path) -> Iterator[Path]:
    """A new folder that only its owner can open, and that is removed when the block ends."""
    try:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix="linkqa-", dir=parent)
    except (FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{parent} cannot hold temporary files: {error.strerror}. "
            "Set resources.spill to a folder that can."
        ) from None
    with folder as name:
        yield Path(name).absolute()


@contextmanager
def plain_failures(folder: Path) -> Iterator[None]:
    """Turn a lack of memory or disk, or a disk's fault, into an error that quotes no cell."""
    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.IOException, OSError) as error:
        if "No space left" in str(error) or "max_temp_directory_size" in str(error):
            # This is no fault of the input, so a sweep must try again.
            raise OSError(
                errno.ENOSPC,
                f"No space left on the disk that holds {folder.parent}. "
                "Make room, or set resources.spill to a folder on another disk",
            ) from None
        if isinstance(error, duckdb.OutOfMemoryException):
            raise InputError(
                "The pairs do not fit in the memory allowed, even when spilled to disk. "
                "Raise resources.memory, or lower resources.threads."
            ) from None
        if isinstance(error, duckdb.IOException):
            raise OSError(errno.EIO, "A file could not be read or written") from error
        raise
