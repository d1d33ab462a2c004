"""What the estimates would look like with more reviews, and the fewest that would be enough.

Two things widen an interval: the variance of the errors found, which Neyman allocation minimises,
and the largest weight on a side, which only an even sampling rate keeps down. The search tries
mixtures of the two.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.tally import Tally
from linkqa.sampling.allocation import spread

EVEN_FLOORS = np.array([0, 0.25, 0.4, 0.6, 0.9, 1.3, 2, 3])
SIZES_TRIED = 28
MOST_GROWTH = 4
CAUTIOUS_STEP = 0.6

Shortfall = Callable[[Floats], Floats]
"""From cumulative sizes (strata on the last axis) to a ratio that is at most 1 if they suffice."""


@dataclass(frozen=True, eq=False)
class Need:
    """The fewest cumulative reviews that are expected to suffice, and how to share them."""

    total: int
    weights: Floats

    def sizes(self, tally: Tally, total: int) -> Counts:
        """The cumulative sizes on the way to this need, at `total` reviews."""
        return spread(total, self.weights, tally.issued, tally.population)


def decided_at(tally: Tally, sizes: Floats) -> Floats:
    """The decided pairs at these sizes, if every further pair is decided."""
    return np.maximum(sizes - (tally.issued - tally.decided), 1)


def limit_distances(
    tally: Tally, sizes: Floats, influence: Floats, tail: float
) -> tuple[Floats, Floats]:
    """How far below and above its estimate a weighted count of errors would have its limits."""
    decided = decided_at(tally, sizes)
    below, above = np.zeros((2, *sizes.shape[:-1]))
    for side in (tally.is_link, ~tally.is_link):
        scale = influence[side].max(initial=0)
        if not scale:
            continue
        seen = decided[..., side]
        errors = seen * tally.observed_rates[side]
        down, up = Gamma.of_strata(tally.population[side], seen, errors, errors).distances(tail)
        below += (scale * down) ** 2
        above += (scale * up) ** 2
    return np.sqrt(below), np.sqrt(above)


def least_need(
    tally: Tally, influence: Floats, deviations: Floats, shortfall: Shortfall, *, budget: int
) -> Need:
    """Search for the cheapest sizes that suffice. Past the budget, share the budget best."""
    shapes = _shapes(tally, influence, deviations)
    issued, population = tally.issued, tally.population
    open_strata = issued < population
    start = (np.maximum(issued, 0.5) / shapes)[:, open_strata].min(axis=1)
    end = (population / shapes)[:, open_strata & (influence > 0)].max(axis=1, initial=0)
    # Needs are mostly a few times the sample so far, so the steps start fine and grow coarse.
    steps = np.linspace(0, 1, SIZES_TRIED) ** 1.5
    scales = start[:, None] * (np.maximum(end, start) * 1.001 / start)[:, None] ** steps
    sizes = np.minimum(np.maximum(scales[..., None] * shapes[:, None], issued), population)
    # For each shape, the log of the shortfall against the log of the reviews is nearly straight.
    totals = np.log(np.maximum(sizes.sum(axis=-1), 1))
    gaps = np.minimum.accumulate(np.log(np.maximum(shortfall(sizes), 1e-3)), axis=1)
    needs = np.exp([np.interp(0, -gap, total) for gap, total in zip(gaps, totals, strict=True)])
    best = needs.argmin()
    if needs[best] <= budget:
        return Need(round(needs[best]), shapes[best])
    at_budget = [np.interp(np.log(budget), *curve) for curve in zip(totals, gaps, strict=True)]
    return Need(round(needs[best]), shapes[np.argmin(at_budget)])


def next_total(issued: int, need: int, *, least_growth: float) -> int:
    """A need far ahead is a rough guess, so go only part of the way and look again."""
    cautious = CAUTIOUS_STEP * need
    total = cautious if cautious > 1.2 * issued else max(need, least_growth * issued)
    return max(issued + 1, round(min(total, MOST_GROWTH * issued)))


def _shapes(tally: Tally, influence: Floats, deviations: Floats) -> Floats:
    """Ways to share the reviews, one a row: Neyman's, over each floor of even sampling."""
    neyman = influence * tally.population * deviations
    # The sides' distances add in quadrature, so the best even rate is (influence^2 / size)^(1/3).
    side_size = np.where(tally.is_link, tally.links, tally.population.sum() - tally.links)
    even = tally.population * np.cbrt(influence**2 / np.maximum(side_size, 1))
    shapes = np.maximum(neyman / neyman.sum(), EVEN_FLOORS[:, None] * even / even.sum())
    floored: Floats = np.maximum(shapes, 1e-15)
    return floored
