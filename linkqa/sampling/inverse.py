"""Inverse sampling: review pairs until a set number of errors is found.

Clerks work in batches, so a batch usually runs past the last error needed. Haldane's estimate uses
the pairs up to that error in draw order, which keeps it unbiased whatever the batches were. The
pairs past it still count in the interval and in the corrected links.
"""

import math

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import Stop
from linkqa.sampling.allocation import LEAST_IN_PILOT, pilot, pilot_size
from linkqa.sampling.forecast import MOST_GROWTH
from linkqa.sampling.goal import DesignState, targeted_strata


def errors_needed(target_cv: float, *, rate: float = 0.0) -> int:
    """The errors to find for a target cv. It hardly depends on the rate while that is small.

    >>> errors_needed(0.1), errors_needed(0.1, rate=0.054)
    (102, 97)
    """
    if target_cv <= 0 or not 0 <= rate < 1:
        raise ValueError("expected a target_cv above 0, and a rate from 0 to below 1")
    return math.ceil((1 - rate) / target_cv**2 - 1e-9) + 2


def inverse_round(state: DesignState) -> Counts:
    """The next batch of each stratum that is short of its errors and of its cap."""
    design, tally = state.design, state.tally
    caps = stratum_caps(state, tally.population)
    if design.target_cv is None:
        return pilot(design.budget, caps)
    return next_batches(state, np.full(len(caps), errors_needed(design.target_cv)), caps)


def inverse_stops(state: DesignState) -> dict[int, Stop]:
    """The stop of each stratum that found its errors. The rest reached a cap or ran out."""
    if state.design.target_cv is None:
        return {}
    needed = errors_needed(state.design.target_cv)
    return {
        number: Stop(needed, positions[needed - 1])
        for number, positions in enumerate(error_positions(state))
        if len(positions) >= needed
    }


def error_positions(state: DesignState) -> list[list[int]]:
    """For each stratum, the positions of its errors among its decided pairs, counted from 1."""
    positions = []
    for found in state.sample.outcomes:
        decided = found[(found != Outcome.UNREVIEWED) & (found != Outcome.UNSURE)]
        errors = (decided == Outcome.ERROR) | (decided == Outcome.PENDING_ERROR)
        positions.append((np.flatnonzero(errors) + 1).tolist())
    return positions


def stratum_caps(state: DesignState, default: Counts) -> Counts:
    """The most pairs to review in each stratum. A side outside the target gets only a pilot."""
    design, population = state.design, state.tally.population
    caps = default if design.stratum_cap is None else np.minimum(population, design.stratum_cap)
    targeted = targeted_strata(design, state.tally)
    if targeted.all() or design.target_cv is None:
        return caps
    first = pilot(pilot_size(design, len(population)), population)
    return np.where(targeted, caps, np.minimum(caps, first))


def next_batches(state: DesignState, wanted: Counts, caps: Counts) -> Counts:
    """Cumulative sizes that should find most of the errors still wanted, without running far past.

    A batch aims one standard deviation short while many errors are wanted, and just past the last
    one when few are.
    """
    tally = state.tally
    short = np.maximum(wanted - tally.errors, 0)
    aim = np.where(short > 8, short - np.sqrt(short), short + 1)
    batches = np.minimum(
        aim * (tally.decided + 1) / (tally.errors + 1), tally.issued * (MOST_GROWTH - 1)
    )
    batches = np.maximum(np.ceil(batches), np.maximum(short, LEAST_IN_PILOT)).astype(np.int64)
    sizes: Counts = np.maximum(tally.issued, np.minimum(tally.issued + batches * (short > 0), caps))
    if tally.issued.any():
        return sizes
    return pilot(min(int(sizes.sum()), pilot_size(state.design, len(sizes))), sizes)
