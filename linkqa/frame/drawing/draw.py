"""Draw the reserve, and write all that a release needs so that it never reads the pairs again."""

from pathlib import Path

from linkqa.core.pairs import IDENTITY, MISSING
from linkqa.frame.drawing.field_sample import judge_fields
from linkqa.frame.drawing.findings import find_cut, list_implausible_links
from linkqa.frame.drawing.reserve import write_reserve
from linkqa.frame.engine.sql import aliased, literal, names, quote
from linkqa.frame.inputs.clusters import large_members_sql, members_as_links
from linkqa.frame.inputs.decision import IMPLIED
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import FILES, first_role, first_sources
from linkqa.frame.model import DOMAINS, LARGE_CLUSTERS, LINKS, Frame
from linkqa.frame.strata.domains import described, domain_variables
from linkqa.frame.strata.stratify import Stratification
from linkqa.results.inputs import CheckedInputs, Validation
from linkqa.tables.header import is_by_position


def draw(
    session: Session, stratified: Stratification, checked: CheckedInputs, depth: int, out: Path
) -> Frame:
    """Write the frame's files in `out`, with the first `depth` pairs of each stratum in reserve."""
    out.mkdir(parents=True, exist_ok=True)
    write_reserve(session, stratified, depth, out)
    session.save(_domain_sizes(session, stratified), out / DOMAINS)
    session.save(_every_link(session, stratified), out / LINKS)
    if members := large_members_sql(session):
        session.save(members, out / LARGE_CLUSTERS)
    rows = session.ingested.rows
    return Frame(
        strata=stratified.strata,
        links=session.decision.links,
        non_links=session.decision.non_links,
        cut_off=session.cut_off,
        depth=depth,
        draw_version=session.draw_version,
        id_names=_id_names(session),
        records={role: rows[role] for role in FILES if role in rows},
        validation=Validation(tables=checked.tables, rules=checked.rules, counts=checked.counts),
        findings=list_implausible_links(session, stratified, out, checked.findings).model_copy(
            update={"second_opinion": stratified.has_second_opinion or None}
        ),
        score_edges=list(session.score_bins.edges) if session.own_scale else None,
        pairs_cut=find_cut(session),
        doubts_one_partner=session.first_frame is None or session.first_frame.doubts_one_partner,
        clerk_fields=judge_fields(session, out),
        relabelled={role: label.name for role, label in session.ingested.labels.items()},
        known=session.known,
        several_sources=session.ingested.several_sources,
        rotation=session.rotation,
        folder=out,
    )


def _domain_sizes(session: Session, stratified: Stratification) -> str:
    def sizes(variable: str, category: str, rows: str) -> str:
        return (
            f"SELECT {literal(variable)} AS variable, "
            f"coalesce({category}::VARCHAR, {literal(MISSING)}) AS category, "
            f"stratum::INTEGER AS stratum, sum(size)::BIGINT AS size FROM {rows} GROUP BY ALL"
        )

    selects = [sizes("pass", "pass", "frame.link_counts")]
    for placement in stratified.placements:
        categories = {"match_key": "match_key", "score": session.score_bins.label_sql("score_bin")}
        categories |= {name: quote(f"domain:{name}") for name in session.study.report.subgroups}
        counts = f"frame.{placement.side}_counts"
        selects += [sizes(name, category, counts) for name, category in categories.items()]
    if session.decision.unlisted:
        members = (
            f"SELECT * REPLACE ({literal(IMPLIED)} AS pass), "
            f"{stratified.first_unlisted} + half AS stratum "
            f"FROM ({members_as_links(session)})"
        )
        unlisted = f"({described(session, members, 'link')})"
        selects += [
            sizes(name, quote(f"domain:{name}"), unlisted) for name in domain_variables(session)
        ]
    return f"FROM ({' UNION ALL '.join(selects)}) ORDER BY ALL"


def _every_link(session: Session, stratified: Stratification) -> str:
    """In no order. Of the links that large clusters imply, only those in the reserve are listed."""
    columns = {name: name for name in (*IDENTITY, "stratum", "pass")}
    if not session.ingested.several_sources:
        columns["source_l"], columns["source_r"] = map(literal, first_sources(session))
    placed = stratified.placements[0].with_strata("FROM frame.links")
    links = f"SELECT {aliased(columns)} FROM ({placed})"
    if session.decision.unlisted:
        links += (
            f" UNION ALL SELECT {names(IDENTITY)}, stratum::INTEGER, pass FROM frame.reserve "
            f"WHERE side = 'link' AND stratum >= {stratified.first_unlisted}"
        )
    return links


def _id_names(session: Session) -> tuple[str, str]:
    columns, file = session.study.columns, session.files[first_role(session)]
    if is_by_position(columns.id_l) or is_by_position(columns.id_r):
        return "id_l", "id_r"
    return file.find(columns.id_l) or columns.id_l, file.find(columns.id_r) or columns.id_r
