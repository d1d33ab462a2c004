"""The sample: all that an estimator sees of a linkage.

A sample may hold a million pairs, and a simulation builds thousands of samples. So units are held
as arrays with a row each, and never as an object each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Counts, Floats, Mask
from linkqa.core.pairs import Outcome, Outcomes
from linkqa.estimation.records import RecordSample

NOBODY = -1


class Origin(IntEnum):
    """Where a vote came from."""

    CLERK = 0
    TRUTH = 1
    """A table of true pairs. It does not slip, so its word is final."""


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
        owner: For follow-ups, the row in `Sample.pairs` of the link that had ruled each one out.
    """

    stratum: Codes
    outcome: NDArray[np.int8]
    votes: Votes | None = None
    covariates: Mapping[str, pd.Series] = field(default_factory=dict)
    owner: Codes | None = None

    @classmethod
    def from_outcomes(cls, outcomes: Outcomes) -> Self:
        """The pairs that have these outcomes, which are given stratum by stratum."""
        stratum = np.repeat(np.arange(len(outcomes)), [len(found) for found in outcomes])
        return cls(
            stratum, np.concatenate([np.empty(0), *outcomes], dtype=np.int8, casting="unsafe")
        )


@dataclass(frozen=True)
class Stop:
    """Where an inverse design ended a stratum: on its `errors`-th error, after `reviewed` pairs."""

    errors: int
    reviewed: int


@dataclass(frozen=True, eq=False)
class Tally:
    """A sample's counts, with one entry for each stratum.

    `reviewed` includes the unsure pairs and those that wait for a repeat. A waiting pair keeps its
    first verdict, so `errors` includes `pending_errors`.
    """

    is_link: Mask
    population: Counts
    issued: Counts
    reviewed: Counts
    errors: Counts
    unsure: Counts
    pending_errors: Counts
    pending_correct: Counts

    @property
    def links(self) -> int:
        """The links in all strata."""
        return int(self.population[self.is_link].sum())

    @property
    def decided(self) -> Counts:
        """The reviewed pairs that are not unsure."""
        return self.reviewed - self.unsure

    @property
    def observed_rates(self) -> Floats:
        """The share of decided pairs that are errors; 0 where none is decided."""
        return self.errors / np.maximum(self.decided, 1)

    def select(self, strata: Mask) -> Self:
        """The tally of some of the strata."""
        return type(self)(*(getattr(self, field.name)[strata] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Sample:
    """A stratified sample of a linkage's pairs, with any search of its records.

    Attributes:
        is_link, population: Whether each stratum holds links, and how many pairs it holds.
        pairs: The pairs that were drawn from the strata.
        has_non_links: False if the linker gave only its links, so that recall among candidates is
            not known.
        follow_ups: Non-links that were reviewed because the sampled link that owns them proved
            false.
        records: The records that were searched for partners.
        stops: The strata that an inverse design stopped on an error.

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
    follow_ups: Units | None = None
    records: RecordSample | None = None
    stops: Mapping[int, Stop] = field(default_factory=dict)

    @cached_property
    def tally(self) -> Tally:
        """The outcomes of the drawn pairs, counted by stratum."""
        shape = len(Outcome), len(self.population)
        cells = np.ravel_multi_index((self.pairs.outcome + 1, self.pairs.stratum), shape)
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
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
        return Tally(self.is_link, self.population, issued, *found)

    @property
    def outcomes(self) -> Outcomes:
        """The outcomes of each stratum, in draw order."""
        return np.split(self.pairs.outcome, np.cumsum(self.tally.issued))[:-1]
