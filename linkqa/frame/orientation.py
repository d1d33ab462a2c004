"""A table of true pairs may name the right file's record first. Read so, every link looks false."""

from linkqa.core.errors import InputError
from linkqa.frame import cells
from linkqa.frame.session import Session
from linkqa.frame.sql import literals

_TURNED = """
    SELECT * REPLACE (
        if({turn}, id_r, id_l) AS id_l, if({turn}, id_l, id_r) AS id_r,
        if({turn}, source_r, source_l) AS source_l, if({turn}, source_l, source_r) AS source_r
    ) FROM ({pairs})
"""
_FOUND_EACH_WAY = """
    WITH listed AS (SELECT DISTINCT {loose} FROM ({pairs}) WHERE is_match),
        links AS (SELECT {loose} FROM ({links}))
    SELECT count(straight.a) FILTER (turned.a IS NULL), count(turned.a) FILTER (straight.a IS NULL)
    FROM links
    LEFT JOIN listed AS straight ON links.a = straight.a AND links.b = straight.b
    LEFT JOIN listed AS turned ON links.a = turned.b AND links.b = turned.a
"""
_BY_CHANCE = 5
"""Where both files number their records from 1, a few links are true pairs backwards by chance."""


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
    named_alike = bool(session.rows(f"{ours} LIMIT 1"))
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
        pairs = _TURNED.format(pairs=pairs, turn="source_l > source_r")
    elif only_right := rights - lefts:
        pairs = _TURNED.format(pairs=pairs, turn=f"source_l IN ({literals(sorted(only_right))})")
    if several or not _is_reversed(session, pairs, links, name):
        return pairs
    return _TURNED.format(pairs=pairs, turn="true")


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
