"""Inverse sampling: review pairs until a set number of errors is found.

Clerks work in batches, so a batch usually runs past the last error needed. Haldane's estimate uses
the pairs up to that error in draw order, which keeps it unbiased whatever the batches were. The
pairs past it still count in the interval and in the corrected links.
"""

import math
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Outcome
from linkqa.sampling.allocation import LEAST_IN_PILOT, pilot, pilot_size
from linkqa.sampling.forecast import MOST_GROWTH
from linkqa.sampling.goal import Audit, targeted_strata


@dataclass(frozen=True)
class Stop:
    """Where a stratum's sequence ended: on its `errors`-th error, at this many decided pairs."""

    errors: int
    reviewed: int

    @property
    def rate(self) -> float:
        """Haldane's unbiased estimate of the error rate."""
        return (self.errors - 1) / (self.reviewed - 1)

    def variance(self, population: int) -> float:
        """Finney's unbiased estimate of the rate's variance, in a finite population."""
        unseen = 1 - (self.reviewed - 1) / population
        return self.rate * (1 - self.rate) / (self.reviewed - 2) * unseen


def errors_needed(target_cv: float, *, rate: float = 0.0) -> int:
    """The errors to find for a target cv. It hardly depends on the rate while that is small.

    >>> errors_needed(0.1), errors_needed(0.1, rate=0.054)
    (102, 97)
    """
    if target_cv <= 0 or not 0 <= rate < 1:
        raise ValueError("expected a target_cv above 0, and a rate from 0 to below 1")
    return math.ceil((1 - rate) / target_cv**2 - 1e-9) + 2


def inverse_round(audit: Audit) -> Counts:
    """The next batch of each stratum that is short of its errors and of its cap."""
    design, tally = audit.design, audit.tally
    caps = stratum_caps(audit, tally.population)
    if design.target_cv is None:
        return pilot(design.budget, caps)
    return next_batches(audit, np.full(len(caps), errors_needed(design.target_cv)), caps)


def inverse_stops(audit: Audit) -> dict[int, Stop]:
    """The stop of each stratum that found its errors. The rest reached a cap or ran out."""
    if audit.design.target_cv is None:
        return {}
    needed = errors_needed(audit.design.target_cv)
    return {
        number: Stop(needed, places[needed - 1])
        for number, places in enumerate(error_places(audit))
        if len(places) >= needed
    }


def error_places(audit: Audit) -> list[list[int]]:
    """For each stratum, the places of its errors among its decided pairs, counted from 1."""
    places = []
    for found in audit.outcomes or [np.empty(0, np.int8)] * len(audit.strata):
        decided = found[(found != Outcome.UNREVIEWED) & (found != Outcome.UNSURE)]
        errors = (decided == Outcome.ERROR) | (decided == Outcome.PENDING_ERROR)
        places.append((np.flatnonzero(errors) + 1).tolist())
    return places


def stratum_caps(audit: Audit, default: Counts) -> Counts:
    """The most pairs to review in each stratum. A side outside the target gets only a pilot."""
    design, population = audit.design, audit.tally.population
    caps = default if design.stratum_cap is None else np.minimum(population, design.stratum_cap)
    targeted = targeted_strata(design, audit.tally)
    if targeted.all() or design.target_cv is None:
        return caps
    first = pilot(pilot_size(design, len(population)), population)
    return np.where(targeted, caps, np.minimum(caps, first))


def next_batches(audit: Audit, wanted: Counts, caps: Counts) -> Counts:
    """Cumulative sizes that should find most of the errors still wanted, without running far past.

    A batch aims one standard deviation short while many errors are wanted, and just past the last
    one when few are.
    """
    tally = audit.tally
    short = np.maximum(wanted - tally.errors, 0)
    aim = np.where(short > 8, short - np.sqrt(short), short + 1)
    batches = np.minimum(
        aim * (tally.decided + 1) / (tally.errors + 1), tally.issued * (MOST_GROWTH - 1)
    )
    batches = np.maximum(np.ceil(batches), np.maximum(short, LEAST_IN_PILOT)).astype(np.int64)
    sizes: Counts = np.maximum(tally.issued, np.minimum(tally.issued + batches * (short > 0), caps))
    if tally.issued.any():
        return sizes
    return pilot(min(int(sizes.sum()), pilot_size(audit.design, len(sizes))), sizes)
