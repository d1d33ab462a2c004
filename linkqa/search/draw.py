"""Draw the reserve of records, while the pairs are still at hand.

Records follow the draw rule of pairs, with `record:<source>` and the id as their two keys.
"""

from pathlib import Path

from linkqa.core.pairs import IDENTITY
from linkqa.frame.clusters import large_members_sql
from linkqa.frame.model import Frame
from linkqa.frame.order import order_sql
from linkqa.frame.records import records_sql
from linkqa.frame.session import Session
from linkqa.frame.sql import literal, names
from linkqa.search.reserve import CANDIDATES, RECORDS, File, RecordStratum, SearchPlan, write_plan
from linkqa.search.strata import GROUPS, ends_sql, grouped_sql

_SIZES = "SELECT record_group, count(*) FROM frame.grouped_records GROUP BY ALL ORDER BY ALL"
_RESERVE = """
    WITH numbered AS (
        SELECT record_group, (row_number() OVER (ORDER BY record_group) - 1)::INTEGER AS stratum
        FROM (SELECT DISTINCT record_group FROM frame.grouped_records)
    ),
    drawn AS (
        SELECT record_group, id, source,
               row_number() OVER (PARTITION BY record_group ORDER BY {order}) AS turn
        FROM (SELECT *, 'record:' || source AS key_l, id AS key_r FROM frame.grouped_records)
        QUALIFY turn <= {depth}
    )
    SELECT concat('r', stratum, '-', turn - 1) AS unit, stratum, turn - 1 AS position, id, source
    FROM drawn JOIN numbered USING (record_group)
"""
_CANDIDATES = """
    SELECT unit, other_id AS id, other_source AS source, place::VARCHAR AS place
    FROM ({ends}) JOIN frame.search_reserve USING (id, source) ORDER BY ALL
"""


def draw_records(session: Session, frame: Frame, seed: int, depth: int, out: Path) -> None:
    """Write the first `depth` records of each stratum, each with the pairs that it is in."""
    if not frame.records:
        return
    linkage, side = session.study.linkage, _searched_file(frame)
    pairs = f"SELECT {names(IDENTITY)}, place FROM ({session.pairs_sql(stratified=False)})"
    grouped = grouped_sql(
        linkage,
        side,
        records=records_sql(session, side),
        pairs=pairs,
        links=session.links_sql(),
        members=large_members_sql(session),
    )
    session.store("grouped_records", grouped)
    reserve = _RESERVE.format(order=order_sql(session, seed), depth=literal(depth))
    session.store("search_reserve", reserve)
    session.save("FROM frame.search_reserve ORDER BY stratum, position", out / RECORDS)
    session.save(_CANDIDATES.format(ends=ends_sql(pairs, linkage, side)), out / CANDIDATES)
    groups = [(GROUPS[linkage][number], size) for number, size in session.rows(_SIZES)]
    strata = tuple(RecordStratum(one.label, size, one.linked, one.spread) for one, size in groups)
    write_plan(SearchPlan(linkage, side, strata), out)


def _searched_file(frame: Frame) -> File:
    """Every match has a record in the smaller file, where fewer records have no partner."""
    left = frame.records["left"]
    return "right" if frame.records.get("right", left) < left else "left"
