"""Errors crowd at the risky end of a ranking, so bands are narrow there and wide in the tail.

A *cell* is a set of pairs that is banded on its own. Tied pairs stay in one band, since nothing
says that some of them are riskier than the others. So the strata do not depend on the seed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Known, Side
from linkqa.sampling.strata import Stratum

GROWTH = 2
MOST_BANDS = 12
SMALLEST_BAND = 30
WATCHED_BANDS = 2
"""The first bands of a cell are always sampled. Where links rule it out, they catch duplicates."""
LINKS_PER_WATCHED = 64
"""The first of those holds at most one pair for so many links, however loose the blocking."""


def band_edges(
    size: int, *, smallest: int = SMALLEST_BAND, first: float = math.inf
) -> tuple[int, ...]:
    """The upper edges of the bands of `size` ranked pairs, riskiest band first.

    With ranks counted from 1, band k holds the ranks above edge k - 1, up to and including edge k.
    The last edge is `size`, and an empty group has no bands. There are more than MOST_BANDS
    only to bring the first down to `first` pairs.

    >>> band_edges(1000)
    (31, 62, 125, 250, 500, 1000)
    """
    if size <= 0:
        return ()
    edges = [size]
    while (len(edges) < MOST_BANDS or edges[-1] > first) and edges[-1] // GROWTH >= smallest:
        edges.append(edges[-1] // GROWTH)
    return tuple(reversed(edges))


@dataclass(frozen=True)
class Cell:
    """The distinct risks of a cell, in descending order, and the number of pairs at each."""

    name: str
    risks: Counts
    counts: Counts
    banded: bool
    owned: bool = False
    known: Known | None = None
    free: bool = False
    """Whether its pairs are those of records that no link holds."""

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def mean_risk(self) -> float:
        return int(self.risks @ self.counts) / self.size


def band_floors(cell: Cell, links: int) -> list[int]:
    """The lowest risk in each band but the last. Each edge moves to the nearest end of a tie."""
    if not cell.banded:
        return []
    ends = np.cumsum(cell.counts)
    floors, taken = [], 0
    first = links / LINKS_PER_WATCHED if cell.owned else math.inf
    for edge in band_edges(cell.size, first=first)[:-1]:
        nearest = int(np.argmin(np.maximum(ends / edge, edge / ends)))
        end = int(ends[nearest])
        if min(end - taken, cell.size - end) >= SMALLEST_BAND // 2:
            floors.append(int(cell.risks[nearest]))
            taken = end
    return floors


def band_strata(
    side: Side, cell: Cell, floors: Sequence[int], *, group: str, faint_line: float = -math.inf
) -> list[Stratum]:
    """A cell's strata, riskiest first. A free band that reaches down to the line is faint."""
    lowest = [*floors, cell.risks[-1]]
    ends = [0, *(int(cell.counts[cell.risks >= floor].sum()) for floor in floors), cell.size]
    labels = [cell.name or "all"]
    if floors:
        labels = [f"{cell.name}, band {band}".removeprefix(", ") for band in range(1, len(ends))]
    return [
        Stratum(
            side,
            label,
            int(size),
            group,
            owned=cell.owned and band >= WATCHED_BANDS,
            known=cell.known,
            faint=bool(cell.free and band >= WATCHED_BANDS and lowest[band] <= faint_line),
        )
        for band, (label, size) in enumerate(zip(labels, np.diff(ends), strict=True))
    ]
