"""The strata of the record search, and its reserve, which is drawn while the pairs are at hand.

Records are grouped by how many matches blocking is likely to have lost them. The groups come from
the shape of the linkage alone, so they need no scores and no earlier review. Records follow the
draw rule of pairs, with `record:<source>` and the id as their two keys.
"""

from dataclasses import dataclass

from linkqa.core.linkage import LinkageKind
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import File, RecordStratum, SearchPlan
from linkqa.frame.drawing.clusters import keeps_clusters, settling_strata
from linkqa.frame.drawing.search_groups import divide_strata, search_variable
from linkqa.frame.engine.order import order_sql
from linkqa.frame.engine.sql import literal, literals, names
from linkqa.frame.inputs.clusters import large_members_sql
from linkqa.frame.inputs.records import records_sql
from linkqa.frame.inputs.session import LINKS_SQL, Session
from linkqa.frame.model import CANDIDATES, FAINT, KNOWN_PARTNERS, RECORDS, Frame
from linkqa.frame.strata.classify import sampled_sql
from linkqa.frame.strata.domains import public_columns
from linkqa.frame.strata.stratify import Stratification

_PAIRS = f"SELECT {names(IDENTITY)}, place FROM frame.placed_pairs"
_SIZES = "SELECT record_group, count(*) FROM frame.grouped_records GROUP BY ALL ORDER BY ALL"
_RESERVE = """
    WITH grouped AS ({records}),
    numbered AS (
        SELECT record_group, (row_number() OVER (ORDER BY record_group) - 1)::INTEGER AS stratum
        FROM (SELECT DISTINCT record_group FROM grouped)
    ),
    drawn AS (
        SELECT record_group, id, source,
               row_number() OVER (PARTITION BY record_group ORDER BY {order}) AS turn
        FROM (SELECT *, 'record:' || source AS key_l, id AS key_r FROM grouped)
        QUALIFY turn <= {depth}
    )
    SELECT concat('r', stratum, '-', turn - 1) AS unit, stratum, turn - 1 AS position, id, source
    FROM drawn JOIN numbered USING (record_group)
"""
_CANDIDATES = """
    SELECT unit, other_id AS id, other_source AS source, place::VARCHAR AS place
    FROM ({ends}) JOIN frame.search_reserve USING (id, source) ORDER BY ALL
"""
_OF_THE_RESERVE = """
    SELECT row, unit, {columns} FROM ({pairs})
    JOIN frame.search_reserve AS record ON id_{end} = record.id AND source_{end} = record.source
"""
_FAINT = f"""
    SELECT unit || '-' || row_number() OVER (PARTITION BY unit ORDER BY {names(IDENTITY)}) AS unit,
        stratum::INTEGER AS stratum, -1::BIGINT AS position, 'non_link' AS side, {{columns}},
        margin::DOUBLE AS margin, rank_group, unit AS follows
    FROM ({{pairs}}) WHERE stratum IN ({{strata}}) ORDER BY follows, {names(IDENTITY)}
"""
_KNOWN_PARTNERS = """
    SELECT unit, other_source, other_id
    FROM ({ends}) JOIN frame.search_reserve USING (id, source) ORDER BY ALL
"""
_SET_APART = """
    UPDATE frame.grouped_records SET record_group = {number}
    WHERE (id, source) IN (SELECT (id, source) FROM ({ends})) AND record_group IN ({groups})
"""


@dataclass(frozen=True)
class Group:
    """The records that meet `rule` and no earlier group's.

    A rule may use a record's number of `links`. In one file it may also use the most links that a
    record linked to it has (`neighbour_links`), and in two files its sampled non-links
    (`candidates`) and those of them whose other record is unlinked (`free`).

    `spread` is the standard deviation of lost partners that is assumed when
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

# A partner may be shared, so it says nothing that every candidate is linked.
GROUPS[LinkageKind.MANY_TO_ONE] = GROUPS[LinkageKind.ONE_TO_MANY] = (
    Group("unlinked, no candidate", _NO_CANDIDATE, False, 0.5),
    Group("unlinked, with a candidate", "links = 0", False, 0.4),
    Group("linked", "true", True, 0.02),
)
GROUPS[LinkageKind.ACROSS_SOURCES] = GROUPS[LinkageKind.DEDUPE]

_ENDS = """
    SELECT id_{this} AS id, source_{this} AS source,
           id_{that} AS other_id, source_{that} AS other_source, * FROM ({pairs})
"""
# Records are hashed, since so many joins on the text of millions outgrow the memory.
_HASHED = """
    SELECT record_hash(id, source) AS own, record_hash(other_id, other_source) AS other FROM ({})
"""
_LINKS_OF_EACH = "SELECT own, count(*) AS links FROM ({}) GROUP BY own"
_IN_ONE_FILE = """
    SELECT own, count(*) AS links, max(other_links.links) AS neighbour_links
    FROM ({link_ends}) JOIN frame.other_links USING (other) GROUP BY own
"""
_LARGE_CLUSTERS = """
    UNION ALL BY NAME SELECT record_hash(id, source) AS own,
        count(*) OVER (PARTITION BY cluster) - 1 AS links FROM ({members})
"""
_IN_TWO_FILES = """
    FROM frame.linked_records UNION ALL BY NAME
    SELECT own, count(*) AS candidates, count_if(other_links.links IS NULL) AS free
    FROM (FROM ({non_link_ends}) ANTI JOIN frame.linked_records USING (own))
    LEFT JOIN frame.other_links USING (other) GROUP BY own
"""
_GROUPED = """
    SELECT id, source, CASE {cases} END AS record_group FROM (
        SELECT id, source, coalesce(COLUMNS(counts.* EXCLUDE (own)), 0)
        FROM ({records})
        LEFT JOIN frame.record_counts AS counts ON own = record_hash(id, source)
    )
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


def _group_records(session: Session, side: File) -> None:
    """Keep in `frame.grouped_records` each record's `id`, `source` and index in GROUPS."""
    linkage, members = session.study.linkage, large_members_sql(session)

    def ends(pairs: str, of: str = side) -> str:
        return _HASHED.format(ends_sql(pairs, linkage, of))

    others = _LINKS_OF_EACH.format(ends(LINKS_SQL, "right" if side == "left" else "left"))
    steps = {"other_links": f"SELECT own AS other, links FROM ({others})"}
    large = _LARGE_CLUSTERS.format(members=members) if members else ""
    if linkage.one_file:
        steps["record_counts"] = _IN_ONE_FILE.format(link_ends=ends(LINKS_SQL)) + large
    else:
        non_link_ends = ends(f"{_PAIRS} WHERE place = 'non_link'")
        steps["linked_records"] = _LINKS_OF_EACH.format(ends(LINKS_SQL)) + large
        steps["record_counts"] = _IN_TWO_FILES.format(non_link_ends=non_link_ends)
    cases = (f"WHEN {group.rule} THEN {number}" for number, group in enumerate(GROUPS[linkage]))
    records = f"SELECT id, source FROM ({records_sql(session, side)})"
    steps["grouped_records"] = _GROUPED.format(records=records, cases=" ".join(cases))
    with session.joins_as_written():
        for name, select in steps.items():
            session.store(name, select)


def draw_records(
    session: Session, frame: Frame, stratified: Stratification, depth: int
) -> SearchPlan:
    """Write the first `depth` records of each stratum, each with the pairs that it is in."""
    linkage, side = session.study.linkage, searched_file(session)
    settles = frame.clusters is not None and linkage.has_persons
    strata = settling_strata(session) if settles else _strata_by_links(session, side)
    records, by = "FROM frame.grouped_records", None if settles else search_variable(session, side)
    if by:
        records, strata = divide_strata(session, side, by, strata)
    order = order_sql(session, stratified.seed)
    reserve = _RESERVE.format(records=records, order=order, depth=literal(depth))
    session.store("search_reserve", reserve)
    session.save("FROM frame.search_reserve ORDER BY stratum, position", frame.folder / RECORDS)
    session.save(
        _CANDIDATES.format(ends=ends_sql(_PAIRS, linkage, side)), frame.folder / CANDIDATES
    )
    if faint := [number for number, one in enumerate(frame.strata) if one.faint]:
        session.save(_faint_pairs(session, stratified, side, faint), frame.folder / FAINT)
    if session.known and session.known.lost:
        ends = ends_sql("FROM frame.known_lost", linkage, side)
        session.save(_KNOWN_PARTNERS.format(ends=ends), frame.folder / KNOWN_PARTNERS)
    ordered = tuple(strata[number] for number in sorted(strata))
    return SearchPlan(linkage=linkage, side=side, strata=ordered, settles=settles, by=by)


def _faint_pairs(session: Session, stratified: Stratification, side: File, faint: list[int]) -> str:
    """The reserve's non-links are kept first, so that only their strata are looked up."""
    columns, non_links = public_columns(session), sampled_sql("non_link")
    session.store(
        "searched_pairs", _OF_THE_RESERVE.format(columns=columns, pairs=non_links, end=side[0])
    )
    placed = stratified.placements[-1].with_strata("FROM frame.searched_pairs")
    return _FAINT.format(columns=columns, pairs=placed, strata=literals(faint))


def _strata_by_links(session: Session, side: File) -> dict[int, RecordStratum]:
    _group_records(session, side)
    groups = _with_known_lost(session, side, GROUPS[session.study.linkage])
    return {
        number: RecordStratum(
            label=one.label, population=size, linked=one.linked, spread=one.spread
        )
        for number, size in session.rows(_SIZES)
        for one in [groups[number]]
    }


def _with_known_lost(session: Session, side: File, groups: tuple[Group, ...]) -> tuple[Group, ...]:
    """Records whose lost partner is already known are much alike, so few of them need checking.

    Where a record has one partner, a linked one stays in its group, which false links bound.
    """
    if not (session.known and session.known.lost):
        return groups
    linkage = session.study.linkage
    has_one = linkage.one_partner[side == "right"]
    moved = [number for number, group in enumerate(groups) if not (has_one and group.linked)]
    ends = ends_sql("FROM frame.known_lost", linkage, side)
    session.rows(_SET_APART.format(number=len(groups), ends=ends, groups=literals(moved)))
    return (*groups, Group("with a known lost partner", "", False, 0.3 if has_one else 2))


def searched_file(session: Session) -> File:
    """Every match has a record in the smaller file, where fewer records have no partner."""
    left_has_one, right_has_one = session.study.linkage.one_partner
    if left_has_one != right_has_one:
        # A search for one partner has an end. But only the record that may have several leads to
        # the whole of its person.
        return "left" if left_has_one != keeps_clusters(session) else "right"
    rows = session.ingested.rows
    left = rows.get("left", 0)
    return "right" if rows.get("right", left) < left else "left"
