"""Clusters that obey verdicts: records are joined along their best links, unless a verdict forbids.

Taking a false link out of a cluster mends nothing, since its other links join the two records
again. The cluster has to be cut, and this cuts it at the weakest link between them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array, csgraph

from linkqa.core.arrays import Counts

Pair = tuple[int, int]


def regroup(
    cluster: Counts,
    scored: Counts,
    *,
    persons: Iterable[Sequence[int]],
    matches: Iterable[Pair],
    non_matches: Iterable[Pair],
) -> Counts:
    """Group numbered records again, by Kruskal's algorithm with constraints.

    Where verdicts contradict each other, persons come first and then non-matches.

    Args:
        cluster: The number of each record's cluster.
        scored: Two columns, with the scored pairs inside clusters, best first.
        persons: Records that are one person, with no other.
        matches, non_matches: Pairs that must be together, and apart.

    Returns:
        For each record, the lowest number in its group.

    Examples:
        Records 0 and 3 are not a match, so the chain between them breaks at its weakest link:

        >>> chain = np.array([[0, 1], [2, 3], [1, 2]])
        >>> regroup(np.zeros(4, int), chain, persons=[], matches=[], non_matches=[(0, 3)]).tolist()
        [0, 0, 2, 2]
    """
    groups, settled = _Groups(len(cluster)), np.zeros(len(cluster), bool)
    for person in persons:
        settled[list(person)] = True
        for record in person:
            groups.join(person[0], record)
    for one, other in non_matches:
        groups.keep_apart(one, other)
    links = np.concatenate([scored, _unscored(cluster, scored, settled)])
    for one, other in [*matches, *_forest(links[~settled[links].any(axis=1)], len(cluster))]:
        if not (settled[one] or settled[other]):
            groups.join(one, other)
    return np.array([groups.find(record) for record in range(len(cluster))], np.int64)


class _Groups:
    """Disjoint sets of records, each named by its lowest, some of which must stay apart."""

    def __init__(self, size: int) -> None:
        self._parent = list(range(size))
        self._apart: defaultdict[int, set[int]] = defaultdict(set)

    def find(self, record: int) -> int:
        parent = self._parent
        while parent[record] != record:
            parent[record] = parent[parent[record]]
            record = parent[record]
        return record

    def keep_apart(self, one: int, other: int) -> None:
        one, other = self.find(one), self.find(other)
        self._apart[one].add(other)
        self._apart[other].add(one)

    def join(self, one: int, other: int) -> None:
        kept, gone = sorted((self.find(one), self.find(other)))
        if kept != gone and kept not in self._apart.get(gone, ()):
            self._parent[gone] = kept
            for rival in self._apart.pop(gone, ()):
                self.keep_apart(kept, rival)


def _unscored(cluster: Counts, scored: Counts, settled: np.ndarray) -> Counts:
    """Links that hold together the clusters which their scores do not connect."""
    _, connected = csgraph.connected_components(_graph(scored, len(cluster)), directed=False)
    _, firsts = np.unique(connected, return_index=True)
    is_loose = np.bincount(cluster[firsts], minlength=cluster.max(initial=0) + 1) > 1
    loose = np.flatnonzero(is_loose[cluster] & ~settled)
    _, hubs, of_record = np.unique(cluster[loose], return_index=True, return_inverse=True)
    links = np.column_stack([loose[hubs][of_record], loose])
    new = (connected[links[:, 0]] != connected[links[:, 1]]).nonzero()
    return np.asarray(links[new], np.int64)


def _forest(links: Counts, size: int) -> list[Pair]:
    """The best links that connect whatever all of them connect, best first."""
    tree = csgraph.minimum_spanning_tree(_graph(links, size)).tocoo()
    order = np.argsort(tree.data)
    return list(zip(tree.row[order].tolist(), tree.col[order].tolist(), strict=True))


def _graph(links: Counts, size: int) -> coo_array:
    ends = links.astype(np.int32).T
    return coo_array((np.arange(1.0, len(links) + 1), tuple(ends)), shape=(size, size))
