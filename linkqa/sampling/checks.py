"""How many of the pairs that are already settled go to clerks all the same.

Where a trusted id confirms the linker, two independent things would have to be wrong. So a few
checks will do, and the stratum counts as free of errors unless one fails. Where it contradicts the
linker, a mistyped id is about as likely as an error. That stratum is sampled like any other, and
needs few reviews while the clerks agree with the ids.
"""

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.estimation.sample import Sample
from linkqa.sampling.allocation import LEAST_IN_PILOT, shrink

CONFIRMED_SHARE, MOST_CONFIRMED = 0.05, 20
CONTRADICTED_SHARE, MOST_CONTRADICTED = 0.2, 20
_MOST_OF_BUDGET = 0.25


def check_sizes(sample: Sample, budget: int) -> Counts:
    """The least sample of each settled stratum, and 0 for any other.

    >>> from linkqa.sampling.strata import Stratum, stratified_sample
    >>> strata = [Stratum("link", "", 60, known="contradicted"), Stratum("link", "", 900)]
    >>> strata += [Stratum("link", "", 5000, known="confirmed")]
    >>> check_sizes(stratified_sample(strata, []), budget=6000).tolist()
    [12, 0, 20]
    """
    population = sample.population
    confirmed = np.minimum(np.ceil(CONFIRMED_SHARE * population), MOST_CONFIRMED)
    contradicted = np.clip(CONTRADICTED_SHARE * population, LEAST_IN_PILOT, MOST_CONTRADICTED)
    sizes = np.select([sample.confirmed, sample.contradicted], [confirmed, contradicted], 0)
    wanted = np.minimum(sizes, population).astype(np.int64)
    return shrink(int(_MOST_OF_BUDGET * budget), np.zeros_like(wanted), wanted)
