"""Who does the pass over the pairs: threads of this process, or the executors of a Spark cluster.

A pass is a Python function that is mapped over the parts of a table, or over ranges of keys. Such a
*task* reads and writes files in the scratch folder, and holds no connection, so it can run
anywhere. It may also run twice, and then writes the same files again.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8
"""More would only wait for one another, on Python's lock."""


class Workers:
    """Threads of this process. NumPy and DuckDB let them run side by side."""

    def __init__(self, scratch: Path, threads: int) -> None:
        self.scratch = scratch
        self._threads = min(threads, MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._threads)
        self._progress: float | None = None

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """The task's result for each item, in order."""
        items, results = list(items), []
        try:
            self._progress = 0.0
            for result in self._pool.map(task, items):
                results.append(result)
                self._progress = len(results) / len(items)
        finally:
            self._progress = None
        return results

    def stream(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """As `map`, but always on this machine, and with only a few items in memory at once."""
        begun: deque[Future[Result]] = deque()
        for item in items:
            begun.append(self._pool.submit(task, item))
            if len(begun) >= self._threads:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)

    def progress(self) -> float | None:
        """The fraction of the running pass that is done, if one is running."""
        return self._progress

    def close(self) -> None:
        """Wait for the tasks that have begun, so that none writes to a folder that has gone."""
        self._pool.shutdown(cancel_futures=True)
