"""An analysis as weighted rows, in which each of the linker's errors is a row in and a row out.

An analysis sums a score over records: u(i, j) if record i has the partner j, and u(i, none) if it
has none. For an analysis of links alone, u(i, none) is zero. The sum on the true links is the sum
on the linker's links, plus a term for each error:

    a missed match (i, j):  u(i, j) - u(i, none)        a false link (i, j):  minus that

Weighting the errors found by the inverse of their chance of review estimates those terms with no
model of how errors arise. It is the difference estimator of survey sampling.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from linkqa.core.arrays import Codes, Floats, Mask

LINKED = "linked"
"""The column that is 1 in the row of a record with its partner, and 0 in that of one alone."""

Sums = csr_array
"""A sparse matrix. Each of its rows is a weighted sum of an analysis's rows."""


@dataclass(frozen=True)
class UnseenErrors:
    """One more sampled error of some kind, which would stand for `count` others.

    `examples` are terms that it might have, and `chances` add up to one. `found` is the number of
    such errors that the audit did find.
    """

    count: float
    examples: Sums
    chances: Floats
    found: int


@dataclass(frozen=True)
class SignedRows:
    """Three weightings of one table's rows, and the doubt in the last.

    Args:
        as_linked: 1 in the rows that the linker made, and 0 in those that stand for its errors.
        known: The same, with each error that was found mended once.
        weights: The estimate of the rows on the true links.
        doubts: Sums of rows whose squares, times `variances`, add up to the audit's variance.
        variances: One for each of `doubts`.
        unseen: The allowances for errors that the sample may have passed over.
        overlooked: The sum that the lost matches which a search may have overlooked would add.
        every_record: Whether records with no partner have rows too.
        owner: Where the weights come from given rates, the record that each row is a version of.
    """

    as_linked: Floats
    known: Floats
    weights: Floats
    doubts: Sums
    variances: Floats
    unseen: tuple[UnseenErrors, ...] = ()
    overlooked: Sums | None = None
    every_record: bool = False
    owner: Codes | None = None

    @classmethod
    def all_right(cls, rows: int) -> Self:
        """Rows with no error among them."""
        ones = np.ones(rows)
        return cls(ones, ones, ones, pick(np.zeros(0, np.intp), rows), np.zeros(0))

    def take(self, rows: Mask) -> Self:
        if rows.all():
            return self
        kept = Sums(pick(np.flatnonzero(rows), len(rows)).T)
        return replace(
            self,
            as_linked=self.as_linked[rows],
            known=self.known[rows],
            weights=self.weights[rows],
            doubts=self.doubts @ kept,
            unseen=tuple(replace(one, examples=one.examples @ kept) for one in self.unseen),
            overlooked=None if self.overlooked is None else self.overlooked @ kept,
            owner=None if self.owner is None else self.owner[rows],
        )


def pick(places: Codes, size: int, weights: Floats | float = 1.0) -> Sums:
    """One sum for each of `places`, which holds that row alone, out of `size`."""
    values = np.broadcast_to(weights, len(places)).astype(float)
    return Sums((values, places, np.arange(len(places) + 1)), (len(places), size))
