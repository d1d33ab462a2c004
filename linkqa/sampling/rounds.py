"""The one function from the outcomes so far to the next round, for pipeline and simulator alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Outcomes
from linkqa.estimation.faint import Finds
from linkqa.estimation.sample import FollowUps, Sample
from linkqa.sampling import few_rounds, stand_ins
from linkqa.sampling.allocation import LEAST_IN_PILOT, pilot_size, shrink, spread
from linkqa.sampling.checks import check_sizes
from linkqa.sampling.forecast import next_total
from linkqa.sampling.goal import DesignState, Goal, is_default_design
from linkqa.sampling.methods import METHODS, estimate_accuracy
from linkqa.sampling.planning import own_rates
from linkqa.sampling.requirement import gate_need
from linkqa.sampling.strata import Stratum, stratified_sample

BUDGET_SPENT, SITTINGS_USED = "the budget is spent", "the sittings are used up"
USUAL_FOLLOW_UPS = 0.1
"""For each drawn pair. So much of the budget is kept back until verdicts show what is needed."""


@dataclass(frozen=True)
class Allocation:
    """The cumulative sample size of each stratum. A finished design adds no pairs, and says why.

    `thinning` is how many times less often the round follows up a false link's poorest pairs.
    """

    sizes: tuple[int, ...]
    finished: bool
    reason: str
    thinning: float = 1


def next_round(
    goal: Goal,
    strata: Sequence[Stratum],
    outcomes: Outcomes,
    rounds: Sequence[Sequence[int]],
    follow_ups: FollowUps | None = None,
    finds: Finds | None = None,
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
        follow_ups: The pairs that the outcomes have called for. They count against the budget too.
        finds: What searches say of the faint pairs. Without it, those are drawn after the pilot.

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
    sample = replace(stratified_sample(strata, outcomes, follow_ups), finds=finds)
    issued, budget, trusted = sample.issued, goal.design.budget, sample.trusted
    # Checks on what is already settled go out with the first round. The design shares the rest.
    checks = issued * trusted if issued.any() else check_sizes(sample, budget)
    if checks.any():
        design = goal.design.model_copy(update={"budget": budget - int(checks.sum())})
        goal = replace(goal, design=design)
    in_few_rounds = is_default_design(goal.design, goal.estimator_version)
    drawn_from = stand_ins.drawn_from(goal, sample) if in_few_rounds else sample
    state = DesignState(goal.design, strata, drawn_from, rounds)
    sizes, reason = issued, METHODS[goal.design.method].done
    if (trusted | (issued == sample.population)).all():
        reason = "every pair has been issued"
    elif sample.reviews >= budget:
        reason = BUDGET_SPENT
    elif not in_few_rounds:
        sizes = _planned_sizes(goal, state)
    else:
        sizes, reason = _in_few_rounds(goal, state, sample)
    sizes = np.maximum(checks, sizes * ~trusted)
    if (sizes > issued).any():
        thinning = stand_ins.thinning(goal, strata, sample, sizes) if in_few_rounds else 1
        return Allocation(tuple(sizes.tolist()), False, "more reviews are needed", thinning)
    return Allocation(tuple(sizes.tolist()), True, reason)


def _in_few_rounds(goal: Goal, state: DesignState, sample: Sample) -> tuple[Counts, str]:
    """The default design's next sizes, and why it stops if those are the sizes so far."""
    design, issued = goal.design, sample.issued
    drawn, called_for = int(issued.sum()), sample.reviews - int(issued.sum())
    budget = design.budget - called_for
    unsettled = sample.population[~sample.trusted].sum()
    if design.target_cv is None and budget >= unsettled and goal.rounds_left != 0:
        return sample.population, ""
    if state.sample.unsampled.any():
        # New pairs will call for follow-ups, at a rate that only earlier rounds can suggest.
        rate = called_for / drawn if drawn else USUAL_FOLLOW_UPS
        budget = drawn + math.floor((budget - drawn) / (1 + rate))
    accuracy = estimate_accuracy(design, state.strata, sample, goal.estimator_version)
    done = METHODS[design.method].done
    if budget <= drawn or (design.target_cv is None and goal.rounds_left == 0):
        return issued, BUDGET_SPENT
    if goal.rounds_left == 0:
        return issued, done if few_rounds.has_enough(goal, accuracy) else SITTINGS_USED
    sizes = few_rounds.next_sizes(goal, state, accuracy, budget=budget)
    leaves_only_owned = state.sample.unsampled.any() and (sizes >= state.tally.population).all()
    if leaves_only_owned and goal.rounds_left == 1:
        # The owned pairs are drawn once all the rest are known, and no later round can do it.
        return _in_few_rounds(
            goal, replace(state, sample=replace(state.sample, owned=None)), sample
        )
    if goal.link_share:
        within = replace(goal, design=design.model_copy(update={"budget": budget}))
        sizes = _with_link_share(within, state, sizes)
    return sizes, done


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
