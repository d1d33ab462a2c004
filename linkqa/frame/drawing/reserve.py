"""The first pairs of each stratum in draw order, with all that later rounds need of them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY, Side
from linkqa.frame.drawing.rivals import find_rivals
from linkqa.frame.engine.bridge import fetch_rows
from linkqa.frame.engine.fingerprints import sort_order
from linkqa.frame.engine.order import DEEPEST_LEVEL, draw_numbers
from linkqa.frame.engine.sql import aliased, literal, names, quote
from linkqa.frame.inputs.clusters import numbered_links
from linkqa.frame.inputs.decision import IMPLIED, non_link_role
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sides import sided_columns
from linkqa.frame.model import FIELDS, RESERVE, RIVALS
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors
from linkqa.frame.strata.domains import described, public_columns
from linkqa.frame.strata.placement import Placement, digests_of
from linkqa.frame.strata.rank_codes import level_of
from linkqa.frame.strata.stratify import Stratification
from linkqa.sampling.follow_ups import chance_of_being_kept

_BySide = Mapping[Side, pd.DataFrame]

_LOWEST_LEVELS = """
    SELECT stratum, min(level) FROM (
        SELECT stratum, level,
            sum(sum(size)) OVER (PARTITION BY stratum ORDER BY level DESC) - sum(size) AS above
        FROM frame.{side}_levels GROUP BY stratum, level
    ) WHERE above < {depth} GROUP BY stratum"""


def write_reserve(session: Session, stratified: Stratification, depth: int, out: Path) -> None:
    """Choose the pairs by their fingerprints, and then read the file once more for those alone."""
    drawn = {one.side: _draw(session, one, stratified, depth) for one in stratified.placements}
    rivals = _kept_rivals(session, stratified, drawn)
    _fetch(session, stratified, [drawn, rivals])
    selects = _joined(session, drawn, "drawn", ["position"])
    if session.decision.unlisted:
        selects += f" UNION ALL BY NAME {_unlisted(session, stratified, depth)}"
    session.define("reserve", f"FROM ({selects}) WHERE position < {depth}")
    columns = f"""stratum::INTEGER AS stratum, position, side, {public_columns(session)},
        margin::DOUBLE AS margin, rank_group"""
    session.save(
        f"SELECT 'p' || stratum || '-' || position AS unit, {columns} FROM frame.reserve "
        "ORDER BY stratum, position",
        out / RESERVE,
    )
    listed = "FROM frame.reserve"
    if rivals:
        # A rival has no place in the draw, so its unit is named by its digest.
        found = _joined(session, rivals, "rivals", ["follows", "rank", "draw", "digest"])
        session.save(
            f"SELECT 'f' || lower(hex(digest)) AS unit, {columns}, follows, rank, draw "
            f"FROM (SELECT *, -1::BIGINT AS position FROM ({found})) ORDER BY follows, rank",
            out / RIVALS,
        )
        listed += "".join(
            f" UNION ALL BY NAME FROM frame.{side}_listed ANTI JOIN {side}_drawn USING (row)"
            for side in rivals
        )
    if session.study.inputs.left is None:
        session.save(_clerk_fields(session, f"({listed})"), out / FIELDS)


def _draw(
    session: Session, placement: Placement, stratified: Stratification, depth: int
) -> pd.DataFrame:
    """Each stratum's first pairs, with `position` and `unit`. Only its top levels are sorted."""
    lowest = np.full(len(stratified.strata) + 1, DEEPEST_LEVEL + 1, np.int8)
    for stratum, level in session.rows(_LOWEST_LEVELS.format(side=placement.side, depth=depth)):
        lowest[stratum] = level
    rank_codes = placement.rank_codes.values
    pairs = placement.select(
        session, lambda part, strata: level_of(rank_codes[part]) >= lowest.take(strata)
    )
    pairs = pairs.take(sort_order(digests_of(pairs, stratified.seed, session.rotation)))
    pairs = pairs.assign(position=pairs.groupby("stratum").cumcount()).query(f"position < {depth}")
    stratum, position = (pairs[name].astype("str") for name in ("stratum", "position"))
    return pairs.assign(unit="p" + stratum + "-" + position)


def _kept_rivals(session: Session, stratified: Stratification, drawn: _BySide) -> _BySide:
    if not stratified.ruling_keys:
        return {}
    return {
        side: found[found["draw"] < chance_of_being_kept(found["rank"].to_numpy())]
        for side, found in find_rivals(session, stratified, drawn).items()
    }


def _fetch(session: Session, stratified: Stratification, chosen: list[_BySide]) -> None:
    """Keep each side's chosen pairs in `frame.<side>_listed`, and their rows in `fetched`."""
    hashed, columns = session.decision.hashed, ["row", "stratum", "rank_code"]
    wanted = {
        one.side: pd.concat(some[one.side][columns] for some in chosen if one.side in some)
        for one in stratified.placements
    }
    links = fetch_rows(session, hashed["link"], wanted["link"]["row"].to_numpy())
    session.connection.register("fetched_links", links)
    if role := non_link_role(session):
        rows = [links["pair_row"].drop_null().to_numpy()]
        rows += [wanted["non_link"]["row"].to_numpy()] if "non_link" in wanted else []
        with read_errors(session.files[role].source):
            pairs = fetch_rows(session, hashed["non_link"], np.concatenate(rows))
        session.connection.register("fetched", pairs)
    found = {
        "link": "fetched_links",
        "non_link": "(SELECT *, row AS pair_row, NULL::BIGINT AS link_row FROM fetched)",
    }
    for placement in stratified.placements:
        side = placement.side
        session.connection.register("wanted", wanted[side].drop_duplicates("row"))
        placed = placement.with_ranks(f"FROM {found[side]} JOIN wanted USING (row)")
        session.store(
            f"{side}_listed",
            f"SELECT row, pair_row, link_row, stratum, '{side}' AS side, margin, rank_group, "
            f"{public_columns(session)} FROM ({described(session, placed, side)})",
        )


def _joined(session: Session, chosen: _BySide, name: str, columns: list[str]) -> str:
    """A query for some listed pairs, with more `columns`. Each side's go in `<side>_<name>`."""
    for side, pairs in chosen.items():
        session.connection.register(f"{side}_{name}", pairs[["row", *columns]])
    return " UNION ALL BY NAME ".join(
        f"FROM frame.{side}_listed JOIN {side}_{name} USING (row)" for side in chosen
    )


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
        joins["pair"] = "LEFT JOIN fetched AS pair ON pair.row = reserve.pair_row"
    if session.study.inputs.links and sided_columns(session.study.columns, session.files["links"]):
        joins["link"] = "LEFT JOIN frame.links_file AS link ON link.row = reserve.link_row"
    columns = {name: f"reserve.{name}" for name in IDENTITY}
    for field in session.ingested.clerk_fields:
        for side in ("left", "right"):
            stated = [f"{table}.{quote(f'{side}:{field}')}" for table in joins]
            columns[f"field:{field}_{side[0]}"] = f"coalesce({', '.join([*stated, cells.NO_TEXT])})"
    return (
        f"SELECT {aliased(columns)} FROM {listed} AS reserve {' '.join(joins.values())} "
        f"ORDER BY reserve.position IS NULL, reserve.stratum, reserve.position, {names(IDENTITY)}"
    )
