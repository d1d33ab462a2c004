"""Split the pairs into `frame.links` and `frame.non_links`, however the decision was given.

Links are few enough to keep. Non-links stay in their file, behind a view. On each side `row`
identifies a pair, and a link's `pair_row` and `link_row` say where it stands in the inputs.
"""

import numpy as np

from linkqa.core.pairs import Side
from linkqa.frame.engine.hashed_pairs import HashedPairs, hash_pairs
from linkqa.frame.engine.repeats import store_link_rows
from linkqa.frame.engine.sql import aliased, literal, quote
from linkqa.frame.inputs.clusters import imply_links, pairs_in_large_clusters
from linkqa.frame.inputs.pair_tables import optional_names
from linkqa.frame.inputs.session import Decision, Session, key_sql
from linkqa.frame.inputs.sources import first_sources

IMPLIED = "implied by cluster"
"""The pass of a link that is only implied by a cluster."""


def decide(session: Session) -> Decision:
    inputs, rows = session.study.inputs, session.ingested.rows
    unlisted = imply_links(session) if inputs.clusters else 0
    if inputs.links or inputs.clusters:
        _links_from_list(session)
    else:
        _store_links(session, f"frame.pairs_file AS pair WHERE {link_rule(session)}", ["pair"])
    listed, unscored, absent = session.rows(
        "SELECT count(*), count(*) - count(weight), count(*) - count(pair_row) FROM frame.links"
    )[0]
    hashed: dict[Side, HashedPairs] = {
        "link": hash_pairs(session, "frame.links", flag="scored_in_pairs")
    }
    non_links = None
    if role := non_link_role(session):
        hashed["non_link"] = session.hashed[role]
        non_links = rows[role] - _define_non_links(session, role, unlisted=bool(unlisted))
    absent = absent if inputs.pairs else 0
    return Decision(listed + unlisted, non_links, unscored, absent, unlisted, hashed)


def non_link_role(session: Session) -> str | None:
    """The input whose `row` a non-link has."""
    return next((role for role in ("pairs", "non_links") if role in session.ingested.views), None)


def link_rule(session: Session) -> str:
    """The condition for a link, where the decision is a threshold or a column of the pairs."""
    inputs = session.study.inputs
    if inputs.threshold is not None:
        return f"probability >= {probability_limit(session, inputs.threshold)}"
    for least in (inputs.weight_threshold, inputs.score_threshold):
        if least is not None:
            return f"weight >= {weight_limit(session, least)}"
    return "decision"


def weight_limit(session: Session, weight: float) -> str:
    """A weight from the study file, in the base of the weight column, as log2 odds.

    A limit for a score on its own scale stays as it is.
    """
    limit = literal(as_stored(session, "weight", weight))
    if session.study.columns.weight_base == "2" or session.ingested.has_own_scale:
        return limit
    return f"{limit} * {literal(float(np.log2(np.e)))}"


def probability_limit(session: Session, probability: float) -> str:
    return literal(as_stored(session, "probability", probability))


def as_stored(session: Session, score: str, limit: float) -> float:
    """In single precision 0.9 is 0.89999998, which must still reach a threshold of 0.9."""
    file = session.files.get("pairs") or session.files.get("non_links")
    column = file.column(optional_names(session.study.columns)[score]) if file else None
    return float(np.float32(limit)) if column and column.type == "FLOAT" else float(limit)


def _links_from_list(session: Session) -> None:
    if not session.study.inputs.pairs:
        _store_links(session, "frame.links_file AS link", ["link"])
        return
    joined = "frame.pairs_file AS pair RIGHT JOIN frame.links_file AS link USING (key_l, key_r)"
    if "links" in session.hashed:
        store_link_rows(session, session.hashed["links"], session.hashed["pairs"])
        joined = """frame.links_file AS link LEFT JOIN (
            FROM frame.pairs_file JOIN frame.link_rows ON pair_row = row
        ) AS pair ON link_row = link.row"""
    with session.joins_as_written():
        _store_links(session, joined, ["pair", "link"])
    session.connection.execute("DROP TABLE IF EXISTS frame.link_rows")


def _define_non_links(session: Session, role: str, *, unlisted: bool) -> int:
    """Define the non-links as the input's rows that are not links, and count those that are."""
    taken = "SELECT pair_row AS row FROM frame.links WHERE pair_row IS NOT NULL"
    if unlisted and session.study.inputs.pairs:
        taken += f" UNION ALL {pairs_in_large_clusters()}"
    session.define("linked_rows", taken)
    rest = session.without_rows(f"frame.{role}_file", "frame.linked_rows", "linked")
    session.define("non_links", rest)
    return session.count("SELECT sum(bit_count(bits)::INTEGER) FROM frame.linked")


def _store_links(session: Session, source: str, tables: list[str]) -> None:
    """Where two tables state a value, the pairs' counts, except for the pass."""
    ingested = session.ingested
    several = ingested.several_sources
    identity = ["id_l", "id_r", *(["source_l", "source_r"] if several else [])]
    values = ["probability", "weight", "match_key", *ingested.carried.columns()]
    columns = {f"{t}_row": f"{t}.row" if t in tables else "NULL::BIGINT" for t in ("pair", "link")}
    columns |= {name: f"{tables[-1]}.{name}" for name in identity}
    columns |= {name: _first_stated(name, tables) for name in values}
    columns["pass"] = _first_stated("pass" if ingested.has_pass else "match_key", tables[::-1])
    columns["scored_in_pairs"] = "pair.weight IS NOT NULL" if "pair" in tables else "false"
    columns["cluster_size"] = "NULL::INTEGER"
    if session.study.inputs.clusters:
        columns["cluster_size"] = "link.cluster_size"
        if "pair" in tables:
            columns["pass"] = (
                f"CASE WHEN pair.row IS NULL THEN {literal(IMPLIED)} ELSE {columns['pass']} END"
            )
    session.store("link_table", f"SELECT {aliased(columns)} FROM {source}")

    derived = {"row": "rowid"}
    for end, only in zip("lr", first_sources(session), strict=True):
        derived[f"key_{end}"] = key_sql(f"id_{end}", f"source_{end}", several=several)
        if not several:
            derived[f"source_{end}"] = literal(only)
    session.define("links", f"SELECT *, {aliased(derived)} FROM frame.link_table")


def _first_stated(name: str, tables: list[str]) -> str:
    stated = "nullif({}.{}, '')" if name == "match_key" else "{}.{}"
    return f"coalesce({', '.join(stated.format(table, quote(name)) for table in tables)})"
