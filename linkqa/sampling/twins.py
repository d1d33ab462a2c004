"""Twins: each half of a stratum is allocated from the other half's verdicts.

Pooling rounds slightly underestimates errors, because a stratum that looks clean by luck gets few
of the reviews that would correct it. A half whose own luck has no say in its size is free of that.
"""

from collections.abc import Sequence

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.tally import Tally
from linkqa.sampling.allocation import spread
from linkqa.sampling.planning import PlanningRates
from linkqa.sampling.strata import Stratum


def twin_rates(strata: Sequence[Stratum], tally: Tally) -> PlanningRates:
    """Each stratum's twin's error rate. A stratum too small to have a twin gets none.

    The rate is set against the stratum's own sample size. The twin's size follows this stratum's
    verdicts, and would let them back in.
    """
    numbers = {(s.side, s.group, s.label, s.twin): number for number, s in enumerate(strata)}
    twins = np.array([numbers.get((s.side, s.group, s.label, 1 - s.twin), -1) for s in strata])
    rates = np.where(twins >= 0, tally.observed_rates[twins], 0)
    return PlanningRates(strata, tally.decided, rates * tally.decided)


def spread_by_halves(
    total: int, weights: Floats, strata: Sequence[Stratum], tally: Tally
) -> Counts:
    """Give each half of the population half of `total`, as far as it can take it."""
    halves = [np.array([stratum.twin == twin for stratum in strata]) for twin in (0, 1)]
    least, most = np.array(halves) @ tally.issued, np.array(halves) @ tally.population
    sizes = tally.issued.copy()
    for half, share in zip(halves, spread(total, [1, 1], least, most), strict=True):
        sizes[half] = spread(share, weights[half], tally.issued[half], tally.population[half])
    return sizes
