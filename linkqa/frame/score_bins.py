"""Fixed ranges of the score, from which the report shows what another threshold would give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Floats
from linkqa.core.pairs import MISSING
from linkqa.frame.sql import literal, literals

_PROBABILITIES = (0.001, 0.01, 0.05, *(tenths / 10 for tenths in range(1, 10)), 0.95, 0.99, 0.999)
_WEIGHTS = (-30.0, -20.0, -15.0, -12.0, -8.0, 8.0, 12.0, 16.0, 20.0, 25.0, 30.0, 40.0)
SCORE_EDGES = tuple(sorted((*_WEIGHTS, *(math.log2(p / (1 - p)) for p in _PROBABILITIES))))
"""The lower edges of the bins of a weight, in log2 odds."""


@dataclass(frozen=True)
class ScoreBins:
    """The lower `edges` of the bins, and for each the least stored score that `reaches` it.

    Bin 0 holds the pairs with no score, and bin 1 reaches down without end.
    """

    edges: tuple[float, ...]
    reaches: tuple[float, ...]

    def sql(self) -> str:
        """The bin of a pair's `weight`."""
        search = _search(self.reaches, first=1)
        return f"(CASE WHEN weight IS NULL THEN 0 ELSE {search} END)::TINYINT"

    def of(self, weight: Floats) -> NDArray[np.int8]:
        """The same for an outline's weights. With so few edges, to try each beats a search."""
        bins = (~np.isnan(weight)).astype(np.int8)
        for least in self.reaches:
            bins += (weight >= least).view(np.int8)
        return bins

    def label_sql(self, score_bin: str) -> str:
        """A bin's lower edge, as text."""
        labels = (MISSING, "-inf", *(f"{edge:.12g}" for edge in self.edges))
        return f"[{literals(labels)}][{score_bin} + 1]"


# A probability of exactly 0.9 belongs above the edge at 0.9, however its logarithm was rounded.
LOG_ODDS_BINS = ScoreBins(SCORE_EDGES, tuple(edge - 1e-6 for edge in SCORE_EDGES))


def _search(edges: Sequence[float], *, first: int) -> str:
    """A binary search for the weight's bin."""
    if not edges:
        return str(first)
    middle = len(edges) // 2
    below = _search(edges[:middle], first=first)
    above = _search(edges[middle + 1 :], first=first + middle + 1)
    return f"CASE WHEN weight < {literal(edges[middle])} THEN {below} ELSE {above} END"
