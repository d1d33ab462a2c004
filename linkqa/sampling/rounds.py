"""The one function from the outcomes so far to the next round, for pipeline and simulator alike."""

from collections.abc import Sequence

from linkqa.sampling.adaptive import adaptive_round
from linkqa.sampling.goal import Allocation, Audit, Goal
from linkqa.sampling.strata import Outcomes, Stratum
from linkqa.sampling.tally import tally_outcomes

__all__ = ["Allocation", "Goal", "next_round"]


def next_round(
    goal: Goal, strata: Sequence[Stratum], outcomes: Outcomes, rounds: Sequence[Sequence[int]]
) -> Allocation:
    """The cumulative sample sizes after the next round, or the reason why there is none."""
    tally = tally_outcomes(strata, outcomes)
    sizes = adaptive_round(Audit(goal.design, strata, outcomes, rounds, tally))
    if (sizes > tally.issued).any():
        return Allocation(tuple(sizes.tolist()), False, "more reviews are needed")
    spent = tally.issued.sum() >= goal.design.budget
    return Allocation(
        tuple(sizes.tolist()), True, "the budget is spent" if spent else "the target is met"
    )
