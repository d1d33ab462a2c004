"""The `row`s of a query, in the order in which they came. They come in long runs of neighbours."""

from collections.abc import Sequence

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.frame.spools import rows_of

Runs = tuple[Counts, Counts]
"""The first row of each run, and its length."""


def runs(rows: Counts) -> Runs:
    starts = np.append(0, np.flatnonzero(np.diff(rows) != 1) + 1)[: len(rows)]
    return rows.take(starts), np.diff(starts, append=len(rows))


class RowNumbers:
    """Read as a spool of the rows would be, and searched for the place of any of them."""

    def __init__(self, batches: Sequence[Runs]) -> None:
        firsts, lengths = np.hstack([np.empty((2, 0), np.int64), *batches])
        self._bounds = np.append(0, np.cumsum(lengths))
        self._gaps = firsts - self._bounds[:-1]
        self._by_row = np.argsort(firsts)
        self._firsts = firsts[self._by_row]

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def __getitem__(self, block: int) -> Counts:
        start, end, _ = rows_of(block).indices(len(self))
        first, last = self._bounds.searchsorted([start, end - 1], "right") - 1
        lengths = np.diff(self._bounds[first : last + 2].clip(start, end))
        gaps: Counts = self._gaps[first : last + 1].repeat(lengths)
        return np.arange(start, end) + gaps

    def places(self, rows: Counts) -> Counts:
        run = self._by_row.take(self._firsts.searchsorted(rows, "right") - 1)
        gaps: Counts = self._gaps.take(run)
        return rows - gaps
