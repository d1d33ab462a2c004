"""The reviews that it takes to decide the gate.

A design aimed at F spends little on a side that has few of the errors, and so cannot certify
precision. Each requirement is a linear bound on the false links and missed matches, so the room
that is left under it says how short the interval must become.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.estimation.gate import (
    gate_estimates,
    look_tail,
    required_values,
    result_of,
    round_tail,
    widened,
)
from linkqa.estimation.measures import Measure, sensitivities
from linkqa.estimation.owned import rough_errors
from linkqa.estimation.sample import Sample
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import NO_ERRORS
from linkqa.sampling.forecast import Need, least_need, limit_distances
from linkqa.sampling.goal import DesignState, Goal
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.planning import own_rates


@dataclass(frozen=True, eq=False)
class Bound:
    """One requirement. `room` is positive if the estimate meets it, in weighted errors."""

    per_false: float
    per_missed: float
    influence: Floats
    room: float
    lost_distance: float


def gate_need(goal: Goal, state: DesignState) -> Need | None:
    """What deciding the gate should take. None if it is decided, or no review of pairs can."""
    if goal.lost is not None and math.isnan(goal.lost.estimate):
        goal = replace(goal, lost=None)
    early = round_tail(len(state.rounds), goal.look)
    undecided = _undecided(goal, state, early)
    need = _need(goal, state, undecided, early)
    if need is None or need.total <= goal.design.budget:
        return need
    # Too dear to settle early, but the look at the end of the budget is less strict.
    return _need(goal, state, undecided, look_tail(goal.look)) or need


def open_bounds(goal: Goal, state: DesignState, tail: float) -> list[Bound]:
    """The requirements that are undecided at this tail, and that reviews of pairs could decide."""
    if goal.lost is not None and math.isnan(goal.lost.estimate):
        goal = replace(goal, lost=None)
    return _bounds(goal, state, _undecided(goal, state, tail), tail)


def _bounds(
    goal: Goal, state: DesignState, undecided: dict[Measure, float], tail: float
) -> list[Bound]:
    bounds = [_bound(goal, state.sample, name, value, tail) for name, value in undecided.items()]
    return [bound for bound in bounds if _can_be_decided(bound, state.tally, tail)]


def _undecided(goal: Goal, state: DesignState, tail: float) -> dict[Measure, float]:
    """The requirements that are still open. One failure closes them all."""
    if goal.require is None or not state.tally.links:
        return {}
    accuracy = estimate_accuracy(goal.design, state.strata, state.sample, goal.estimator_version)
    estimates = gate_estimates(accuracy, goal.lost, tail)
    required = required_values(goal.require)
    results = {
        name: result_of(estimates[name], required[name]) for name in required if name in estimates
    }
    if "fail" in results.values():
        return {}
    return {name: required[name] for name, result in results.items() if result == "inconclusive"}


def _need(
    goal: Goal, state: DesignState, undecided: dict[Measure, float], tail: float
) -> Need | None:
    tally, bounds = state.tally, _bounds(goal, state, undecided, tail)
    if not bounds:
        return None

    def shortfall(sizes: Floats) -> Floats:
        ratios = []
        for bound in bounds:
            below, above = limit_distances(tally, sizes, bound.influence, tail)
            distance = np.hypot(above if bound.room >= 0 else below, bound.lost_distance)
            ratios.append(distance / max(abs(bound.room), 0.1))
        worst: Floats = np.max(ratios, axis=0)
        return worst

    squares = [(bound.influence / max(abs(bound.room), 1)) ** 2 for bound in bounds]
    deviations = own_rates(state.strata, tally).deviations()
    influence = np.sqrt(np.sum(squares, axis=0))
    return least_need(tally, influence, deviations, shortfall, budget=goal.design.budget)


def _bound(goal: Goal, sample: Sample, measure: Measure, required: float, tail: float) -> Bound:
    tally, (false_links, missed) = sample.tally, rough_errors(sample)
    per_false, per_missed = sensitivities(measure, required)
    influence = np.where(tally.is_link, per_false, per_missed)
    allowed = (2 if measure == "f" else 1) * (1 - required) * tally.links
    lost = widened(goal.lost or NO_ERRORS, tail)
    room = allowed - per_false * false_links - per_missed * (missed + lost.estimate)
    distance = lost.high - lost.estimate if room >= 0 else lost.estimate - lost.low
    if sample.finds and sample.left_to_search.any():
        # No review of pairs lessens the searches' doubt about the faint pairs either.
        distance = math.hypot(distance, sample.finds.distance(tail, upper=room >= 0))
    return Bound(per_false, per_missed, influence, float(room), per_missed * distance)


def _can_be_decided(bound: Bound, tally: Tally, tail: float) -> bool:
    """Not once its strata are all issued, or lost matches are in far more doubt than the pairs."""
    if not (bound.influence * (tally.population - tally.issued)).any():
        return False
    if bound.lost_distance <= abs(bound.room):
        return True
    _, above = limit_distances(tally, tally.issued.astype(np.float64), bound.influence, tail)
    return bool(above > bound.lost_distance / 2)
