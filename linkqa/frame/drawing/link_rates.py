"""Count every record, linked and unlinked, in each category of the study's subgroups."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd

from linkqa.breakdowns.link_rates import compare_linked
from linkqa.core.pairs import IDENTITY, MISSING
from linkqa.frame.drawing.paired_records import records_in_pairs
from linkqa.frame.engine.sql import names, quote
from linkqa.frame.inputs.clusters import large_members_sql
from linkqa.frame.inputs.records import records_sql
from linkqa.frame.inputs.session import LINKS_SQL, Session
from linkqa.frame.inputs.sources import FILES
from linkqa.frame.strata.nameable import nameable, nameable_match_keys, nameable_passes
from linkqa.results.link_rates import FileLinkRate, VariableLinkRates, WhoIsMissed

_END_OF_LINK = "SELECT id_{end} AS id, source_{end} AS source, {own} AS links FROM ({links})"
_BY_VALUE = """
SELECT coalesce({value}, $missing) AS value,
       count(linked.key) AS linked,
       count(*) - count(linked.key) AS unlinked,
       coalesce(sum(linked.links), 0)::BIGINT AS links
FROM ({records}) AS record
LEFT JOIN (SELECT {key} AS key, sum(links) AS links FROM ({ends}) AS record GROUP BY ALL) AS linked
       ON linked.key = {key}
GROUP BY ALL ORDER BY value
"""


def who_is_missed(session: Session) -> WhoIsMissed:
    """Link rates in each file, overall and by subgroup, with small categories already pooled."""
    report, in_pairs = session.study.report, cache(partial(records_in_pairs, session))
    return WhoIsMissed(
        minimum_cell=report.minimum_cell,
        nameable={
            "pass": sorted(nameable_passes(session)),
            "match_key": sorted(nameable_match_keys(session)),
        },
        files=[_whole_file(session, side) for side in FILES if side in session.files],
        variables=[_variable(session, name, in_pairs) for name in dict.fromkeys(report.subgroups)],
    )


def _whole_file(session: Session, side: str) -> FileLinkRate:
    linked, unlinked = map(int, _count_records(session, side, "NULL")[["linked", "unlinked"]].sum())
    records = linked + unlinked
    return FileLinkRate(file=side, records=records, linked=linked, link_rate=linked / records)


def _variable(
    session: Session, name: str, in_pairs: Callable[[str], dict[str, pd.DataFrame]]
) -> VariableLinkRates:
    attribute = session.ingested.attributes[name]
    owner = next((side for side in FILES if side in attribute.fields), None)
    if attribute.in_records:
        files = {"left": attribute.fields[owner or "left"]}
        if not session.study.linkage.one_file:
            files = dict(attribute.fields)
        counts = {}
        for side, field in files.items():
            reading = attribute.readings.get(side) or attribute.readings[owner or "left"]
            value = reading.category(f"record.{quote(field)}")
            counts[side] = _count_records(session, side, value, owner)
    else:
        counts = {"pairs": in_pairs(owner or "left")[name]}
    return compare_linked(
        name,
        owner,
        counts,
        minimum_cell=session.study.report.minimum_cell,
        confirm=set if owner else partial(_nameable_on_both_sides, session, name),
    )


def _nameable_on_both_sides(session: Session, name: str, labels: "pd.Series[str]") -> set[str]:
    """A column of the pair itself is counted by left records, but may describe the right ones."""
    session.connection.register("labelled", pd.DataFrame({"value": labels.index, "label": labels}))
    pairs = (
        f"SELECT label, {names(IDENTITY)} FROM frame.placed_pairs "
        f"JOIN labelled ON value = {quote(f'domain:{name}')}"
    )
    return nameable(session, labels, pairs)


def _count_records(
    session: Session, side: str, value: str, owner: str | None = None
) -> pd.DataFrame:
    """A file's records by value. `links` counts the links whose `owner` record has that value."""
    dedupe, links = session.study.linkage.one_file, LINKS_SQL
    ends = [
        _END_OF_LINK.format(end=end[0], own=int(end == owner), links=links)
        for end in (FILES if dedupe else [side])
    ]
    if members := large_members_sql(session):
        ends.append(f"SELECT id, source, 0 AS links FROM ({members})")
    query = _BY_VALUE.format(
        value=value,
        records=records_sql(session, "left" if side == "left" else "right"),
        key=session.key("record.id", "record.source"),
        ends=" UNION ALL ".join(ends),
    )
    return session.table(query, {"missing": MISSING}).set_index("value")
