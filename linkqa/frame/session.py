"""One DuckDB connection that holds a linkage while it is checked, stratified and drawn from.

The stages keep their tables and views in the schema `frame`, and their findings on the Session.
"""

import errno
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
from duckdb.func import PythonUDFType

from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.frame.model import DRAW_VERSION, Frame
from linkqa.frame.score_bins import LOG_ODDS_BINS, ScoreBins
from linkqa.frame.spools import SUFFIX
from linkqa.frame.sql import literal
from linkqa.release.access import require_file_modes
from linkqa.study.model import Study

if TYPE_CHECKING:
    from linkqa.frame.decision import Decision
    from linkqa.frame.files import InputFile
    from linkqa.frame.ingest import Ingested
    from linkqa.frame.outlines import Outline
    from linkqa.frame.own_scale import OwnScale
    from linkqa.frame.stratify import Stratification

_WORKERS = 2
"""Threads for NumPy. Each holds up to 0.5 GB, outside DuckDB's limit."""

# How DuckDB reports Ctrl-C or SIGTERM: as an error in the query, or in a function of ours.
_SIGNALLED = re.compile(r"Query interrupted|[\w :]+ the UDF: (KeyboardInterrupt|SystemExit)")


@dataclass(eq=False)
class Session:
    """A study's pairs. Each stage sets the attribute that the later ones read."""

    connection: duckdb.DuckDBPyConnection
    study: Study
    scratch: Path
    workers: Executor
    draw_version: int = DRAW_VERSION
    first_frame: Frame | None = field(default=None, repr=False)
    """Where a release is drawn again, its frame. What that made of the inputs still stands."""
    own_scale: "OwnScale | None" = field(default=None, repr=False)
    score_bins: ScoreBins = field(default=LOG_ODDS_BINS, repr=False)
    files: dict[str, "InputFile"] = field(default_factory=dict)
    sources: tuple[str, str] | None = field(default=None, repr=False)
    outlines: dict[str, "Outline"] = field(default_factory=dict, repr=False)
    adjusted: Counter[str] = field(default_factory=Counter)
    """How many rows were set aside or had their sides exchanged, by the name of the finding."""
    functions: set[str] = field(default_factory=set)
    ingested: "Ingested" = field(init=False, repr=False)
    decision: "Decision" = field(init=False, repr=False)
    validation: Json = field(init=False, repr=False)
    cut_off: int = field(init=False, repr=False)
    stratification: "Stratification" = field(init=False, repr=False)

    def progress(self) -> float | None:
        """The share of the running statement, or pass over an outline, that is done.

        Any thread may ask.
        """
        try:
            percent = self.connection.query_progress()
        except duckdb.ConnectionException:
            return None
        if percent >= 0:
            return min(percent / 100, 1.0)
        # Every pass over an outline reads its left keys.
        shares = (pairs["key_l"].share_read for pairs in [*self.outlines.values()])
        return next((share for share in shares if 0 < share < 1), None)

    def pairs_sql(self, *, stratified: bool = True) -> str:
        """Every pair, after the cut-off: its identity, `place`, scores, domains and covariates.

        Once there are strata it also has `stratum`, `margin` and `rank_group`. Those are worked out
        again for each query, so pass `stratified=False` if they are not needed. The links implied
        by large clusters are counted but not listed: see `clusters.large_members_sql`.
        """
        ranked = stratified and hasattr(self, "stratification")
        return f"SELECT * FROM frame.{'stratified_pairs' if ranked else 'placed_pairs'}"

    def links_sql(self) -> str:
        """The identity, pass and scores of every listed link. It reads no input again."""
        return "SELECT id_l, id_r, source_l, source_r, pass, probability, weight FROM frame.links"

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
        self.rows(f"COPY ({select}) TO {literal(path)} (FORMAT parquet)")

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


@contextmanager
def open_session(study: Study, scratch: Path) -> Iterator[Session]:
    """Copies and spilled data go in a private folder under `scratch`, which is removed at the end.

    `resources.spill` takes the place of `scratch`.
    """
    _keep_freed_memory()
    with _private_folder(study.resources.spill or scratch) as folder:
        if study.resources.spill:
            require_file_modes(study.resources.spill, "resources.spill")
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "memory_limit": study.resources.memory,
            "preserve_insertion_order": False,
            "temp_directory": str(folder / "spill"),
        }
        if study.resources.threads:
            settings["threads"] = study.resources.threads
        with closing(duckdb.connect(config=settings)) as connection, _shortages_named(folder):
            connection.execute(
                "SET enable_progress_bar_print = false; SET enable_progress_bar = true;"
                "SET TimeZone = 'UTC'; CREATE SCHEMA frame"
            )
            with _workers(study.resources.threads, folder) as workers:
                yield Session(connection, study, folder, workers)


@contextmanager
def _workers(threads: int | None, folder: Path) -> Iterator[Executor]:
    pool = ThreadPoolExecutor(min(threads or _WORKERS, _WORKERS))
    try:
        yield pool
    finally:
        # After an error or Ctrl-C, a pass that is still running ends at its next read.
        pool.shutdown(wait=False, cancel_futures=True)
        for path in folder.glob(f"*{SUFFIX}"):
            path.unlink(missing_ok=True)
        pool.shutdown()


def _keep_freed_memory() -> None:
    """Once glibc has freed a large block, it reuses smaller ones instead of asking the system.

    That spares a page fault for every 4 kB of every array in a pass.
    """
    np.empty(30 * 2**20, np.uint8)


@contextmanager
def _private_folder(parent: Path) -> Iterator[Path]:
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
def _shortages_named(folder: Path) -> Iterator[None]:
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
        raise
