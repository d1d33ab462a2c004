"""Simulated clerks, who may slip, under the study's policy of repeated reviews."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Mask
from linkqa.core.errors import InputError
from linkqa.core.pairs import Outcome
from linkqa.sampling.adjudication import MOST_REVIEWS, adjudicate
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

    def review(self, errors: Mask, rng: np.random.Generator) -> tuple[NDArray[np.int8], int]:
        """The pairs' outcomes after adjudication, and the repeats that it took."""
        votes = np.repeat(errors[:, None], MOST_REVIEWS, axis=1)
        if self.slip_rate:
            lasting = self.slip_rate * self.recurring
            slips = rng.random(votes.shape) < (self.slip_rate - lasting) / (1 - lasting)
            votes ^= slips | (rng.random((len(errors), 1)) < lasting)
        outcomes = votes[:, 0].astype(np.int8)
        if not self.policy.repeats:
            return outcomes, 0
        repeated = self._repeated(votes[:, 0], rng)
        if not self.slip_rate:
            return outcomes, len(repeated)
        given = votes[repeated].astype(np.int8)
        given[given[:, 0] == given[:, 1], 2] = Outcome.UNREVIEWED
        outcomes[repeated] = adjudicate(given).outcome
        return outcomes, int((given[:, 1:] != Outcome.UNREVIEWED).sum())

    def _repeated(self, contradicts: Mask, rng: np.random.Generator) -> NDArray[np.intp]:
        """The pairs that get a second review. A lone reviewer gets more checks, as cover."""
        others = np.flatnonzero(~contradicts)
        checks = rng.binomial(len(others), self.policy.repeat_share)
        if len(self.policy.reviewers) < 2 and self.policy.repeat_share > 0:
            checks = min(max(checks, int(contradicts.sum())), len(others))
        return np.append(np.flatnonzero(contradicts), rng.choice(others, checks, replace=False))
