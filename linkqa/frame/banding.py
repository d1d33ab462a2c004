"""From the counts of pairs at each risk to a side's strata. No pair is seen here.

A *cell* is a set of pairs that is banded on its own. Tied pairs stay in one band, since nothing
says that some of them are riskier than the others. So the strata do not depend on the seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Side
from linkqa.sampling.bands import SMALLEST_BAND, band_edges
from linkqa.sampling.strata import Stratum


@dataclass(frozen=True)
class Cell:
    """The distinct risks of a cell, in descending order, and the number of pairs at each."""

    name: str
    risks: Counts
    counts: Counts
    banded: bool

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def mean_risk(self) -> float:
        return int(self.risks @ self.counts) / self.size


def band_floors(cell: Cell) -> list[int]:
    """The lowest risk in each band but the last. Each edge moves to the nearest end of a tie."""
    if not cell.banded:
        return []
    ends = np.cumsum(cell.counts)
    floors, taken = [], 0
    for edge in band_edges(cell.size)[:-1]:
        nearest = int(np.argmin(np.maximum(ends / edge, edge / ends)))
        end = int(ends[nearest])
        if min(end - taken, cell.size - end) >= SMALLEST_BAND // 2:
            floors.append(int(cell.risks[nearest]))
            taken = end
    return floors


def band_strata(side: Side, cell: Cell, floors: Sequence[int], *, group: str) -> list[Stratum]:
    """A cell's strata, riskiest first."""
    ends = [0, *(int(cell.counts[cell.risks >= floor].sum()) for floor in floors), cell.size]
    labels = [cell.name or "all"]
    if floors:
        labels = [f"{cell.name}, band {band}".removeprefix(", ") for band in range(1, len(ends))]
    return [
        Stratum(side, label, int(size), group)
        for label, size in zip(labels, np.diff(ends), strict=True)
    ]
