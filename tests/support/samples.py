"""Stratified samples with set counts, and a small ranked population to audit."""

import numpy as np

from benchmarks.sampling_populations import decaying, even, population_of, ranked
from linkqa.sampling.estimates import sample_estimates
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.strata import Stratum, stratified_sample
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
    return estimate_accuracy(Design(**design), strata, stratified_sample(strata, outcomes))


def results_of(strata, outcomes, /, **design):
    """The estimates as results.json holds them."""
    accuracy = accuracy_of(strata, outcomes, **design)
    return sample_estimates(Design(**design), strata, accuracy).as_json()
