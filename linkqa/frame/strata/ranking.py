"""Rank pairs by how likely the linker's decision is to be wrong.

A ranking gives each pair a margin, in log2 odds that it is a match, and says whether it is
*contested*. A contested link is implausible, and a contested non-link is in the safer of two
groups. A ranking only steers the reviews: a poor one costs reviews, and biases nothing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.core.pairs import RECORD_IS_LINKED, Side
from linkqa.frame.engine.outlines import KEYS, Outline, rows_among
from linkqa.frame.engine.spools import rows_of
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.rivals import capped, contest, record_sums

MOST_NEIGHBOURS = 50

_NEIGHBOURS = f"""
    FROM (
        SELECT key_l AS key, key_r AS other FROM frame.links
        UNION ALL SELECT key_r, key_l FROM frame.links
    ) QUALIFY row_number() OVER (PARTITION BY key ORDER BY other) <= {MOST_NEIGHBOURS}"""
# By joins, since lists of neighbours could not spill to disk.
_WITH_A_NEIGHBOUR_IN_COMMON = """
    SELECT row FROM (
        SELECT row, key_r, other FROM frame.non_links JOIN frame.neighbours ON key = key_l
    ) AS step SEMI JOIN frame.neighbours AS r ON r.key = step.key_r AND r.other = step.other"""


@dataclass(frozen=True)
class Ranking:
    """`rank` takes the number of a block in a side's outline, and that block's weights."""

    rank: Callable[[Side, int, Floats], tuple[Floats, Mask]]
    non_link_groups: tuple[str, ...] = ("",)


def choose_ranking(session: Session, outlines: Mapping[Side, Outline], *, rivals: bool) -> Ranking:
    """Prepare the ranking that suits the linkage, or the one by score alone."""
    study = session.study
    if rivals and study.linkage.one_to_one:
        return _by_rivals(session, outlines)
    has_neighbours = study.linkage.one_file and not study.inputs.clusters
    if rivals and has_neighbours and session.decision.non_links:
        return _by_neighbours(session)
    return Ranking(_by_score)


def _by_score(side: Side, block: int, weight: Floats) -> tuple[Floats, Mask]:
    return capped(weight), np.zeros(len(weight), bool)


def _by_rivals(session: Session, outlines: Mapping[Side, Outline]) -> Ranking:
    summed = partial(record_sums, outlines=outlines, scratch=session.scratch)
    left, right = session.workers.map(summed, KEYS)

    def rank(side: Side, block: int, weight: Floats) -> tuple[Floats, Mask]:
        return contest(side, weight, left[side][block], right[side][block])

    return Ranking(rank, ("both records unlinked", RECORD_IS_LINKED))


def _by_neighbours(session: Session) -> Ranking:
    """In a dedupe, two records that are both linked to a third are probably a match."""
    session.store("neighbours", _NEIGHBOURS)
    close = rows_among(session, session.decision.outlines["non_link"], _WITH_A_NEIGHBOUR_IN_COMMON)

    def rank(side: Side, block: int, weight: Floats) -> tuple[Floats, Mask]:
        if side == "link":
            return _by_score(side, block, weight)
        return capped(weight), ~close[rows_of(block)]

    return Ranking(rank, ("a linked neighbour in common", "no linked neighbour in common"))
