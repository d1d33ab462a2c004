"""The sample: all that an estimator sees of a linkage.

A sample may hold a million pairs, and a simulation builds thousands of samples. So units are held
as arrays with a row each, and never as an object each.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Counts, Floats, Mask
from linkqa.core.pairs import Known, Outcome, Outcomes, is_any_of
from linkqa.estimation.faint import Finds
from linkqa.estimation.gamma import UNSEEN_IN_WEIGHTS
from linkqa.estimation.records import RecordSample
from linkqa.estimation.tally import StandIns, Tally

NOBODY = -1


class Origin(IntEnum):
    """Where a vote came from."""

    CLERK = 0
    TRUTH = 1
    """A table of true pairs. It does not slip, so its word is final."""
    EARLIER = 2
    """An earlier release, whose reviews have already settled it."""
    PERSON = 3
    """The answer for a settled record, which names one of the pair's records or both."""


@dataclass(frozen=True, eq=False)
class Votes:
    """The reviews of some units: a row for each unit, and a column for each review in turn.

    Attributes:
        outcome: What each review says of the linker: CORRECT, ERROR, UNSURE, or UNREVIEWED if there
            is none.
        reviewer: A number for the person who gave it, or NOBODY if that is not known.
        origin: Its `Origin`.
    """

    outcome: NDArray[np.int8]
    reviewer: Codes
    origin: NDArray[np.int8]

    @classmethod
    def of_clerks(cls, outcome: NDArray[np.int8]) -> Self:
        """Votes by clerks whose names are not known."""
        return cls(outcome, np.full(outcome.shape, NOBODY), np.full_like(outcome, Origin.CLERK))

    def __getitem__(self, rows: Codes | Mask) -> Self:
        return type(self)(self.outcome[rows], self.reviewer[rows], self.origin[rows])

    @property
    def by_several(self) -> Mask:
        """Whether each unit is known to have been reviewed by more than one person."""
        others = (self.reviewer != NOBODY) & (self.reviewer < self.reviewer.max(1, keepdims=True))
        return np.asarray(others.any(axis=1))


@dataclass(frozen=True, eq=False)
class Units:
    """Pairs that were issued for review, a row each, by stratum and in draw order.

    Attributes:
        stratum: The number of each pair's stratum.
        outcome: Its `Outcome`, once its votes are adjudicated.
        votes: The reviews behind the outcomes, where those are known.
        covariates: Whatever else the frame knows of each pair, by column.
    """

    stratum: Codes
    outcome: NDArray[np.int8]
    votes: Votes | None = None
    covariates: Mapping[str, pd.Series] = field(default_factory=dict)

    @classmethod
    def from_outcomes(cls, outcomes: Outcomes) -> Self:
        """The pairs that have these outcomes, which are given stratum by stratum."""
        stratum = np.repeat(np.arange(len(outcomes)), [len(found) for found in outcomes])
        return cls(
            stratum, np.concatenate([np.empty(0), *outcomes], dtype=np.int8, casting="unsafe")
        )


@dataclass(frozen=True, eq=False)
class FollowUps:
    """Pairs that the verdict on a drawn pair called for, a row each.

    A non-link is here because the link that owns it seemed false, and a link because a non-link
    that it rules out seemed a match. One that has not been issued yet is UNREVIEWED.

    Attributes:
        stratum, outcome: Each pair's own.
        owner: The row in `Sample.pairs` of the pair that called for it.
        chance: The chance that it was to be reviewed, once it was called for.
        costs: Whether it takes a review of its own. It does not if it was drawn as well, or if an
            earlier row is the same pair.
    """

    stratum: Codes
    outcome: NDArray[np.int8]
    owner: Codes
    chance: Floats
    costs: Mask

    @property
    def found(self) -> Mask:
        """Whether each counts as an error of the linker's."""
        return is_any_of(self.outcome, [Outcome.ERROR, Outcome.PENDING_ERROR])


@dataclass(frozen=True)
class Stop:
    """Where an inverse design ended a stratum: on its `errors`-th error, after `reviewed` pairs."""

    errors: int
    reviewed: int


@dataclass(frozen=True, eq=False)
class Sample:
    """A stratified sample of a linkage's pairs, with any search of its records.

    Attributes:
        is_link, population: Whether each stratum holds links, and how many pairs it holds.
        pairs: The pairs that were drawn from the strata.
        has_non_links: False if the linker gave only its links, so that recall among candidates is
            not known.
        follow_ups: The pairs that the verdicts on drawn pairs called for.
        records: The records that were searched for partners.
        stops: The strata that an inverse design stopped on an error.
        owned: Whether links own each stratum's pairs, so that it needs no sample of its own.
        known: What trusted ids or known verdicts say of each stratum, if there are any.
        faint: Whether the record search covers each stratum's pairs, so that it needs none either.
        finds: The matches that searches named among those. None until a search is answered.

    Examples:
        Three of 500 links were issued. One was false, and one has not come back:

        >>> pairs = Units.from_outcomes([np.array([0, 1, -1])])
        >>> tally = Sample(np.array([True]), np.array([500]), pairs, has_non_links=False).tally
        >>> tally.issued.tolist(), tally.reviewed.tolist(), tally.errors.tolist()
        ([3], [2], [1])
    """

    is_link: Mask
    population: Counts
    pairs: Units
    has_non_links: bool
    follow_ups: FollowUps | None = None
    records: RecordSample | None = None
    stops: Mapping[int, Stop] = field(default_factory=dict)
    owned: Mask | None = None
    known: Sequence[Known | None] = ()
    faint: Mask | None = None
    finds: Finds | None = None

    @cached_property
    def confirmed(self) -> Mask:
        """The strata in which ids or known verdicts agree with the linker."""
        return self._known_as("confirmed")

    @cached_property
    def contradicted(self) -> Mask:
        """Those in which they disagree with it."""
        return self._known_as("contradicted")

    def _known_as(self, known: Known) -> Mask:
        if known not in self.known:
            return np.zeros_like(self.is_link)
        return np.array([one == known for one in self.known])

    @cached_property
    def trusted(self) -> Mask:
        """The confirmed strata in which no check has found an error. They count as clean."""
        trusted = self.confirmed.copy()
        trusted[self.pairs.stratum[self.pairs.outcome == Outcome.ERROR]] = False
        return trusted

    @cached_property
    def unsampled(self) -> Mask:
        """The owned strata in which no drawn pair has a verdict, so that follow-ups stand in."""
        return self._without_verdicts(self.owned)

    @cached_property
    def left_to_search(self) -> Mask:
        """The faint strata in which no drawn pair has a verdict, so that searches stand in."""
        return self._without_verdicts(self.faint)

    def _without_verdicts(self, strata: Mask | None) -> Mask:
        if strata is None or not strata.any():
            return np.zeros_like(self.is_link)
        reviewed = self.pairs.stratum[self.pairs.outcome != Outcome.UNREVIEWED]
        has_none: Mask = np.bincount(reviewed, minlength=len(strata)) == 0
        return strata & has_none

    def is_drawn_from(self, strata: Mask | None) -> bool:
        """Whether any pair was drawn from one of these strata."""
        return strata is not None and bool(strata[self.pairs.stratum].any())

    @cached_property
    def weights(self) -> Floats:
        """How many pairs each drawn pair stands for. One that never came back stands for none."""
        weights = self.tally.unseen[self.pairs.stratum] + 1
        if self.trusted.any():
            # Only the checks that agree stand for a trusted stratum, so that its errors sum to 0.
            stratum, agrees = self.pairs.stratum, self.pairs.outcome == Outcome.CORRECT
            checks = np.bincount(stratum[agrees], minlength=len(self.population))
            of_checks = agrees * (self.population / np.maximum(checks, 1))[stratum]
            weights = np.where(self.trusted[stratum], of_checks, weights)
        return np.where(self.pairs.outcome == Outcome.UNREVIEWED, 0, weights)

    @cached_property
    def counted_follow_ups(self) -> Mask:
        """The follow-ups that stand for owned pairs: those of a link that is not confirmed."""
        if self.follow_ups is None:
            return np.zeros(0, np.bool_)
        of_owner = self.pairs.outcome[self.follow_ups.owner]
        in_doubt = (of_owner != Outcome.CORRECT) & (of_owner != Outcome.UNREVIEWED)
        return np.asarray(in_doubt & self.unsampled[self.follow_ups.stratum])

    @cached_property
    def follow_up_weights(self) -> Floats:
        """How many pairs each follow-up stands for. Those that came back stand for the rest."""
        if (follow_ups := self.follow_ups) is None:
            return np.zeros(0)
        due = self.counted_follow_ups * self.weights[follow_ups.owner] / follow_ups.chance
        back = due * (follow_ups.outcome != Outcome.UNREVIEWED)
        # A link that is likelier to be true than false is not expected to hide any match.
        alike = self.pairs.outcome[follow_ups.owner] != Outcome.PENDING_CORRECT
        weights: Floats = np.where(alike, back * (due @ alike) / (back @ alike or 1), back)
        return weights

    @property
    def reviews(self) -> int:
        """The pairs that were drawn or called for, each once."""
        return len(self.pairs.stratum) + int(self.follow_ups.costs.sum() if self.follow_ups else 0)

    @cached_property
    def tally(self) -> Tally:
        """The outcomes of the drawn pairs, counted by stratum."""
        shape = len(Outcome), len(self.population)
        cells = np.ravel_multi_index((self.pairs.outcome + 1, self.pairs.stratum), shape)
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        empty = self.unsampled | self.left_to_search | self.trusted
        counts[:, empty] = 0
        unreviewed, _, errors, unsure, pending_correct, pending_errors = counts
        issued = counts.sum(axis=0)
        if (issued > self.population).any():
            raise ValueError("a stratum has more outcomes than pairs")
        found = (
            issued - unreviewed,
            errors + pending_errors,
            unsure,
            pending_errors,
            pending_correct,
        )
        settled = self.population * self.trusted
        none = StandIns.none(len(settled))
        drawn = Tally(self.is_link, self.population * ~empty, issued, *found, settled, none)
        return replace(drawn, stand_ins=self._stand_ins(drawn)) if empty.any() else drawn

    def _stand_ins(self, drawn: Tally) -> StandIns:
        finds, faint, behind = self.finds, self.left_to_search, 0.0
        if (follow_ups := self.follow_ups) is not None:
            weights = drawn.unseen + 1
            heaviest = weights[self.pairs.stratum[follow_ups.owner]] / follow_ups.chance - 1
            # A false link hides about one match at most, which bounds what can go unseen.
            in_doubt = drawn.errors + drawn.unsure + drawn.pending_correct
            most = (weights * in_doubt)[self.is_link].sum() / UNSEEN_IN_WEIGHTS
            behind = min(heaviest[self.counted_follow_ups].max(initial=0), most)
        return StandIns(
            weight=np.where(faint, finds.heaviest if finds else 0, behind * self.unsampled),
            unanswered=np.where(faint, finds.unanswered if finds else self.population @ faint, 0.0),
            overlooked=np.where(faint, finds.overlooked if finds else 0, 0.0),
            unsearched=faint & (finds is None or not finds.is_whole),
        )

    @property
    def issued(self) -> Counts:
        """How many pairs were drawn from each stratum."""
        return np.bincount(self.pairs.stratum, minlength=len(self.population))

    @property
    def outcomes(self) -> Outcomes:
        """The outcomes of each stratum, in draw order."""
        return np.split(self.pairs.outcome, np.cumsum(self.issued))[:-1]
