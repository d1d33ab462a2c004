"""The one function from the outcomes so far to the next round, for pipeline and simulator alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Outcomes
from linkqa.sampling.allocation import LEAST_IN_PILOT, pilot_size, shrink, spread
from linkqa.sampling.forecast import next_total
from linkqa.sampling.goal import DesignState, Goal
from linkqa.sampling.methods import METHODS
from linkqa.sampling.planning import own_rates
from linkqa.sampling.requirement import gate_need
from linkqa.sampling.strata import Stratum, stratified_sample


@dataclass(frozen=True)
class Allocation:
    """The cumulative sample size of each stratum. A finished design adds no pairs, and says why."""

    sizes: tuple[int, ...]
    finished: bool
    reason: str


def next_round(
    goal: Goal, strata: Sequence[Stratum], outcomes: Outcomes, rounds: Sequence[Sequence[int]]
) -> Allocation:
    """The cumulative sample sizes after the next round, or the reason why there is none.

    A design that has finished resumes if it is given a larger budget or a tighter target.

    Args:
        goal: The design, and any gate that the sample must decide.
        strata: The strata, links first and each side riskiest first.
        outcomes: For each stratum, the `Outcome` of every pair issued so far, in draw order. Empty
            before the first round. Pairs that were issued and never reviewed count against the
            budget.
        rounds: The cumulative sizes after each earlier round.

    Returns:
        An `Allocation`, with `sizes`, `finished` and `reason`.

    Examples:
        The default design opens with a pilot of 200, shared by the square root of each stratum's
        size:

        >>> from linkqa.study.design import Design
        >>> strata = [Stratum("link", "rule", 2500), Stratum("link", "exact", 40_000)]
        >>> next_round(Goal(Design()), strata, outcomes=[], rounds=[]).sizes
        (40, 160)
    """
    state = DesignState(goal.design, strata, stratified_sample(strata, outcomes), rounds)
    design, tally = goal.design, state.tally
    sizes = tally.issued
    if (sizes == tally.population).all():
        reason = "every pair has been issued"
    elif sizes.sum() >= design.budget:
        reason = "the budget is spent"
    else:
        reason, sizes = METHODS[design.method].done, _planned_sizes(goal, state)
    if (sizes > tally.issued).any():
        return Allocation(tuple(sizes.tolist()), False, "more reviews are needed")
    return Allocation(tuple(sizes.tolist()), True, reason)


def _planned_sizes(goal: Goal, state: DesignState) -> Counts:
    design, tally = goal.design, state.tally
    if design.target_cv is None and design.budget >= tally.population.sum():
        return tally.population
    sizes = np.maximum(METHODS[design.method].plan(state), tally.issued)
    most = design.budget
    least = _first_reviews(state, most)
    if goal.require is not None and not tally.issued.any():
        # Keep most of the budget until verdicts show what the gate needs.
        most = max(most // 3, pilot_size(design, len(sizes)))
    elif goal.require is not None:
        sizes, least, most = _with_gate(goal, state, sizes, least)
    sizes = shrink(most, least, sizes)
    return _with_link_share(goal, state, sizes) if goal.link_share else sizes


def _first_reviews(state: DesignState, budget: int) -> Counts:
    """A stratum with no review prevents a point estimate, so it comes before everything else."""
    tally = state.tally
    few = LEAST_IN_PILOT if tally.issued.any() else 1
    wanted = np.minimum(tally.issued + few * (tally.reviewed == 0), tally.population)
    return shrink(budget, tally.issued, wanted)


def _with_gate(
    goal: Goal, state: DesignState, sizes: Counts, least: Counts
) -> tuple[Counts, Counts, int]:
    """The sizes wanted, the sizes that must be issued, and the most that this round may reach."""
    tally, budget = state.tally, goal.design.budget
    need = gate_need(goal, state)
    if need is None:
        return sizes, least, budget
    issued = int(tally.issued.sum())
    # Unsure pairs can hold a gate open that the forecast takes for settled, so late rounds
    # grow faster.
    growth = 1.15 if len(state.rounds) < 6 else 1.5
    total = min(next_total(issued, min(need.total, 2 * budget), least_growth=growth), budget)
    step = need.sizes(tally, total)
    if need.total > budget:
        # The gate may well stay open, so it shares what is left with the design's own target.
        return np.maximum(sizes, step), least, budget
    step = shrink(budget, least, step)
    return sizes, step, budget - max(need.total - total, 0)


def _with_link_share(goal: Goal, state: DesignState, sizes: Counts) -> Counts:
    """Add links until they have their share. Non-links give way only where the budget binds."""
    tally, share, budget = state.tally, goal.link_share, goal.design.budget
    is_link = tally.is_link
    least = _first_reviews(state, budget)
    links, non_links = int(sizes[is_link].sum()), int(sizes[~is_link].sum())
    most = links + non_links if goal.design.target_cv is None else budget
    wanted = min(
        math.ceil(non_links * share / (1 - share)),
        math.ceil(most * share),
        tally.links,
        most - int(least[~is_link].sum()),
    )
    if wanted <= links:
        return sizes
    weights = tally.population * own_rates(state.strata, tally).deviations()
    shared = sizes.copy()
    shared[is_link] = spread(wanted, weights[is_link], sizes[is_link], tally.population[is_link])
    shared[~is_link] = shrink(most - wanted, least[~is_link], sizes[~is_link])
    return shared
