"""Rows that are not independent: the links of one cluster of records, or the rows of one person."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.regression.equations.solving import cross, group_sums, positive_part

_LEAST_DF = 3
_MOST_LEVERAGE = 0.9


@dataclass(frozen=True)
class Clusters:
    """Each row's cluster, as a number.

    Where the analyst `named` the clusters, the variance rests on them alone, and not on the model.
    """

    code: Codes
    named: bool = False

    def take(self, rows: Mask) -> "Clusters":
        return replace(self, code=self.code[rows])

    def df(self, pulls: Iterable[Floats]) -> Floats:
        """For each coefficient, Satterthwaite's degrees of freedom for its variance.

        They are few where a few clusters decide it. `pulls` gives, for each coefficient in turn,
        the weight of every row's response in it.
        """
        shared, found = np.bincount(self.code) > (0 if self.named else 1), []
        for pull in pulls:
            shares = np.bincount(self.code, pull**2)
            squares = float(shares[shared] @ shares[shared])
            found.append(max(shares.sum() ** 2 / squares - 1, _LEAST_DF) if squares else np.inf)
        return np.array(found)

    def widen(self, meat: Floats, scores: Floats, x: Floats) -> Floats:
        """Add the dependence within clusters to the variance of a sum of scores.

        A cluster pulls the fit towards itself, so its sum is enlarged for its leverage, much as
        the jackknife would. Dependence is never allowed to narrow an interval.

        Args:
            meat: The variance of the sum if the rows were independent.
            scores: Each row's term in the sum.
            x: The covariates, in the working basis. A table has none.

        Returns:
            The variance with the cluster as its unit.

        References:
            Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear
                regression with multi-stage samples. Survey Methodology, 28(2), 169-181.
        """
        shared = np.bincount(self.code)[self.code] > 1
        added = scores.T @ scores - meat if self.named else np.zeros_like(meat)
        if shared.any():
            code, own, x = self.code[shared], scores[shared], x[shared]
            sums = group_sums(own, 1.0, code, 0)
            directions = sums[:, : x.shape[1]]
            along = np.bincount(code, (x * directions[code]).sum(axis=1) ** 2) / len(scores)
            leverage = along / np.maximum((directions**2).sum(axis=1), 1e-300)
            added += cross(sums, (1 - np.minimum(leverage, _MOST_LEVERAGE)) ** -2) - own.T @ own
        return meat + positive_part(added)


def join_clusters(records: Codes | None, named: Codes | None) -> Clusters | None:
    """The rows that a chain of shared records or of named clusters joins.

    Args:
        records: Each row's two records as numbers, if any record is in two rows.
        named: Each row's cluster as a number, if the analyst gave a column of them.

    Returns:
        The clusters, or None if the rows are independent.

    Examples:
        The first and third links share no record, but the second joins them:

        >>> join_clusters(np.array([[0, 1], [1, 2], [2, 3], [4, 5]]), None).code.tolist()
        [0, 0, 0, 1]
    """
    if records is None:
        return None if named is None else Clusters(named, named=True)
    first, second = records.T
    if named is not None:
        first, second = np.tile(first, 2), np.r_[second, records.max() + 1 + named]
    nodes = int(max(first.max(), second.max())) + 1
    graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), (nodes, nodes))
    _, component = connected_components(graph, directed=False)
    return Clusters(component[records[:, 0]].astype(np.intp), named=named is not None)
