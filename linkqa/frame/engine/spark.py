"""Workers on a Spark cluster, which map the same tasks as the threads of one machine do.

Spark is told only a folder's name and the numbers of its tasks. The task, its results and its
errors all pass through the scratch folder, so no value from a record can reach Spark's logs or UI.
"""

import errno
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from linkqa.core.errors import InputError
from linkqa.core.version import __version__
from linkqa.frame.engine.disk_columns import discard, new_folder, written_whole
from linkqa.frame.engine.workers import Item, Result, Workers

if TYPE_CHECKING:
    from pyspark import SparkContext

_JOB = "job"
_DONE, _NO_FOLDER, _OTHER_VERSION = range(3)
_MENDS = {
    _NO_FOLDER: "cannot use the folder for temporary files. Set resources.spill to a folder on "
    "storage that they share, at the same path, and run them as the same user as linkqa",
    _OTHER_VERSION: f"have another version of linkqa. Install {__version__} on each of them",
}
_PARTITIONS_PER_CORE = 3
"""Spark takes longer to start a partition than many tasks take to run, so they share a few."""


class Cluster(Workers):
    """The executors of the Spark master at an address. The first pass connects to it."""

    def __init__(self, scratch: Path, master: str, inputs: Iterable[Path]) -> None:
        super().__init__(scratch, threads=1)
        self._master, self._inputs = master, list(inputs)
        self._running: tuple[Path, int] | None = None
        self._started: SparkContext | None = None

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """The task's result for each item, in order. Spark repeats the tasks of a lost executor."""
        if inputs := self._inputs:
            self._inputs = []
            self._require_shared(inputs)
        items, folder = list(items), new_folder(self.scratch)
        (folder / _JOB).write_bytes(cloudpickle.dumps((task, items)))
        try:
            self._running = folder, len(items)
            self._submit(folder, len(items))
        finally:
            self._running = None
        outcomes = [pickle.loads((folder / f"{n}.result").read_bytes()) for n in range(len(items))]
        discard(folder)
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome
        return outcomes

    def progress(self) -> float | None:
        if not (running := self._running):
            return None
        folder, tasks = running
        return sum(1 for _ in folder.glob("*.result")) / max(tasks, 1)

    def close(self) -> None:
        """Leave the cluster, unless the connection is that of the user's own program."""
        super().close()
        if self._started:
            self._started.stop()

    def _require_shared(self, inputs: list[Path]) -> None:
        for path, readable in zip(inputs, self.map(_is_readable, inputs), strict=True):
            if not readable:
                raise InputError(
                    f"Spark's executors cannot read {path}. Keep the inputs on storage that they "
                    "share, at the same path, or remove resources.spark from the study file."
                )

    def _submit(self, folder: Path, tasks: int) -> None:
        context = self._context
        from py4j.protocol import Py4JError

        try:
            partitions = min(max(tasks, 1), _PARTITIONS_PER_CORE * context.defaultParallelism)
            numbers = context.parallelize(range(tasks), partitions)
            endings = numbers.map(partial(_run, folder, __version__)).collect()
        except Py4JError as failure:
            # The next run may find the cluster sound, so this is no refusal of the input.
            raise ConnectionError(
                errno.ECONNABORTED,
                f"Spark at {self._master} could not finish a pass. Its own log says why. Check "
                "that the master is running, and that each executor's Python has linkqa.",
            ) from failure
        if faults := set(endings) - {_DONE}:
            raise InputError(f"Spark's executors {_MENDS[min(faults)]}.")

    @cached_property
    def _context(self) -> "SparkContext":
        try:
            from pyspark import SparkConf, SparkContext
        except ImportError:
            raise InputError(
                "resources.spark needs PySpark. Install linkqa with its extra, spark, or remove "
                "that setting from the study file."
            ) from None
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkRuntimeError

        if active := SparkContext._active_spark_context:
            if active.master != self._master:
                raise InputError(
                    f"This program is already connected to Spark at {active.master}. Give that "
                    "address as resources.spark."
                )
            return active
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings = SparkConf().setMaster(self._master).setAppName("linkqa")
        try:
            self._started = SparkContext(conf=settings.set("spark.ui.showConsoleProgress", "false"))
        except PySparkRuntimeError:
            raise InputError(
                "resources.spark needs Java 17 or later, which did not start. Install it, or set "
                "JAVA_HOME."
            ) from None
        except Py4JError:
            raise InputError(
                f"No Spark master answers at {self._master}. Start it, or mend resources.spark."
            ) from None
        return self._started


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK)


def _run(folder: Path, version: str, number: int) -> int:
    """Do one task on an executor. An error may quote a cell, so it too is left in the folder."""
    if version != __version__:
        return _OTHER_VERSION
    if not os.access(folder / _JOB, os.R_OK | os.W_OK):
        return _NO_FOLDER
    task, items = _job(folder)
    try:
        outcome = task(items[number])
    except Exception as failure:
        outcome = failure
    with written_whole(folder / f"{number}.result") as path:
        path.write_bytes(cloudpickle.dumps(outcome))
    return _DONE


@lru_cache(maxsize=1)
def _job(folder: Path) -> Any:
    """An executor's process takes many tasks of a pass, which share the files that it has open."""
    return pickle.loads((folder / _JOB).read_bytes())
