"""Simulated clerks, who may slip, under the study's policy of repeated reviews."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Floats, Mask
from linkqa.core.errors import InputError
from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import Votes
from linkqa.sampling.repeats import MOST_REVIEWS, adjudicate, choose_repeats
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
        self.decision = adjudicate(Votes.of_clerks(self._said), self.clerks.policy)

    def __len__(self) -> int:
        return len(self._said)

    def add(self, errors: Mask) -> None:
        """Review new pairs, and then batches of repeats until the policy asks for none."""
        policy, answers = self.clerks.policy, self.clerks.answers(errors, self.rng)
        first = np.full_like(answers, Outcome.UNREVIEWED)
        first[:, 0] = answers[:, 0]
        self._answers, self._said = (
            np.vstack([self._answers, answers]),
            np.vstack([self._said, first]),
        )
        self._draws = np.append(self._draws, self.rng.random(len(errors)))
        votes = Votes.of_clerks(self._said)
        while True:
            self.decision = found = adjudicate(votes, policy)
            due = choose_repeats(found.reviews, found.unsettled, self._draws, policy)
            if not len(due):
                return
            self._said[due, found.reviews[due]] = self._answers[due, found.reviews[due]]
