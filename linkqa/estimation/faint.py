"""Matches among the faint pairs, which have no sample of their own because the search covers them.

Loose blocking pairs each unlinked record with many strangers, and showing by reviews that those
pairs hold no match takes reviews in proportion. One search looks at all the pairs of a record, so
the sample of records estimates their matches at a cost that does not depend on the blocking.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from linkqa.core.arrays import Codes, Floats
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.records import RecordSample, RecordStratum


@dataclass(frozen=True, eq=False)
class Finds:
    """The faint pairs that searches named as matches, a row each.

    Attributes:
        stratum: The stratum of each pair.
        search: A number for the search that named it.
        weight: The records that this search stands for.
        search_weight: The most unlinked records that any search stands for.
        unanswered: The unlinked records that no decided search speaks for.
        misses: The share of partners that a search may miss.
        is_whole: Whether every stratum of unlinked records has a decided search.
    """

    stratum: Codes
    search: Codes
    weight: Floats
    search_weight: float
    unanswered: float
    misses: float
    is_whole: bool

    @classmethod
    def of(cls, records: RecordSample, stratum: Codes, search: Codes, misses: float) -> Self:
        """From answered searches. `search` has each find's place among them."""
        planned = records.plan.strata
        of_answers = np.array([answer.stratum for answer in records.answers], np.intp)
        answered = np.bincount(of_answers, minlength=len(planned))
        decided = np.array(records.decided)
        unlinked = np.array([0 if one.linked else one.population for one in planned])
        return cls(
            stratum,
            search,
            np.array(records.weights)[of_answers[search]],
            search_weight=search_weight(planned, records.decided),
            unanswered=float(unlinked @ (1 - decided / np.maximum(answered, 1))),
            misses=misses,
            is_whole=bool(decided[unlinked > 0].all()),
        )

    def with_none_found(self) -> Self:
        """The same searches, had they named no faint pair."""
        return replace(
            self, stratum=self.stratum[:0], search=self.search[:0], weight=self.weight[:0]
        )

    def distance(self, tail: float, *, upper: bool) -> float:
        """About how far a limit would lie from the estimate, were the searches the only doubt."""
        found, total = len(self.weight), float(self.weight.sum())
        gamma = Gamma(*map(np.array, (found, total - found, self.variance, self.heaviest)))
        below, above = gamma.distances(tail)
        return float(above + self.unanswered + self.overlooked * total if upper else below)

    @property
    def heaviest(self) -> float:
        """The most other matches that one more find could stand for."""
        return self.search_weight / (1 - self.misses) - 1

    @property
    def variance(self) -> float:
        """About that of the matches that the finds stand for."""
        return float(self.weight @ (self.weight - 1))

    @property
    def overlooked(self) -> float:
        """The matches that the searches may have missed, for each that they found."""
        return self.misses / (1 - self.misses)


def search_weight(strata: Sequence[RecordStratum], searched: Sequence[int]) -> float:
    """The most unlinked records that one search stands for, with so many in each stratum."""
    rows = zip(strata, searched, strict=True)
    return max((one.population / n for one, n in rows if n and not one.linked), default=1)
