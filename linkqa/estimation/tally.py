"""Counts of outcomes by stratum, as the arrays that designs and estimators compute on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from linkqa.core.arrays import Counts, Floats, Mask
from linkqa.core.pairs import Outcome, Outcomes
from linkqa.sampling.strata import Stratum


@dataclass(frozen=True, eq=False)
class Tally:
    """One entry for each stratum.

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


def tally_outcomes(strata: Sequence[Stratum], outcomes: Outcomes) -> Tally:
    """Count each stratum's outcomes. An empty `outcomes` means that nothing has been issued."""
    counts = np.zeros((len(Outcome), len(strata)), dtype=np.int64)
    if len(outcomes):
        if len(outcomes) != len(strata):
            raise ValueError(f"expected outcomes for {len(strata)} strata, found {len(outcomes)}")
        for number, found in enumerate(outcomes):
            if len(found):
                counts[:, number] = np.bincount(np.add(found, 1), minlength=len(Outcome))
    unreviewed, _, errors, unsure, pending_correct, pending_errors = counts
    population = np.array([stratum.population for stratum in strata], dtype=np.int64)
    issued = counts.sum(axis=0)
    if (issued > population).any():
        raise ValueError("a stratum has more outcomes than pairs")
    return Tally(
        is_link=np.array([stratum.side == "link" for stratum in strata], dtype=np.bool_),
        population=population,
        issued=issued,
        reviewed=issued - unreviewed,
        errors=errors + pending_errors,
        unsure=unsure,
        pending_errors=pending_errors,
        pending_correct=pending_correct,
    )


def outcomes_up_to(outcomes: Outcomes, sizes: Sequence[int]) -> Outcomes:
    """The outcomes of the first `sizes` pairs of each stratum."""
    return [found[:size] for found, size in zip(outcomes, sizes, strict=True)]
