"""The domains into which one variable divides the frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from linkqa.core.arrays import Counts, Mask
from linkqa.core.pairs import Outcome
from linkqa.estimation.domains import ISSUED_OUTCOMES, Domain
from linkqa.estimation.owned import Followed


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

    @classmethod
    def unsized(cls, categories: "pd.Series[str]", *, strata: int) -> Self:
        """A group for each category that a sample has, for `errors_within`. All sizes are 0."""
        groups = pd.Index(categories.unique(), dtype=str)
        sizes = np.zeros((len(groups), strata), np.int64)
        return cls(list(groups), groups, np.arange(len(groups)), sizes)

    def domains(self, categories: "pd.Series[str]", sample: pd.DataFrame) -> dict[str, Domain]:
        """Each group's domain, from the category, `stratum` and `outcome` of each issued pair."""
        positions = self.categories.get_indexer(pd.Index(categories))
        stratum, outcome = (sample[name].to_numpy(np.int64) for name in ("stratum", "outcome"))
        counted = (positions >= 0) & (outcome != Outcome.UNREVIEWED) & is_drawn(sample)
        outcomes = np.zeros((*self.sizes.shape, ISSUED_OUTCOMES), np.int64)
        np.add.at(
            outcomes, (self.group_of[positions[counted]], stratum[counted], outcome[counted]), 1
        )
        followed = _followed(sample, np.append(self.group_of, -1)[positions], len(self.groups))
        domains = map(Domain, self.sizes, outcomes, followed)
        return dict(zip(self.groups, domains, strict=True))


def is_drawn(sample: pd.DataFrame) -> Mask:
    """Which rows of a sample were drawn from their strata. The others follow a pair or a search."""
    return (
        sample["follows"].isna().to_numpy() if "follows" in sample else np.ones(len(sample), bool)
    )


def _followed(sample: pd.DataFrame, group: Counts, groups: int) -> list[Followed]:
    if is_drawn(sample).all():
        return [Followed.nothing()] * groups
    outcome, weight = sample["outcome"].to_numpy(np.int8), sample["sampling_weight"].to_numpy()
    owner = pd.Index(sample["unit"]).get_indexer(pd.Index(sample["follows"]))
    waiting = (outcome == Outcome.UNREVIEWED) & (sample["side"] == "non_link").to_numpy()
    rows = ~is_drawn(sample) & ((weight > 0) | waiting)
    return Followed.by_group(
        group[rows],
        groups,
        outcome=outcome[rows],
        weight=weight[rows],
        owner=pd.factorize(sample["follows"][rows])[0],
        # A search has no row, and stands for as many as each of its finds does.
        owner_weight=np.where(owner < 0, weight, weight[owner])[rows],
    )
