"""Stratified samples with set counts, and a small ranked population to audit."""

import numpy as np

from benchmarks.sampling_populations import decaying, even, population_of, ranked
from linkqa.estimation.accuracy import estimate_accuracy
from linkqa.sampling.strata import Stratum
from linkqa.study.design import Design

# Side, population, reviewed, errors.
WORKED_EXAMPLE = [
    ("link", 200, 50, 20),
    ("link", 1800, 100, 5),
    ("link", 48000, 350, 0),
    ("non_link", 1000, 100, 30),
    ("non_link", 99000, 400, 1),
]

RANKED = population_of(
    ranked("link", 8000, decaying(80, 100), even(8))
    + ranked("non_link", 30_000, decaying(400, 500), even(20))
)


def sample_of(rows):
    """Strata and outcomes, with each stratum's errors first."""
    strata = [Stratum(side, str(number), size) for number, (side, size, *_) in enumerate(rows)]
    return strata, [(np.arange(n) < errors).astype(np.int8) for *_, n, errors in rows]


def accuracy_of(strata, outcomes, /, **design):
    return estimate_accuracy(
        strata,
        outcomes,
        design=Design(**design),
        links=sum(stratum.population for stratum in strata if stratum.side == "link"),
        has_non_links=any(stratum.side == "non_link" for stratum in strata),
    )
