"""Ranges of the score, from which the report shows what another threshold would give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Floats
from linkqa.core.pairs import MISSING, SCORE_EDGES
from linkqa.frame.engine.sql import literal, literals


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
        """The same for an array of weights. With so few edges, to try each beats a search."""
        bins = (~np.isnan(weight)).astype(np.int8)
        for least in self.reaches:
            bins += (weight >= least).view(np.int8)
        return bins

    @property
    def labels(self) -> tuple[str, ...]:
        """Each bin's lower edge, as text."""
        return (MISSING, "-inf", *(f"{edge:.12g}" for edge in self.edges))

    def label_sql(self, score_bin: str) -> str:
        """The label of a bin."""
        return f"[{literals(self.labels)}][{score_bin} + 1]"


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


@dataclass(frozen=True)
class SideScores:
    """The finite scores of one side in ascending order. Each `stands_for` so many pairs."""

    values: Floats
    stands_for: int


@dataclass(frozen=True)
class OwnScale:
    """How the scores of the links and of the non-links are spread."""

    links: SideScores
    non_links: SideScores
