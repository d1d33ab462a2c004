"""A sample's counts by stratum, from which totals and domains are estimated."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from linkqa.core.arrays import Counts, Floats, Mask


@dataclass(frozen=True, eq=False)
class StandIns:
    """What the limits allow for in each stratum that follow-ups or searches stand in for.

    Attributes:
        weight: The most other matches that one more could stand for.
        unanswered: The records that no search speaks for.
        overlooked: The matches that searches may have missed, for each that they found.
        unsearched: Whether too few searches are answered to give an estimate.
    """

    weight: Floats
    unanswered: Floats
    overlooked: Floats
    unsearched: Mask

    @classmethod
    def none(cls, strata: int) -> Self:
        zeros = np.zeros(strata)
        return cls(zeros, zeros, zeros, np.zeros(strata, np.bool_))

    def __getitem__(self, strata: Mask) -> Self:
        return type(self)(*(values[strata] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Tally:
    """A sample's counts, with one entry for each stratum.

    `reviewed` includes the unsure pairs and those that wait for a repeat. A waiting pair keeps its
    first verdict, so `errors` includes `pending_errors`. A stratum that is left to the links which
    own its pairs, or to the record search, is empty here: its `population` is 0. So is one that
    trusted ids confirm, whose pairs are `settled`.
    """

    is_link: Mask
    population: Counts
    issued: Counts
    reviewed: Counts
    errors: Counts
    unsure: Counts
    pending_errors: Counts
    pending_correct: Counts
    settled: Counts
    stand_ins: StandIns

    @property
    def links(self) -> int:
        """The links in all strata."""
        return int((self.population + self.settled)[self.is_link].sum())

    @property
    def decided(self) -> Counts:
        """The reviewed pairs that are not unsure."""
        return self.reviewed - self.unsure

    @property
    def observed_rates(self) -> Floats:
        """The share of decided pairs that are errors; 0 where none is decided."""
        return self.errors / np.maximum(self.decided, 1)

    @property
    def unseen(self) -> Floats:
        """The unreviewed pairs that each review stands for; 0 where there is no review."""
        others = (self.population - self.reviewed) / np.maximum(self.reviewed, 1)
        return np.where(self.reviewed > 0, others, 0)

    def select(self, strata: Mask) -> Self:
        """The tally of some of the strata."""
        return type(self)(*(getattr(self, field.name)[strata] for field in fields(self)))
