"""The first pairs of each stratum in draw order, with all that later rounds need of them."""

from pathlib import Path

from linkqa.core.pairs import IDENTITY
from linkqa.frame.drawing.rivals import keys_sql, store_rivals
from linkqa.frame.engine.order import digest_sql, draw_numbers, order_sql
from linkqa.frame.engine.sql import aliased, literal, names, quote
from linkqa.frame.inputs.clusters import numbered_links
from linkqa.frame.inputs.decision import IMPLIED, non_link_role
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import FIELDS, RESERVE, RIVALS
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors
from linkqa.frame.strata.classify import Classification
from linkqa.frame.strata.domains import described, public_columns
from linkqa.frame.strata.stratify import Stratification, with_strata
from linkqa.sampling.follow_ups import RIVALS_KEPT

_WITH_RIVALS = f"""
    FROM (FROM frame.reserve UNION ALL BY NAME FROM frame.kept_rivals)
    QUALIFY 1 = row_number() OVER (PARTITION BY {names(IDENTITY)} ORDER BY position DESC)"""


def write_reserve(session: Session, stratified: Stratification, depth: int, out: Path) -> None:
    """Needs `frame.<side>_counts`. It reads the pairs once more, for the drawn rows alone."""
    classifications = stratified.classifications
    for classified in classifications:
        _shortlist(session, classified, depth)
    _fetch(session, stratified)
    selects = [_listed(session, stratified, classified) for classified in classifications]
    if session.decision.unlisted:
        selects.append(_unlisted(session, stratified, depth))
    session.store(
        "reserve",
        f"""SELECT *, 'p' || stratum || '-' || position AS unit
        FROM ({" UNION ALL BY NAME ".join(selects)}) WHERE position < {depth}""",
    )
    columns = f"""unit, stratum::INTEGER AS stratum, position, side, {public_columns(session)},
        margin::DOUBLE AS margin, rank_group"""
    session.save(f"SELECT {columns} FROM frame.reserve ORDER BY stratum, position", out / RESERVE)
    listed = "frame.reserve"
    if stratified.ruling_keys:
        _keep_rivals(session, stratified)
        rivals = f"SELECT {columns}, follows, rank, draw FROM frame.kept_rivals"
        session.save(f"{rivals} ORDER BY follows, rank", out / RIVALS)
        listed = f"({_WITH_RIVALS})"
    if session.study.inputs.left is None:
        session.save(_clerk_fields(session, listed), out / FIELDS)


def _keep_rivals(session: Session, stratified: Stratification) -> None:
    """A rival has no place in the draw, so its unit is named by its digest."""
    store_rivals(session, stratified, f"SELECT unit, {keys_sql(session)} FROM frame.reserve")
    session.store(
        "kept_rivals",
        f"""SELECT *, 'f' || lower(hex({digest_sql(session, stratified.seed)})) AS unit,
            -1::BIGINT AS position
        FROM frame.rivals WHERE draw * rank < {RIVALS_KEPT}""",
    )
    if session.study.inputs.left is None:
        rows = "SELECT pair_row FROM frame.kept_rivals UNION FROM frame.wanted_rows"
        pairs = f"frame.{non_link_role(session)}_file"
        session.store("fetched", f"FROM {pairs} WHERE row IN ({rows})")


def _shortlist(session: Session, classified: Classification, depth: int) -> None:
    """Keep each stratum's highest levels, as many as it takes to hold `depth` pairs."""
    lowest = f"""
        SELECT stratum, min(level) AS lowest FROM (
            SELECT stratum, level,
                sum(sum(size)) OVER (PARTITION BY stratum ORDER BY level DESC) - sum(size) AS above
            FROM frame.{classified.side}_counts GROUP BY stratum, level
        ) WHERE above < {depth} GROUP BY stratum"""
    shortlist = f"""
        SELECT {"rank_code" if classified.tally else "row"}, stratum,
            {classified.margin_sql()} AS margin, {classified.rank_group_sql()} AS rank_group
        FROM ({with_strata(classified)}) JOIN ({lowest}) USING (stratum) WHERE level >= lowest"""
    if classified.tally:
        session.store("wanted", f"SELECT DISTINCT * FROM ({shortlist})")
        rows = classified.tally.rows_sql(session, "SELECT rank_code FROM frame.wanted")
        joined = f"({rows}) JOIN frame.wanted USING (rank_code)"
        shortlist = f"SELECT * EXCLUDE (rank_code) FROM {joined}"
    session.store(f"{classified.side}_shortlist", shortlist)


def _fetch(session: Session, stratified: Stratification) -> None:
    if (role := non_link_role(session)) is None:
        return
    rows = "SELECT pair_row AS row FROM frame.links SEMI JOIN frame.link_shortlist USING (row)"
    if len(stratified.classifications) > 1:
        rows += " UNION ALL SELECT row FROM frame.non_link_shortlist"
    session.store("wanted_rows", rows)
    with read_errors(session.files[role].source):
        session.store("fetched", f"FROM frame.{role}_file SEMI JOIN frame.wanted_rows USING (row)")


def _listed(session: Session, stratified: Stratification, classified: Classification) -> str:
    side = classified.side
    table = "frame.links" if side == "link" else "frame.fetched"
    # Stored first, so that the digests are worked out for full batches of rows.
    session.store(f"{side}_shortlisted", f"FROM {table} JOIN frame.{side}_shortlist USING (row)")
    pairs = described(session, f"FROM frame.{side}_shortlisted", side)
    order = order_sql(session, stratified.seed)
    rows = "pair_row, link_row" if side == "link" else "row AS pair_row"
    return f"""SELECT stratum,
        row_number() OVER (PARTITION BY stratum ORDER BY {order}) - 1 AS position,
        '{side}' AS side, {public_columns(session)}, margin, rank_group, {rows} FROM ({pairs})"""


def _unlisted(session: Session, stratified: Stratification, depth: int) -> str:
    # Twins share one sequence, and each holds very nearly half of the links.
    size = 3 * depth + 300 if session.study.design.twins else depth
    numbers = draw_numbers(stratified.seed, session.decision.unlisted, size)
    links = (
        f"SELECT * REPLACE ({literal(IMPLIED)} AS pass) FROM ({numbered_links(session, numbers)})"
    )
    return f"""SELECT {stratified.first_unlisted} + half AS stratum,
        row_number() OVER (PARTITION BY half ORDER BY turn) - 1 AS position, 'link' AS side,
        {public_columns(session)}, '' AS rank_group FROM ({described(session, links, "link")})"""


def _clerk_fields(session: Session, listed: str) -> str:
    joins = {}
    if non_link_role(session):
        joins["pair"] = "LEFT JOIN frame.fetched AS pair ON pair.row = reserve.pair_row"
    if session.study.inputs.links:
        joins["link"] = "LEFT JOIN frame.links_file AS link ON link.row = reserve.link_row"
    columns = {name: f"reserve.{name}" for name in IDENTITY}
    for field in session.ingested.clerk_fields:
        for side in ("left", "right"):
            stated = [f"{table}.{quote(f'{side}:{field}')}" for table in joins]
            columns[f"field:{field}_{side[0]}"] = f"coalesce({', '.join([*stated, cells.NO_TEXT])})"
    return (
        f"SELECT {aliased(columns)} FROM {listed} AS reserve {' '.join(joins.values())} "
        f"ORDER BY reserve.position < 0, reserve.stratum, reserve.position, {names(IDENTITY)}"
    )
