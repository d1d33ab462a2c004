"""Rank pairs by how likely the linker's decision is to be wrong.

A ranking gives each pair a `margin`, in log2 odds that it is a match, and a `rank_group`. It only
steers the reviews: a poor one costs reviews, and biases nothing.

Where a record has at most one partner, a pair's rivals (the other pairs that share a record) say
more than its own weight w:

    margin = w - log2(1 + the sum of 2^w over its rivals)
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from linkqa.frame.decision import non_link_file
from linkqa.frame.session import Session
from linkqa.frame.sql import literal
from linkqa.sampling.strata import Side

LARGEST_WEIGHT = 80
FAINTEST_RIVAL = -7
"""A rival with a lower weight would move a margin by about 0.01 at most, and is not counted."""
MOST_NEIGHBOURS = 50

_UNIT = 2**20
_LN2 = literal(math.log(2))
_WEIGHT = (
    f"CASE WHEN abs(weight) > {LARGEST_WEIGHT} THEN sign(weight) * {LARGEST_WEIGHT} ELSE weight END"
)
# Odds are whole numbers of a small unit and are summed as integers, since a floating-point sum
# varies with the order of the rows.
_ODDS = (
    f"CASE WHEN weight >= {FAINTEST_RIVAL} "
    f"THEN floor(exp(least(weight, {LARGEST_WEIGHT}) * {_LN2}) * {_UNIT}) ELSE 0 END"
)


@dataclass(frozen=True)
class Ranked:
    """A query that adds `margin`, `rank` (a place in `groups`) and, for links, `outweighed`."""

    sql: str
    groups: tuple[str, ...] = ("",)


Ranking = Callable[[str, Side], Ranked]


def choose_ranking(session: Session, *, rivals: bool) -> Ranking:
    """Prepare the ranking that suits the linkage, or the one by score alone."""
    study = session.study
    if rivals and study.linkage == "one_to_one":
        _sum_odds(session)
        return _by_rivals
    if (
        rivals
        and study.linkage == "dedupe"
        and session.decision.non_links
        and not study.inputs.clusters
    ):
        _find_common_neighbours(session)
        return _by_neighbours
    return _by_score


def _by_score(pairs: str, side: Side) -> Ranked:
    return Ranked(f"SELECT *, {_WEIGHT} AS margin, false AS outweighed, 0 AS rank FROM ({pairs})")


def _sum_odds(session: Session) -> None:
    """For each record that is linked or has a rival to count, the odds of all its pairs."""
    contenders = "SELECT key_l, key_r, weight, true AS linked FROM frame.links"
    if view := non_link_file(session):
        # A link that the pairs score is counted there, which saves setting the links apart.
        contenders = f"""
            SELECT key_l, key_r, if(scored_in_pairs, NULL, weight) AS weight, true AS linked
            FROM frame.links
            UNION ALL
            SELECT key_l, key_r, weight, false FROM {view} WHERE weight >= {FAINTEST_RIVAL}"""
    for end in "lr":
        session.store(
            f"odds_{end}",
            f"""SELECT key_{end}, sum(({_ODDS})::HUGEINT)::DOUBLE AS odds, bool_or(linked) AS linked
            FROM ({contenders}) GROUP BY key_{end}""",
        )


def _by_rivals(pairs: str, side: Side) -> Ranked:
    rank = "0" if side == "link" else "coalesce(l.linked OR r.linked, false)::TINYINT"
    rivalled = f"""
        SELECT pair.*, {rank} AS rank,
            (coalesce(l.odds, 0) - own + (coalesce(r.odds, 0) - own)) / {_UNIT} AS rivals
        FROM (SELECT *, {_ODDS} AS own FROM ({pairs})) AS pair
        LEFT JOIN frame.odds_l AS l USING (key_l)
        LEFT JOIN frame.odds_r AS r USING (key_r)"""
    return Ranked(
        f"""SELECT *, {_WEIGHT} - log2(1 + rivals) AS margin,
            rivals > 2 * exp(weight * {_LN2}) AS outweighed
        FROM ({rivalled})""",
        ("",) if side == "link" else ("both records unlinked", "a record is linked"),
    )


def _find_common_neighbours(session: Session) -> None:
    """By joins, since lists of neighbours could not spill to disk."""
    session.store(
        "neighbours",
        f"""FROM (
            SELECT key_l AS key, key_r AS other FROM frame.links
            UNION ALL SELECT key_r, key_l FROM frame.links
        ) QUALIFY row_number() OVER (PARTITION BY key ORDER BY other) <= {MOST_NEIGHBOURS}""",
    )
    session.store(
        "neighbourly",
        """SELECT DISTINCT row FROM (
            SELECT row, key_r, other FROM frame.non_links JOIN frame.neighbours ON key = key_l
        ) AS step SEMI JOIN frame.neighbours AS r ON r.key = step.key_r AND r.other = step.other""",
    )


def _by_neighbours(pairs: str, side: Side) -> Ranked:
    """In a dedupe, two records that are both linked to a third are probably a match."""
    if side == "link":
        return _by_score(pairs, side)
    return Ranked(
        f"""SELECT pair.*, {_WEIGHT} AS margin, if(common.row IS NULL, 1, 0) AS rank
        FROM ({pairs}) AS pair LEFT JOIN frame.neighbourly AS common USING (row)""",
        ("a linked neighbour in common", "no linked neighbour in common"),
    )
