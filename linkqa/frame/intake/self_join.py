"""A file that was matched with itself, as fastLink and SQL joins do to find duplicates.

Such output pairs each record with itself, and lists every other pair in both orders. Counted as
links, those rows flatter precision. So a dedupe sets them aside, and a study that takes the one
file for two is refused.
"""

from collections.abc import Mapping
from dataclasses import replace

from linkqa.core.errors import InputError
from linkqa.frame.engine.bridge import rows_among
from linkqa.frame.engine.sql import names, quote
from linkqa.frame.inputs.decision import link_rule
from linkqa.frame.inputs.records import record_fields
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import first_role, first_sources
from linkqa.frame.intake.joins import UNLESS_RIGHT, Join, best_pairs, joined_records, may_doubt_ids
from linkqa.frame.likeness import SAMPLE_SIZE
from linkqa.tables.header import fold

_FEWEST_MIRRORS = 3
_NEARLY_ALL = 0.9


def set_aside(session: Session, role: str, broken: Mapping[str, str | None]) -> int:
    """Find the self-pairs and mirrored pairs in a dedupe's file of pairs, and count them.

    Of a pair in both orders the row that is kept is a link, if either is, and then the one with the
    higher score. Rows that are repeated in the same order stay, to be refused as repeats.

    Args:
        session: Its table `frame.suspects` holds the rows that may share their pair with another.
        role: The input.
        broken: A query for the rows that break each rule. A faulty mirror is the row kept, so
            that its fault is reported.

    Returns:
        How many rows are set aside. The input's scan then passes over them.
    """
    if role != "non_links" and not any(broken.values()):
        return 0
    view = session.ingested.views[role]
    listed = session.study.inputs.links or session.study.inputs.clusters
    linked = "true" if listed else link_rule(session)
    faults = [rows for rule, rows in broken.items() if rows and rule != "repeated_pair"]
    faulty = f"row IN ({' UNION ALL '.join(faults) or 'SELECT -1'})"
    mirrors = f"""SELECT row, 'mirrored_pairs' AS kind,
            min(linked) OVER pair <> max(linked) OVER pair AS disagrees
        FROM (
            SELECT *, {linked} AS linked, {faulty} AS faulty
            FROM {view} SEMI JOIN frame.suspects USING (row)
        )
        WHERE key_l <> key_r WINDOW pair AS (PARTITION BY key_l, key_r)
        QUALIFY count(*) OVER pair = 2 AND count_if(reordered) OVER pair = 1 AND row_number() OVER (
            PARTITION BY key_l, key_r
            ORDER BY faulty DESC, linked DESC, weight DESC NULLS LAST, row
        ) = 2"""
    selects = [mirrors]
    if broken["self_pair"] and _self_pairs_are_one_record(session, role):
        selects.append(f"SELECT row, 'self_pairs', false FROM {view} WHERE key_l = key_r")
    total = session.store("set_aside", " UNION ALL ".join(selects))
    if role == "non_links":
        # A pair in the same order in both files is a contradiction, and is refused as one.
        total += session.count(
            f"""INSERT INTO frame.set_aside SELECT pair.row, 'mirrored_pairs', true
            FROM (FROM {view} ANTI JOIN frame.set_aside USING (row)) AS pair
            JOIN frame.links_file AS link USING (key_l, key_r)
            WHERE pair.reordered <> link.reordered"""
        )
    if not total:
        return 0
    for kind, rows, disagreeing in session.rows(
        "SELECT kind, count(*), count_if(disagrees) FROM frame.set_aside GROUP BY 1 ORDER BY 1"
    ):
        session.adjusted[kind] += rows
        session.adjusted["mirrors_that_disagree"] += disagreeing or 0
    pairs = session.hashed[role]
    apart = rows_among(session, pairs, "SELECT row FROM frame.set_aside")
    kept = pairs.new_mask(session.workers, lambda part: pairs.in_table(part, ~apart[part]))
    session.scans[role] = replace(pairs.scan, kept=kept)
    session.store_bitmap(f"{role}_set_aside", "frame.set_aside")
    session.connection.execute("DROP TABLE frame.set_aside")
    return total


def _self_pairs_are_one_record(session: Session, role: str) -> bool:
    """Two files that share their ids give self-pairs whose fields differ, or no other pairs."""
    ingested = session.ingested
    differ = " OR ".join(
        f"{quote(f'left:{name}')} <> {quote(f'right:{name}')}" for name in ingested.sided
    )
    pairs, differing = session.rows(
        f"SELECT count(*), count(*) FILTER ({differ or 'false'}) FROM {ingested.views[role]} "
        "WHERE key_l = key_r"
    )[0]
    return bool(pairs < ingested.rows[role] and differing < max(5, pairs / 10))


def check_two_files(session: Session) -> None:
    """Raise InputError if a study of two files has one file, matched with itself."""
    if session.study.linkage.one_file or not may_doubt_ids(session):
        return
    # With no link between different ids, there is no duplicate for a dedupe to audit.
    if not session.exists("FROM frame.links WHERE key_l <> key_r"):
        return
    inputs = session.study.inputs
    if inputs.left and inputs.right and _same_records(session):
        found = f"inputs.left and inputs.right both hold the records of {inputs.left.name}"
    elif _links_are_mirrored(session):
        file = session.files[first_role(session)].source.name
        found = f"{file} links the same records in both orders"
    else:
        return
    steps = ["set linkage: dedupe", *(["remove inputs.right"] if inputs.right else [])]
    left, right = first_sources(session)
    if left != right and not session.ingested.several_sources:
        steps.append('set columns.source_l and columns.source_r to ""')
    raise InputError(
        f"{found}, so this is one file matched with itself, not two files.\n"
        f"In the study file, {' and '.join(steps)}. Self-pairs and mirrored pairs are then set "
        f"aside. {UNLESS_RIGHT}"
    )


def _same_records(session: Session) -> bool:
    """Whether the two files have the same ids and fields, in any order and any format."""
    ingested = session.ingested
    left, right = (sorted(record_fields(session, role), key=fold) for role in ("left", "right"))
    same_shape = [*map(fold, left)] == [*map(fold, right)]
    if not (left and same_shape and ingested.rows["left"] == ingested.rows["right"]):
        return False

    def total(role: str, fields: list[str]) -> int:
        columns = names(["id", *fields])
        return session.count(f"SELECT sum(hash({columns})) FROM {ingested.views[role]}")

    # The ids alone are quick to compare, and nearly always differ.
    return total("left", []) == total("right", []) and total("left", left) == total("right", right)


def _links_are_mirrored(session: Session) -> bool:
    """Whether nearly every link between two ids is also a link the other way round.

    Two files that share their ids can do that too, for twins. So the two records with one id must
    be identical or, where there are no records, the two orders must have the same score.
    """
    sampled = session.store(
        "sampled_links",
        "SELECT key_l, key_r, weight FROM frame.links WHERE key_l <> key_r "
        f"ORDER BY hash(key_l, key_r) LIMIT {SAMPLE_SIZE}",
    )
    with_records = session.study.inputs.left is not None
    same_score = "round(link.weight, 6) IS NOT DISTINCT FROM round(other.weight, 6)"
    mirrored = session.store(
        "mirrored_links",
        "SELECT id_l, id_l AS id_r, key_l, key_l AS key_r, weight FROM frame.links AS link "
        "SEMI JOIN frame.sampled_links AS other ON link.key_l = other.key_r "
        f"AND link.key_r = other.key_l AND {'true' if with_records else same_score}",
    )
    if mirrored < max(2 * _FEWEST_MIRRORS, _NEARLY_ALL * sampled):
        return False
    # Where some records are linked to themselves and these are not, their partners were exchanged.
    themselves = "SELECT key_l FROM frame.links WHERE key_l = key_r"
    doubled = session.count(
        f"SELECT count(*) FROM frame.mirrored_links WHERE key_l IN ({themselves})"
    )
    if doubled < _NEARLY_ALL * mirrored and session.exists(themselves):
        return False
    return not with_records or _identical_on_both_sides(session)


def _identical_on_both_sides(session: Session) -> bool:
    pairs = best_pairs(session, "frame.mirrored_links")
    left, right = (
        side.rename(columns=fold).fillna("")
        for side in joined_records(session, pairs, [Join()])[Join()]
    )
    shared = left.columns.intersection(right.columns)
    return bool(len(shared) and left[shared].eq(right[shared]).all(axis=1).mean() >= _NEARLY_ALL)
