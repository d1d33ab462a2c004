"""Simulated clerks, who may slip, under the study's policy of repeated reviews."""

from dataclasses import dataclass

import numpy as np

from linkqa.sampling.tally import Mask


@dataclass(frozen=True)
class Clerks:
    """`slip_rate` is the share of verdicts that are wrong.

    `recurring` is the share of those slips that every later review of the pair makes again, as a
    lone reviewer tends to. With `repeats`, each verdict that contradicts the linker and
    `repeat_share` of the rest get a second review, and a disagreement gets a third.
    """

    slip_rate: float = 0.0
    recurring: float = 0.0
    repeats: bool = True
    repeat_share: float = 0.05

    def __post_init__(self) -> None:
        if not (0 <= self.slip_rate <= 0.5 and 0 <= self.recurring <= 1):
            raise ValueError("expected a slip_rate from 0 to 0.5, and recurring from 0 to 1")

    def review(self, errors: Mask, rng: np.random.Generator) -> tuple[Mask, int]:
        """Which pairs are taken for errors after adjudication, and the repeats that it took."""
        first = second = third = errors
        if self.slip_rate:
            lasting = self.slip_rate * self.recurring
            slips = rng.random((3, len(errors))) < (self.slip_rate - lasting) / (1 - lasting)
            first, second, third = errors ^ (slips | (rng.random(len(errors)) < lasting))
        if not self.repeats:
            return first, 0
        repeated = first | (rng.random(len(errors)) < self.repeat_share)
        disputed = repeated & (first != second)
        return np.where(disputed, third, first), int(repeated.sum() + disputed.sum())
