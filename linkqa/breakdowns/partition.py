"""The domains into which one variable divides the frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Outcome
from linkqa.estimation.domains import ISSUED_OUTCOMES, Domain


@dataclass(frozen=True, eq=False)
class Partition:
    """A variable's groups, each of one or more of its categories.

    `group_of` numbers the group of each of `categories`, and `sizes` is by group and stratum.
    """

    groups: list[str]
    categories: "pd.Index[str]"
    group_of: Counts
    sizes: Counts

    @classmethod
    def of(cls, cells: pd.DataFrame, labels: "pd.Series[str]", *, strata: int) -> Self:
        """`cells` has the `size` of each `category` in each `stratum`.

        `labels` has each category's group, in the order in which the groups are to be listed.
        """
        group_of, groups = pd.factorize(labels)
        sizes = np.zeros((len(groups), strata), np.int64)
        rows = group_of[labels.index.get_indexer(pd.Index(cells["category"]))]
        np.add.at(sizes, (rows, cells["stratum"].to_numpy(np.int64)), cells["size"].to_numpy())
        return cls(list(groups), labels.index, group_of, sizes)

    def domains(self, categories: "pd.Series[str]", sample: pd.DataFrame) -> dict[str, Domain]:
        """Each group's domain, from the category, `stratum` and `outcome` of each issued pair."""
        positions = self.categories.get_indexer(pd.Index(categories))
        stratum, outcome = (sample[name].to_numpy(np.int64) for name in ("stratum", "outcome"))
        counted = (positions >= 0) & (outcome != Outcome.UNREVIEWED)
        outcomes = np.zeros((*self.sizes.shape, ISSUED_OUTCOMES), np.int64)
        np.add.at(
            outcomes, (self.group_of[positions[counted]], stratum[counted], outcome[counted]), 1
        )
        return {
            name: Domain(self.sizes[row], outcomes[row]) for row, name in enumerate(self.groups)
        }
