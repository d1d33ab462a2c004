"""The default design: a pilot, a round that goes part of the way, and a round that goes the rest.

With a target, it wants the error's cv within the target, and the interval's half-width within 2.5
times that, which shows that the clean strata are clean. With a gate, it wants an interval that lies
on one side of each requirement.
"""

import math
from dataclasses import replace

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.core.pairs import UNLINKED
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.estimate import TAIL
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.gate import judge, look_tail, round_tail
from linkqa.estimation.measures import Measure
from linkqa.estimation.owned import UNSEEN_VARIANCE, joint_total
from linkqa.estimation.sample import Sample
from linkqa.sampling.allocation import LEAST_IN_PILOT, pilot, pilot_size, spread
from linkqa.sampling.goal import DesignState, Goal, targeted_measures
from linkqa.sampling.objective import counted_errors, influences
from linkqa.sampling.outlook import Outlook
from linkqa.sampling.planning import pilot_weights
from linkqa.sampling.requirement import Bound, open_bounds

ROUNDS = 3
AIM = 0.95
"""The part of the target cv that is aimed for, since no round may follow to make up a shortfall."""
EARLY_STOP = 0.9
HALF_WIDTH_IN_CVS = 2.5
MOST_WIDENING = 1.6
NEAR_ENOUGH = 1.1
"""An interval that is no more than this much too wide is not worth another round."""
CAUTIOUS_STEP = 0.6
MOST_GROWTH = 20

# The caps that are tried on what one review stands for, as shares of the distance that is allowed.
_HEAVIEST_IN_HALF_WIDTH = np.array([0.53, 0.5, 0.46, 0.42, 0.36, 0.28])
_HEAVIEST_IN_ROOM = np.array([0.26, 0.2, 0.15, 0.1, 0.06, 0.02])


def rounds_left(goal: Goal, state: DesignState) -> int:
    """The rounds that may still be issued. With no schedule, one more is always allowed."""
    return max(ROUNDS - len(state.rounds), 1) if goal.rounds_left is None else goal.rounds_left


def has_enough(goal: Goal, accuracy: Accuracy) -> bool:
    """Whether the published cv meets the target, and any gate is decided."""
    gate = goal.require and judge(goal.require, accuracy, look=goal.look, lost=goal.lost)
    return _meets_cv(goal, accuracy) and not (gate and gate.result == "inconclusive")


def _meets_cv(goal: Goal, accuracy: Accuracy, share: float = 1) -> bool:
    estimates, target_cv = accuracy.estimates, goal.design.target_cv or 0
    measures = targeted_measures(goal.design, accuracy.tally)
    return all(estimates[measure].error_cv <= share * target_cv for measure in measures)


def _half_width_in_cvs(state: DesignState) -> float:
    """Loose blocking pairs many unlinked records, which no link rules out and nearly none match.

    Showing that would take reviews in proportion, so up to a point the interval widens instead.
    """
    strata, links = state.strata, state.tally.links
    is_free = [one.side != "link" and UNLINKED in one.group for one in strata]
    free = int(state.tally.population[is_free].sum())
    widening = (links + free) / max(1.05 * links, 1) if any(one.owned for one in strata) else 1
    return HALF_WIDTH_IN_CVS * min(max(widening, 1), MOST_WIDENING)


def _is_on_target(goal: Goal, accuracy: Accuracy, in_cvs: float) -> bool:
    widest = NEAR_ENOUGH * in_cvs * (goal.design.target_cv or 0)
    aimed_at = map(accuracy.estimates.__getitem__, targeted_measures(goal.design, accuracy.tally))
    is_short = all(one.high - one.low <= 2 * widest * (1 - one.estimate) for one in aimed_at)
    # A cv that only just meets the target is more often luck than not.
    return is_short and _meets_cv(goal, accuracy, EARLY_STOP)


def next_sizes(goal: Goal, state: DesignState, accuracy: Accuracy, *, budget: int) -> Counts:
    """The cumulative sizes after the next round; those so far once nothing more is needed.

    Args:
        goal: The design, and any gate.
        state: The sample as it is to be drawn from, from `stand_ins.drawn_from`.
        accuracy: The estimates from the sample as it stands.
        budget: The most pairs to draw, which leaves room for follow-ups.
    """
    design, tally, left = goal.design, state.tally, rounds_left(goal, state)
    issued, strata = int(tally.issued.sum()), int(np.count_nonzero(tally.population))
    if not issued and left > 1:
        size = min(pilot_size(design, strata), budget)
        return pilot(size, tally.population, pilot_weights(state.strata, tally.population))
    if issued:
        outlook = Outlook.of(state.strata, accuracy.sample, state.sample)
    else:
        least_errors = (design.target_cv or 0.1) ** -2
        outlook = Outlook.guessed(state.strata, state.sample, least_errors=least_errors)

    few = np.minimum(tally.issued + LEAST_IN_PILOT * (tally.reviewed == 0), tally.population)
    least = spread(budget, np.ones(len(few)), tally.issued, few)
    wanted = _wanted_for_target(goal, state, accuracy, outlook, budget)
    for_gate = _wanted_for_gate(goal, state, outlook, budget) if issued else 0 * wanted
    need = _total(outlook, np.maximum(wanted, for_gate), least)
    total = min(need, budget)
    if left > 1:
        # A need far ahead is a rough guess, so go only part of the way and look again.
        growth = min((budget / issued) ** (1 / left), MOST_GROWTH)
        cautious = min(CAUTIOUS_STEP * need, max(growth, 1.5) * issued)
        total = min(round(cautious), total) if cautious > 1.2 * issued else total
    elif _total(outlook, for_gate, least) <= budget:
        # Where the budget cannot serve both, deciding the gate comes first.
        least = spread(_total(outlook, for_gate, least), for_gate, least, tally.population)
    return spread(total, np.maximum(wanted, for_gate), least, tally.population)


def _total(outlook: Outlook, sizes: Floats, least: Counts) -> int:
    return round(float(np.clip(sizes, least, outlook.tally.population).sum()))


def _wanted_for_target(
    goal: Goal, state: DesignState, accuracy: Accuracy, outlook: Outlook, budget: int
) -> Floats:
    design, tally, in_cvs = goal.design, outlook.tally, _half_width_in_cvs(state)

    def sizes(target_cv: float) -> Floats:
        measures = targeted_measures(design, tally)
        wanted: Floats = np.max(
            [_target_sizes(outlook, one, target_cv, in_cvs) for one in measures], 0
        )
        return wanted

    if design.target_cv is not None:
        met = (
            _is_on_target(goal, accuracy, in_cvs)
            and outlook.tally.reviewed[tally.population > 0].all()
        )
        wanted = np.zeros(len(tally.issued)) if met else sizes(design.target_cv)
        if _total(outlook, wanted, tally.issued) <= budget:
            return wanted
    # The budget decides, so find the cv that it can reach, and share it as that cv would.
    low, high = 1e-3, 30.0
    for _ in range(7):
        middle = math.sqrt(low * high)
        too_dear = _total(outlook, sizes(middle), tally.issued) >= budget
        low, high = (middle, high) if too_dear else (low, middle)
    return spread(budget, sizes(low), tally.issued, tally.population).astype(np.float64)


def _target_sizes(outlook: Outlook, measure: Measure, target_cv: float, in_cvs: float) -> Floats:
    counts = outlook.false_links, outlook.missed
    se = target_cv * max(counted_errors(measure, *counts), 0.5)
    half_width = in_cvs * se
    weights = influences(measure, outlook.tally.links, *counts)
    # No review of pairs can lower the searches' variance, so only so much is made up for.
    searching = min(weights[1] ** 2 * outlook.searching, se**2 / 3)

    def shortfall(errors: Gamma) -> Floats:
        errors = replace(errors, variance=errors.variance + searching)
        published = np.sqrt(errors.variance + UNSEEN_VARIANCE * errors.weight**2)
        below, above = errors.distances(TAIL)
        return np.maximum(published / (AIM * se), (below + above) / 2 / half_width)

    return outlook.sizes(*weights, half_width * _HEAVIEST_IN_HALF_WIDTH, shortfall)


def _wanted_for_gate(goal: Goal, state: DesignState, outlook: Outlook, budget: int) -> Floats:
    """Stopping early takes a stricter tail than the last look does, if the budget can bear that."""
    early, final = round_tail(len(state.rounds), goal.look), look_tail(goal.look)
    bounds, last = open_bounds(goal, state, early), rounds_left(goal, state) == 1
    wanted = np.zeros(len(outlook.tally.issued))
    for tail in [final] if last else [early, final]:
        each = [_bound_sizes(bound, state.sample, outlook, tail, last=last) for bound in bounds]
        wanted = np.max([0 * wanted, *each], axis=0)
        if _total(outlook, wanted, outlook.tally.issued) <= budget:
            break
    return wanted


def _bound_sizes(
    bound: Bound, sample: Sample, outlook: Outlook, tail: float, *, last: bool
) -> Floats:
    """The cheapest sizes at which the limit that matters lies within a requirement's room."""
    room = abs(bound.room)
    if last:
        # The estimate will move, and no round follows to make up for it.
        se = np.nan_to_num(joint_total(sample, bound.per_false, bound.per_missed).se)
        room = 0.8 * max(room - se, room / 2)
    lost = bound.lost_distance
    room = max(math.sqrt(max(room**2 - lost**2, 0)), lost / 2, 0.1)

    def shortfall(errors: Gamma) -> Floats:
        if bound.room < 0:
            return errors.distances(tail)[0] / room
        # Among thousands of reviews, two clerks will slip on the same pair about once.
        surprise = errors.weight * last
        surprised = replace(
            errors, mean=errors.mean + surprise, variance=errors.variance + surprise**2
        )
        return (surprise + surprised.distances(tail)[1]) / room

    caps = room * _HEAVIEST_IN_ROOM * (1 if bound.room >= 0 else 5)
    return outlook.sizes(bound.per_false, bound.per_missed, caps, shortfall)
