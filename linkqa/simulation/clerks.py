"""Simulated clerks, who may slip, under the study's policy of repeated reviews."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import NOBODY, Votes
from linkqa.sampling.repeats import MOST_REVIEWS, adjudicate
from linkqa.sampling.schedule import Schedule
from linkqa.sampling.slips import Slips
from linkqa.sampling.strata import Stratum
from linkqa.study.review import Review


@dataclass(frozen=True)
class Clerks:
    """`slip_rate` is the share of verdicts that are wrong.

    `recurring` is the share of those slips that every review of the pair makes alike, as a lone
    reviewer's tend to. The rest are independent.
    """

    slip_rate: float = 0.0
    recurring: float = 0.0
    policy: Review = field(default_factory=Review.model_construct)

    def __post_init__(self) -> None:
        if not (0 <= self.slip_rate <= 0.5 and 0 <= self.recurring <= 1):
            raise InputError("The slip rate must be 0 to 0.5, and the share that recurs 0 to 1.")

    def answers(self, errors: Mask, rng: np.random.Generator) -> NDArray[np.int8]:
        """What each pair's first, second and third review would say, given which are errors."""
        answers = np.repeat(errors[:, None], MOST_REVIEWS, axis=1)
        if self.slip_rate:
            lasting = self.slip_rate * self.recurring
            slips = rng.random(answers.shape) < (self.slip_rate - lasting) / (1 - lasting)
            answers ^= slips | (rng.random((len(errors), 1)) < lasting)
        return answers.astype(np.int8)


@dataclass(eq=False)
class SimulatedReviews:
    """The reviews of one simulated audit, with a row for each pair in the order of their issue."""

    clerks: Clerks
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._answers = self._said = np.empty((0, MOST_REVIEWS), np.int8)
        self._draws: Floats = np.empty(0)
        self._stratum: Codes = np.empty(0, np.intp)
        self._decide()

    def __len__(self) -> int:
        return len(self._said)

    def add(self, errors: Mask, stratum: Codes) -> None:
        """Put new pairs in the next batch."""
        answers = self.clerks.answers(errors, self.rng)
        self._answers = np.vstack([self._answers, answers])
        self._said = np.vstack([self._said, np.full_like(answers, Outcome.UNREVIEWED)])
        self._draws = np.append(self._draws, self.rng.random(len(errors)))
        self._stratum = np.append(self._stratum, stratum)

    def repeats(self, schedule: Schedule, *, searches: int = 0) -> Codes:
        """The row of each second or third review that the next batch holds."""
        found, old = self.decision, len(self.decision.reviews)
        rows, twice = schedule.repeats(
            found.reviews,
            found.unsettled,
            self._draws[:old],
            pairs=len(self) - old,
            searches=searches,
        )
        return np.append(rows, old + np.arange(twice))

    def sit(self, schedule: Schedule, *, searches: int = 0) -> bool:
        """Answer the next batch, and say whether it held any pair."""
        asked = np.bincount(self.repeats(schedule, searches=searches), minlength=len(self))
        if not asked.any() and len(self) == len(self.decision.reviews):
            return False
        asked += np.append(self.decision.reviews, np.ones(len(self), np.int64))[: len(self)]
        is_asked = np.arange(MOST_REVIEWS) < asked[:, None]
        self._said = np.where(is_asked, self._answers, np.int8(Outcome.UNREVIEWED))
        self._decide()
        return True

    def slips(self, strata: Sequence[Stratum]) -> Slips:
        """The verdicts so far, to be weighed."""
        return Slips(strata, self._stratum, self._votes, self.decision)

    def _decide(self) -> None:
        self._votes = Votes.of_clerks(self._said)
        if reviewers := len(self.clerks.policy.reviewers):
            turns = np.arange(MOST_REVIEWS) % reviewers
            self._votes.reviewer[:] = np.where(self._said == Outcome.UNREVIEWED, NOBODY, turns)
        self.decision = adjudicate(self._votes, self.clerks.policy)
