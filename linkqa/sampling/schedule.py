"""How an audit fits into the clerks' time. The pipeline and the simulator both follow this rule.

A *sitting* is a batch that clerks must return before the audit can go on, and a *decision* is one
answer that they are asked for. Where the sittings are limited, a round is allocated on first
verdicts, and goes out with the repeats and follow-ups of the round before. The last sitting has no
round of its own. Nothing can check it afterwards, so it asks for everything twice.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from linkqa.core.arrays import Codes, Counts, Floats, Mask
from linkqa.estimation.sample import Sample
from linkqa.sampling.goal import Goal, is_default_design
from linkqa.sampling.repeats import choose_repeats
from linkqa.sampling.rounds import BUDGET_SPENT, SITTINGS_USED, Allocation, next_round
from linkqa.sampling.strata import Stratum
from linkqa.study.design import SITTINGS, Design
from linkqa.study.review import Review

DECISIONS_SPENT = "the decisions are spent"
USUAL_ERROR_SHARE = 0.25
"""The share of a sample's verdicts that is taken to contradict the linker, until some are in."""


@dataclass(frozen=True)
class Schedule:
    """The sittings and the decisions that are left, the next batch included. Either may be inf.

    Examples:
        The default design has four sittings, so its fourth batch is the last:

        >>> Schedule.of(Design(), Review(), 2, sittings=3, decisions=1300).is_last
        True
    """

    policy: Review
    sittings: float = math.inf
    decisions: float = math.inf

    @classmethod
    def of(
        cls, design: Design, policy: Review, version: int, *, sittings: int, decisions: int
    ) -> Self:
        """What is left after so many sittings and decisions, under this estimator `version`."""
        usual = SITTINGS if is_default_design(design, version) else math.inf
        most = design.sittings or usual, design.decisions or math.inf
        return cls(policy, max(most[0] - sittings, 0), max(most[1] - decisions, 0))

    @property
    def overlaps(self) -> bool:
        """Whether a round goes out with the repeats and follow-ups of the last, or after them."""
        return self.sittings < math.inf

    @property
    def is_last(self) -> bool:
        return self.sittings == 1

    def take(self, wanted: int, *, after: int = 0) -> int:
        """How many of the decisions wanted the next batch can hold, `after` more urgent ones."""
        return int(max(min(wanted, self.decisions - after), 0)) if self.sittings else 0

    def next_round(
        self,
        goal: Goal,
        strata: Sequence[Stratum],
        sample: Sample,
        rounds: Sequence[Sequence[int]],
        *,
        due: int,
    ) -> Allocation:
        """The design's next round, cut to leave time for the reviews that it will call for.

        Args:
            goal, strata, rounds: As for `rounds.next_round`.
            sample: The verdicts as they stand.
            due: The follow-ups, repeats and searches that the next batch holds in any case.

        Returns:
            An `Allocation`, with `sizes`, `finished` and `reason`.
        """
        design, once = goal.design, goal.design.sittings == 1
        if self.overlaps:
            needs_last = not once and (self.policy.repeats or bool(sample.unsampled.any()))
            left = max(int(self.sittings) - needs_last, 0)
            goal = replace(goal, rounds_left=left, follow_ups=not once)
        if self.decisions < math.inf:
            more = math.ceil(max(self.decisions - due, 0) / self._decisions_a_pair(sample))
            within = {"budget": min(design.budget, sample.reviews + more)}
            goal = replace(goal, design=design.model_copy(update=within))
        found = next_round(goal, strata, sample.outcomes, rounds, sample.follow_ups, sample.finds)
        if goal.rounds_left == 0 and not found.finished:
            return Allocation(tuple(sample.issued.tolist()), True, SITTINGS_USED)
        is_capped = found.reason == BUDGET_SPENT and goal.design.budget < design.budget
        return replace(found, reason=DECISIONS_SPENT) if is_capped else found

    def _decisions_a_pair(self, sample: Sample) -> float:
        policy, tally = self.policy, sample.tally
        if not policy.repeats or self.is_last:
            return 1 + policy.repeats
        errors = tally.errors.sum() / n if (n := tally.reviewed.sum()) else USUAL_ERROR_SHARE
        checks = max(policy.repeat_share, errors * policy.needs_decoys)
        return float(1 + (errors + checks) * (2 if self.overlaps else 1))

    def repeats(
        self, reviews: Counts, unsettled: Mask, draws: Floats, *, pairs: int, searches: int = 0
    ) -> tuple[Codes, int]:
        """Choose the second and third reviews of the next batch.

        Args:
            reviews, unsettled, draws: As for `choose_repeats`.
            pairs, searches: The new units of the batch, which come first if decisions are short.

        Returns:
            A row for each review to add, so that a row may come twice; and how many of the new
            pairs get a second review at once.
        """
        rows = choose_repeats(reviews, unsettled, draws, self.policy, new_pairs=pairs)
        needed, checks = np.split(rows, [int(unsettled.sum())])
        twice = 0
        if self.is_last and self.policy.repeats:
            needed, checks = np.append(needed, needed[reviews[needed] < 2]), np.repeat(checks, 2)
            twice = self.take(pairs, after=pairs + searches + len(needed))
        rows = np.append(needed, checks)
        return rows[: self.take(len(rows), after=pairs + searches + twice)], twice
