"""Split the pairs into `frame.links` and `frame.non_links`, however the decision was given.

Links are few enough to copy, with their scores. Non-links stay in their file, behind a view. On
each side `row` identifies a pair, and a link's `pair_row` and `link_row` say where it stands in the
inputs.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from linkqa.core.pairs import Side
from linkqa.frame.engine.bridge import rows_among
from linkqa.frame.engine.database import without_rows
from linkqa.frame.engine.disk_columns import DiskColumn, discard, new_folder, written_whole
from linkqa.frame.engine.hashed_pairs import HashedPairs, hash_pairs
from linkqa.frame.engine.matching import link_lookup, pairs_of_links
from linkqa.frame.engine.parts import PART, Scan, scan_of
from linkqa.frame.engine.shuffle import Lookup
from linkqa.frame.engine.sql import aliased, literal, names, quote
from linkqa.frame.inputs.clusters import imply_links, pairs_in_large_clusters
from linkqa.frame.inputs.pair_tables import optional_names
from linkqa.frame.inputs.session import Decision, Session, key_sql
from linkqa.frame.inputs.sources import first_sources
from linkqa.frame.reading.files import read_errors

IMPLIED = "implied by cluster"
"""The pass of a link that is only implied by a cluster."""


def decide(session: Session) -> Decision:
    inputs, rows = session.study.inputs, session.ingested.rows
    unlisted = imply_links(session) if inputs.clusters else 0
    with read_errors(inputs.links or inputs.clusters or session.files["pairs"].source):
        if inputs.links or inputs.clusters:
            links = _links_from_list(session)
        else:
            by_rule = f"{PART} AS pair WHERE {link_rule(session)}"
            links = _copy_links(session, session.scans["pairs"], by_rule, ["pair"])
    session.define("links", links.query)
    listed, unscored, absent = session.rows(
        "SELECT count(*), count(*) - count(weight), count(*) - count(pair_row) FROM frame.links"
    )[0]
    hashed: dict[Side, HashedPairs] = {
        "link": hash_pairs(session.workers, links, flag="scored_in_pairs")
    }
    non_links, linked = None, DiskColumn(session.scratch)
    if role := non_link_role(session):
        hashed["non_link"] = session.hashed[role]
        non_links = rows[role] - _define_non_links(session, role, unlisted=bool(unlisted))
        linked = rows_among(session, hashed["non_link"], "FROM frame.linked_rows")
    absent = absent if inputs.pairs else 0
    return Decision(listed + unlisted, non_links, unscored, absent, unlisted, hashed, linked)


def listed_links(session: Session, links: HashedPairs) -> Lookup:
    """The lookup of the listed links, which is made once."""
    if session.listed_links is None:
        session.listed_links = link_lookup(session.workers, links)
    return session.listed_links


def forget_listed_links(session: Session) -> None:
    if session.listed_links is not None:
        session.listed_links.delete()
        session.listed_links = None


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


def _links_from_list(session: Session) -> Scan:
    """Each listed link, with what the pairs state of it."""
    listed, links = session.scans.get("links"), session.hashed.pop("links", None)
    folder = new_folder(session.scratch)
    if listed is None:
        session.save("SELECT * RENAME (row AS member_row) FROM frame.links_file", folder / "links")
        listed = scan_of(session, [folder / "links"])
    if session.study.inputs.pairs:
        links = links or hash_pairs(session.workers, listed)
        columns = names(["row", "pass", *_values(session)])
        lookup, pairs = listed_links(session, links), session.hashed["pairs"]
        with read_errors(session.files["pairs"].source):
            found = pairs_of_links(session.workers, links, lookup, pairs, columns, folder)
        forget_listed_links(session)
        both = f"""{PART} AS link POSITIONAL JOIN pair
            WHERE if(link.row = pair.link_row, true, error('The links are out of order.'))"""
        copied = _copy_links(session, listed, both, ["pair", "link"], {"pair": found})
    else:
        copied = _copy_links(session, listed, f"{PART} AS link", ["link"])
    if links:
        links.delete()
    discard(folder)
    return copied


def _define_non_links(session: Session, role: str, *, unlisted: bool) -> int:
    """Define the non-links as the input's rows that are not links, and count those that are."""
    taken = "SELECT pair_row AS row FROM frame.links WHERE pair_row IS NOT NULL"
    if unlisted and session.study.inputs.pairs:
        taken += f" UNION ALL {pairs_in_large_clusters()}"
    session.define("linked_rows", taken)
    linked = session.store_bitmap("linked", "frame.linked_rows")
    session.define("non_links", without_rows(f"frame.{role}_file", "linked"))
    return linked


def _copy_links(
    session: Session,
    scan: Scan,
    source: str,
    tables: list[str],
    beside: Mapping[str, Callable[[int], pa.Table]] | None = None,
) -> Scan:
    """Have the workers write the links, from a `source` of PART and any tables `beside` it."""
    select, folder = (
        f"SELECT {_link_columns(session, tables)} FROM {source}",
        new_folder(session.scratch),
    )

    def copy(part: int) -> Path:
        joined = {name: of_part(part) for name, of_part in (beside or {}).items()}
        with written_whole(folder / str(part)) as path:
            scan.save(part, select, path, joined)
        return folder / str(part)

    several, derived = session.ingested.several_sources, {}
    for end, only in zip("lr", first_sources(session), strict=True):
        derived[f"key_{end}"] = key_sql(f"id_{end}", f"source_{end}", several=several)
        if not several:
            derived[f"source_{end}"] = literal(only)
    return scan_of(session, session.workers.map(copy, scan.parts), aliased(derived))


def _values(session: Session) -> list[str]:
    return ["probability", "weight", "match_key", *session.ingested.carried.columns()]


def _link_columns(session: Session, tables: list[str]) -> str:
    """Where two tables state a value, the pairs' counts, except for the pass."""
    ingested = session.ingested
    identity = ["id_l", "id_r", *(["source_l", "source_r"] if ingested.several_sources else [])]
    columns = {f"{t}_row": f"{t}.row" if t in tables else "NULL::BIGINT" for t in ("pair", "link")}
    columns |= {name: f"{tables[-1]}.{name}" for name in identity}
    columns |= {name: _first_stated(name, tables) for name in _values(session)}
    columns["pass"] = _first_stated("pass" if ingested.has_pass else "match_key", tables[::-1])
    columns["scored_in_pairs"] = "pair.weight IS NOT NULL" if "pair" in tables else "false"
    columns["cluster_size"] = "NULL::INTEGER"
    if session.study.inputs.clusters:
        columns |= {"cluster_size": "link.cluster_size", "link_row": "link.member_row"}
        if "pair" in tables:
            columns["pass"] = (
                f"CASE WHEN pair.row IS NULL THEN {literal(IMPLIED)} ELSE {columns['pass']} END"
            )
    return aliased(columns)


def _first_stated(name: str, tables: list[str]) -> str:
    stated = "nullif({}.{}, '')" if name == "match_key" else "{}.{}"
    return f"coalesce({', '.join(stated.format(table, quote(name)) for table in tables)})"
