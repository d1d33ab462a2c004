"""Lists of pairs that have their two sides the other way round from the linker's pairs.

Read as it stands, each link of such a list would count twice: as a link with no score, and as a
missed match. With such a table of true pairs, every link would look false. Sources show the order
where both files state them, and otherwise the ids do.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from linkqa.core.errors import InputError
from linkqa.frame.engine.hashed_pairs import KEYS
from linkqa.frame.engine.matching import find_links
from linkqa.frame.engine.sql import literal, literals
from linkqa.frame.inputs.decision import listed_links
from linkqa.frame.inputs.pair_tables import exchanged
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import PAIR_ROLES, first_role, first_sources, source_columns
from linkqa.frame.intake.joins import (
    EXCHANGE,
    HEAD_ROWS,
    UNLESS_RIGHT,
    best_pairs,
    fits_better_exchanged,
    may_doubt_ids,
)
from linkqa.frame.likeness import SAMPLE_SIZE, clear_majority
from linkqa.frame.reading import cells
from linkqa.frame.reading.input_file import name_rows
from linkqa.tables.contracts import FIRST_ROWS

_FEWEST_FOUND = 20


_FOUND_EACH_WAY = """
    WITH listed AS MATERIALIZED (SELECT {loose} FROM ({pairs}) WHERE is_match),
        links AS MATERIALIZED (SELECT {loose} FROM ({links})),
        straight AS (FROM links SEMI JOIN listed USING (a, b)),
        turned AS (FROM links SEMI JOIN listed ON links.a = listed.b AND links.b = listed.a)
    SELECT (SELECT count(*) FROM straight ANTI JOIN turned USING (a, b)),
        (SELECT count(*) FROM turned ANTI JOIN straight USING (a, b))
"""
_BY_CHANCE = 5
"""Where both files number their records from 1, a few links are true pairs backwards by chance."""


def second_role(session: Session) -> str | None:
    """The file of pairs that must follow the order of the first, in a linkage of two files."""
    roles = [role for role in PAIR_ROLES if role in session.study.inputs.files()]
    return roles[1] if len(roles) > 1 and not session.study.linkage.one_file else None


def in_order_of_sources(
    session: Session, stated: Mapping[str, str], sided: Sequence[str]
) -> dict[str, str]:
    """The queries for the files of pairs, with each row's sources in the order of the first file's.

    Args:
        session: The open inputs.
        stated: A query for each file of pairs as it stands, by its role.
        sided: The fields that those queries hold for both records.
    """
    role, (left, right) = second_role(session), first_sources(session)
    started = session.first_frame
    if not (role and left) or (started and not started.findings.reversed_by_source):
        return dict(stated)
    usual = f"source_l = {literal(left)} AND source_r = {literal(right)}"
    others = f"SELECT source_l, source_r, count(*) FROM ({stated[role]}) WHERE NOT ({usual})"
    if not (found := session.rows(f"{others} GROUP BY ALL")):
        return dict(stated)
    first = f"SELECT DISTINCT source_l, source_r FROM ({stated[first_role(session)]})"
    orders = {order for order in session.rows(first) if None not in order}
    backward = {(a, b): rows for a, b, rows in found if (a, b) not in orders and (b, a) in orders}
    if not backward:
        return dict(stated)
    session.adjusted["reversed_by_source"] = sum(backward.values())
    where = " OR ".join(
        f"(pair.source_l = {literal(a)} AND pair.source_r = {literal(b)})" for a, b in backward
    )
    return {**stated, role: exchanged(stated[role], where, sided)}


def check_record_sources(session: Session, views: Mapping[str, str]) -> None:
    """Raise InputError if each record file states only the source of the pairs' other side."""
    left, right = first_sources(session)
    if left == right or "right" not in views:
        return
    crossed = [
        not session.exists(f"FROM {views[role]} WHERE source <> {literal(other)}")
        for role, other in (("left", right), ("right", left))
        if source_columns(session, session.files[role], of_pairs=False)
    ]
    if crossed and all(crossed):
        raise InputError(
            f"{session.files[first_role(session)].source.name}: the source of its left records is "
            f"the one that inputs.right holds.\nIn the study file, {EXCHANGE}."
        )


def in_order_of_ids(session: Session, role: str) -> str | None:
    """A query for the file in `second_role` with its sides exchanged, if its ids call for that.

    Raises InputError if only some of its rows do.
    """
    ingested = session.ingested
    if session.first_frame:
        backward = bool(session.first_frame.findings.reversed_by_id)
    elif not may_doubt_ids(session) or _sources_show_order(session, role):
        backward = False
    else:
        backward = _links_reversed(session) if role == "links" else _non_links_reversed(session)
    if not backward:
        return None
    session.adjusted["reversed_by_id"] = ingested.rows[role]
    return exchanged(ingested.stated[role], "true", ingested.sided)


def _sources_show_order(session: Session, role: str) -> bool:
    left, right = first_sources(session)
    return left != right and bool(source_columns(session, session.files[role], of_pairs=True))


def _links_reversed(session: Session) -> bool:
    """Look for the pairs among the links in both orders. The higher scores have the say.

    Where every two records are a pair, each link is found in both orders, but scores well in one.
    """
    found = _find_links(session, below_row=HEAD_ROWS)
    if found < _FEWEST_FOUND and session.ingested.rows["pairs"] > found:
        found = _find_links(session)
    votes = "SELECT count(*) FILTER (backward), count(*) FILTER (NOT backward) FROM ({})"
    backward, forward = session.rows(votes.format("FROM frame.found_links"))[0]
    best = session.rows(
        votes.format(
            "FROM frame.found_links ORDER BY weight DESC NULLS LAST, hash(row, backward) "
            f"LIMIT {min(SAMPLE_SIZE, found // 2)}"
        )
    )[0]
    reverse = backward > 0 and (
        not forward or clear_majority(backward, forward) or clear_majority(*best)
    )
    reverse = reverse and _more_than_chance(session)
    if forward and (forward if reverse else backward) >= max(3, found / 100):
        _check_one_order(session, reverse=reverse)
    return bool(reverse)


def _more_than_chance(session: Session) -> bool:
    """Where two files share their ids, a reversed link may be an unrelated pair, scored low."""
    _find_links(session)
    found, middle = session.rows(
        "SELECT count(*), median(weight) FROM frame.found_links WHERE backward"
    )[0]
    if middle is None:
        return bool(found >= session.ingested.rows["links"] / 2)
    # The better half of real links are a good part of all the pairs that score as well.
    higher, level = session.rows(
        "SELECT count(*) FILTER (weight > $1), count(*) FILTER (weight = $1) FROM frame.pairs_file",
        [middle],
    )[0]
    return bool(higher + level / 2 <= 4 * found)


def _find_links(session: Session, below_row: int = 2**62) -> int:
    """Keep and count the links that are among the pairs, in a row for each order that is."""
    pairs, links = session.hashed["pairs"], listed_links(session, session.hashed["links"])

    def find(part: int) -> Iterator[pa.Table]:
        left, right = (pairs[key][part] for key in KEYS)
        kept = np.flatnonzero((pairs.rows(part) < below_row) & (left != right))
        for backward, ends in ((False, (left, right)), (True, (right, left))):
            found, rows = find_links(links, *(keys.take(kept) for keys in ends))
            weight = pa.array(pairs["weight"][part].take(kept.take(found)), from_pandas=True)
            yield pa.table(
                {"row": rows, "backward": np.full(len(rows), backward), "weight": weight}
            )

    parts = [part for part in pairs.parts if pairs.scan.table.bounds[part] < below_row]
    found = session.workers.map(lambda part: pa.concat_tables(find(part)), parts)
    session.connection.register("found_links", pa.concat_tables(found))
    stored = session.store("found_links", "FROM temp.found_links")
    session.connection.unregister("found_links")
    return stored


def _check_one_order(session: Session, *, reverse: bool) -> None:
    """Refuse links that are among the pairs only in the other order, beyond what chance gives."""
    _find_links(session)
    session.define(
        "link_orders",
        f"SELECT row, bool_or(backward = {reverse}) AS usual, "
        f"bool_or(backward <> {reverse}) AS odd FROM frame.found_links GROUP BY row",
    )
    usual, both, odd = session.rows(
        "SELECT count(*) FILTER (usual), count(*) FILTER (usual AND odd), "
        "count(*) FILTER (NOT usual) FROM frame.link_orders"
    )[0]
    absent = session.count("SELECT count(*) FROM frame.links_file WHERE key_l <> key_r") - usual
    by_chance = absent * (both + 1) / (usual + 2)
    if odd < 3 or odd < 4 * by_chance or odd < absent / 10:
        return
    file = session.files["links"]
    first = f"SELECT row FROM frame.link_orders WHERE NOT usual ORDER BY row LIMIT {FIRST_ROWS}"
    rows = ", ".join(name_rows(file, [row for (row,) in session.rows(first)]))
    raise InputError(
        f"{file.source.name}: {odd:,} rows have their left and right ids the other way round from "
        f"the rest (first: {rows}).\nPut each link's ids in the order that "
        f"{session.files['pairs'].source.name} has. {UNLESS_RIGHT}"
    )


def _non_links_reversed(session: Session) -> bool:
    """Non-links share no pair with the links, so the records or the links' ids must tell."""
    views = session.ingested.views
    past_head = session.scans["non_links"].table.row_at(HEAD_ROWS)
    head = f"(FROM frame.non_links_file WHERE row < {past_head})"
    known = {end: f"SELECT key_{end} FROM frame.links_file" for end in "lr"}
    if "left" in views:
        known = {"l": f"SELECT id FROM {views['left']}", "r": f"SELECT id FROM {views['right']}"}
    elif session.exists(f"({known['l']}) INTERSECT ({known['r']})"):
        return False  # Both files use the same ids, which then say nothing of their side.
    both = "AND" if "left" in views else "OR"
    forward, backward = (
        session.count(
            f"SELECT count(*) FROM {head} WHERE key_l IN ({known[a]}) {both} key_r IN ({known[b]})"
        )
        for a, b in ("lr", "rl")
    )
    if "left" not in views:
        return not forward and clear_majority(backward, forward)
    if session.exists(f"FROM frame.links_file WHERE key_l NOT IN ({known['l']})"):
        return False  # The record files themselves are in doubt.
    if forward != backward:
        return backward == session.count(f"SELECT count(*) FROM {head}")
    return fits_better_exchanged(session, best_pairs(session, head), "non_links")


def left_first(session: Session, pairs: str, links: str, name: str, *, several: bool) -> str:
    """Turn labelled pairs of two files so that each has its left record first.

    Their sources say which record that is, if they are the linkage's. Otherwise the links do.

    Args:
        session: The session in which the queries run.
        pairs: A query for the pairs' identity and `is_match`. A source may be "".
        links: A query for the identity of the linkage's links, or of a sample of them.
        name: The name of the pairs' file, for an error.
        several: Whether it takes a source as well as an id to identify a record.

    Returns:
        A query with the same columns as `pairs`. Unless there are `several` sources, its ids alone
        identify the records, and any pairs from other sources than the linkage's are left out.

    Raises:
        InputError: The pairs cannot be placed, and would make true links look false.
    """
    sources = session.rows(f"SELECT DISTINCT source_l, source_r FROM ({links})")
    if not sources:
        return pairs
    lefts, rights = ({pair[end] for pair in sources} for end in (0, 1))
    known = literals(sorted(lefts | rights))
    ours = f"FROM ({pairs}) WHERE source_l IN ({known}) AND source_r IN ({known})"
    named_alike = session.exists(ours)
    if several and not named_alike:
        raise InputError(
            f"{name} has no pair from the sources that the links have. Name each record's "
            "source as the linker's output does."
        )
    pairs = ours if named_alike and not several else pairs
    if session.study.linkage.one_file:
        return pairs
    if not named_alike:
        # Sources under other names still say which rows stand the same way round.
        pairs = exchanged(pairs, "source_l > source_r")
    elif only_right := rights - lefts:
        pairs = exchanged(pairs, f"source_l IN ({literals(sorted(only_right))})")
    if several or not _is_reversed(session, pairs, links, name):
        return pairs
    return exchanged(pairs, "true")


def _is_reversed(session: Session, pairs: str, links: str, name: str) -> bool:
    loose = f"{cells.loose('id_l')} AS a, {cells.loose('id_r')} AS b"
    counts = _FOUND_EACH_WAY.format(pairs=pairs, links=links, loose=loose)
    straight, turned = session.rows(counts)[0]
    fewer, more = sorted([straight, turned])
    if fewer >= max(_BY_CHANCE, more / 20) or straight < turned <= 3 * straight:
        raise InputError(
            f"{name} lists some pairs with the left record first and some with the right first: "
            f"it has {straight:,} of the links one way round and {turned:,} the other.\nPut the "
            "left file's id first in every row, or add source_dataset_l and source_dataset_r."
        )
    return bool(turned > straight)
