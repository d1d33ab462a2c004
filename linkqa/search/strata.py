"""Records in groups that differ in how many matches blocking is likely to have lost them.

The groups come from the shape of the linkage alone, so they need no scores and no earlier review.
"""

from dataclasses import dataclass

from linkqa.core.linkage import LinkageKind


@dataclass(frozen=True)
class Group:
    """The records that meet `rule` and no earlier group's.

    A rule may use a record's number of `links`, its sampled non-links (`candidates`), those of them
    whose other record is unlinked (`free`), and the most links that a record linked to it has
    (`neighbour_links`). `spread` is the standard deviation of lost partners that is assumed when
    searches are shared out. A wrong one widens the interval, and biases nothing.
    """

    label: str
    rule: str
    linked: bool
    spread: float


_NO_CANDIDATE = "links = 0 AND candidates = 0"

GROUPS: dict[LinkageKind, tuple[Group, ...]] = {
    # Links get few searches, since the review of pairs bounds what they can hide.
    LinkageKind.ONE_TO_ONE: (
        Group("unlinked, no candidate", _NO_CANDIDATE, False, 0.5),
        Group("unlinked, every candidate is linked", "links = 0 AND free = 0", False, 0.5),
        Group("unlinked, with an unlinked candidate", "links = 0", False, 0.4),
        Group("linked", "true", True, 0.02),
    ),
    # A record with fewer links than its neighbour is probably cut off from part of its cluster.
    LinkageKind.DEDUPE: (
        Group("unlinked", "links = 0", False, 2),
        Group("over 3 links fewer than a neighbour", "neighbour_links > links + 3", True, 3),
        Group("1 to 3 links fewer than a neighbour", "neighbour_links > links", True, 1.5),
        Group("as many links as any neighbour", "true", True, 1),
    ),
    LinkageKind.MANY_TO_MANY: (
        Group("unlinked, no candidate", _NO_CANDIDATE, False, 1.5),
        Group("unlinked, with a candidate", "links = 0", False, 1.5),
        Group("linked", "true", True, 1),
    ),
}

_ENDS = """
    SELECT id_{this} AS id, source_{this} AS source,
           id_{that} AS other_id, source_{that} AS other_source, * FROM ({pairs})
"""
_GROUPED = """
    WITH link_ends AS ({link_ends}),
    other_links AS (
        SELECT id AS other_id, source AS other_source, count(*) AS links
        FROM ({other_link_ends}) GROUP BY ALL
    ),
    linked AS (
        SELECT id, source, count(*) AS links, max(other_links.links) AS neighbour_links
        FROM link_ends JOIN other_links USING (other_id, other_source) GROUP BY ALL
        {large_clusters}
    ),
    unlinked AS (
        SELECT id, source, count(*) AS candidates, count_if(other_links.links IS NULL) AS free
        FROM (FROM ({pair_ends}) ANTI JOIN linked USING (id, source) WHERE place = 'non_link')
        LEFT JOIN other_links USING (other_id, other_source) GROUP BY ALL
    ),
    described AS (
        SELECT id, source, coalesce(links, 0) AS links, neighbour_links,
               coalesce(candidates, 0) AS candidates, coalesce(free, 0) AS free
        FROM (SELECT id, source FROM ({records}))
        LEFT JOIN linked USING (id, source) LEFT JOIN unlinked USING (id, source)
    )
    SELECT id, source, CASE {cases} END AS record_group FROM described
"""
_LARGE_CLUSTERS = """
    UNION ALL SELECT id, source, count(*) OVER (PARTITION BY cluster) - 1, 0 FROM ({members})
"""


def ends_sql(pairs: str, linkage: LinkageKind, side: str) -> str:
    """Pairs as a record of `side` sees them: `id`, `source`, `other_id` and `other_source`.

    In a dedupe each pair is seen from both of its ends.
    """
    from_left, from_right = ("l", "r"), ("r", "l")
    ends = [from_left if side == "left" else from_right]
    if linkage.one_file:
        ends = [from_left, from_right]
    return " UNION ALL ".join(
        _ENDS.format(this=this, that=that, pairs=pairs) for this, that in ends
    )


def grouped_sql(
    linkage: LinkageKind, side: str, *, records: str, pairs: str, links: str, members: str | None
) -> str:
    """A query for each record's `id`, `source` and `record_group`, its place in GROUPS.

    `members` are the records of clusters whose links are too many to be listed.
    """
    cases = (f"WHEN {group.rule} THEN {number}" for number, group in enumerate(GROUPS[linkage]))
    return _GROUPED.format(
        records=records,
        link_ends=ends_sql(links, linkage, side),
        other_link_ends=ends_sql(links, linkage, "right" if side == "left" else "left"),
        pair_ends=ends_sql(pairs, linkage, side),
        large_clusters=_LARGE_CLUSTERS.format(members=members) if members else "",
        cases=" ".join(cases),
    )
