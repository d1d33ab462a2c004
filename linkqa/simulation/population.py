"""A linkage as a simulation sees it: strata, and the true number of errors in each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkqa.core.arrays import Counts
from linkqa.estimation.measures import MEASURES, Measure, measure_at
from linkqa.estimation.records import RecordStratum
from linkqa.sampling.strata import Stratum

NO_ERROR = -1
RIVAL = np.dtype(
    [("owner", "i8"), ("stratum", "i8"), ("rank", "i8"), ("error", "?"), ("number", "i8")]
)
"""A pair that would follow an error up. Errors are numbered from 0, stratum after stratum: `owner`
is the number of the one that it follows, and `number` its own if it is a false link."""


@dataclass(frozen=True)
class Population:
    """Strata with the true number of errors in each.

    Where links own pairs, `rivals` has a RIVAL for each pair that an error would call for, in order
    of `owner`. Without it, a false link is taken to own as many pairs as any link, and no match.
    `records` is the size of the file that can be searched for partners, if there is one. `search`
    has that file's strata, where the search covers faint pairs.
    """

    strata: Sequence[Stratum]
    errors: Sequence[int]
    has_non_links: bool = True
    rivals: NDArray[np.void] | None = field(default=None, compare=False)
    records: int = 0
    search: Sequence[RecordStratum] = ()

    def __post_init__(self) -> None:
        rows = zip(self.strata, self.errors, strict=True)
        if not all(0 <= errors <= stratum.population for stratum, errors in rows):
            raise ValueError("a stratum's errors must be between 0 and its population")

    @property
    def links(self) -> int:
        """The links in all strata."""
        return sum(stratum.population for stratum in self.strata if stratum.side == "link")

    def truth(self) -> dict[Measure, float]:
        """The true value of each measure that an audit can estimate."""
        rows = zip(self.strata, self.errors, strict=True)
        false_links = sum(errors for stratum, errors in rows if stratum.side == "link")
        missed = sum(self.errors) - false_links
        names = MEASURES if self.has_non_links else MEASURES[:1]
        return {name: measure_at(name, self.links, false_links, missed) for name in names}

    def by_side(self) -> Self:
        """The same pairs with each side as one stratum."""
        strata, errors = [], []
        rows = zip(self.strata, self.errors, strict=True)
        for side, of_side in groupby(rows, key=lambda row: row[0].side):
            members, counts = zip(*of_side, strict=True)
            strata.append(Stratum(side, "all", sum(member.population for member in members)))
            errors.append(sum(counts))
        return replace(self, strata=strata, errors=errors, rivals=None)

    def halved(self, rng: np.random.Generator) -> Self:
        """The same pairs with each stratum split into twins at random."""
        strata, errors = [], []
        for stratum, count in zip(self.strata, self.errors, strict=True):
            half = stratum.population // 2
            in_half = int(errors_drawn(rng, stratum.population, count, half))
            strata += [
                replace(stratum, population=stratum.population - half, twin=0),
                replace(stratum, population=half, twin=1),
            ]
            errors += [count - in_half, in_half]
        return replace(self, strata=strata, errors=errors, rivals=None)

    def without_owning(self) -> Self:
        """The same pairs, with every stratum sampled directly."""
        strata = [replace(one, owned=False, faint=False) for one in self.strata]
        return replace(self, strata=strata, rivals=None)

    def with_true_rates(self) -> Self:
        """The same pairs with each stratum's true error rate as its prior rate."""
        strata = [
            replace(stratum, prior_rate=count / max(stratum.population, 1))
            for stratum, count in zip(self.strata, self.errors, strict=True)
        ]
        return replace(self, strata=strata)


def errors_drawn(
    rng: np.random.Generator, pairs: ArrayLike, errors: ArrayLike, drawn: ArrayLike
) -> Counts:
    """The errors among so many pairs that are drawn from each stratum, without replacement.

    NumPy draws exactly from fewer than a billion pairs. Beyond that, a binomial is all but exact.

    >>> int(errors_drawn(np.random.default_rng(0), 5 * 10**9, 5 * 10**9, 200))
    200
    """
    pairs, errors, drawn = np.broadcast_arrays(pairs, errors, drawn)
    exact = pairs < 10**9
    found = np.asarray(rng.hypergeometric(errors * exact, (pairs - errors) * exact, drawn * exact))
    if exact.all():
        return found
    chance = np.maximum(errors, drawn) / np.maximum(pairs, 1)
    nearly = np.maximum(rng.binomial(np.minimum(errors, drawn), chance), drawn + errors - pairs)
    return np.where(exact, found, nearly)
