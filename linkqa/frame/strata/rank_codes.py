"""A pair's rank and its turn in the draw, worked out in NumPy and packed in one integer for SQL.

From its highest bits down, a *rank code* holds the pair's margin in hundredths (or 0 if it has no
score), its group, its level in the draw, and its twin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkqa.core.errors import InputError
from linkqa.core.pairs import Side
from linkqa.frame.engine.disk_columns import Block, DiskColumn, write_column
from linkqa.frame.engine.fingerprints import Fingerprints
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs, provide_column
from linkqa.frame.engine.order import DEEPEST_LEVEL, digests, levels, twins
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import DRAW_VERSION
from linkqa.frame.strata.own_scale import ranked_pairs
from linkqa.frame.strata.ranking import Ranking, choose_ranking

RANK_CODE_BITS = 23

_NO_SCORE = -20_000
"""No margin is as low as -200. That would take 2^40 rivals of the largest weight."""

_UNPACKED = f"""
    SELECT *, (nullif(rank_code >> 8, 0) + {_NO_SCORE}) / 100 AS margin,
        (rank_code >> 6) & 3 AS group_code, (rank_code & 1)::TINYINT AS twin
    FROM ({{}})"""


@dataclass(frozen=True)
class RankCodes:
    """A side's rank codes, in the order of its hashed pairs, and the names of its groups."""

    side: Side
    hashed: HashedPairs
    values: DiskColumn
    groups: tuple[str, ...]

    def sql(self) -> str:
        """The rank code of the pair in `row`."""
        return f"{self.side}_rank_code(row)"


def rank_pairs(
    session: Session, seed: int, *, rivals: bool
) -> tuple[dict[Side, RankCodes], Ranking]:
    """Each side's rank codes, and the ranking that made them."""
    scale = session.own_scale
    ranked = ranked_pairs(session, scale) if scale else session.decision.hashed
    ranking = choose_ranking(session, ranked, rivals=rivals)
    codes = {side: _encode(session, side, ranking, ranked[side]["weight"], seed) for side in ranked}
    return codes, ranking


def unpacked(pairs: str) -> str:
    """Add `margin`, `group_code` and `twin` to a query that has `rank_code`."""
    return _UNPACKED.format(pairs)


def margin_order(rank_codes: Block) -> Block:
    """Numbers that rise with the margin."""
    return (rank_codes >> 8).astype(np.int16)


def group_of(rank_codes: Block) -> Block:
    return rank_codes >> 6 & 3


def level_of(rank_codes: Block) -> Block:
    return rank_codes >> 1 & DEEPEST_LEVEL


def without_level(rank_codes: Block) -> Block:
    """All that decides a pair's stratum."""
    return rank_codes & ~(DEEPEST_LEVEL << 1)


def _encode(
    session: Session, side: Side, ranking: Ranking, weights: DiskColumn, seed: int
) -> RankCodes:
    pairs, digests = session.decision.hashed[side], _side_digests(session, side, seed)

    def pack(block: int) -> Block:
        margin, group = ranking.rank(side, block, weights[block])
        rank_codes = (np.fmax(np.rint(100 * margin), _NO_SCORE) - _NO_SCORE).astype(np.int32)
        digest = digests(block)
        rank_codes = ((rank_codes << 2 | group) << 5 | levels(digest)) << 1
        return rank_codes | twins(digest) if session.study.design.twins else rank_codes

    values = write_column(session.workers.map(pack, pairs.blocks), session.scratch, np.int32)
    provide_column(session, f"{side}_rank_code", pairs, values)
    return RankCodes(side, pairs, values, ("",) if side == "link" else ranking.non_link_groups)


def _side_digests(session: Session, side: Side, seed: int) -> Callable[[int], Fingerprints]:
    """The digests of each block of a side's hashed pairs."""
    if session.draw_version > DRAW_VERSION:
        raise InputError("This release was drawn by a newer rule than this linkqa has. Upgrade it.")
    left, right = (session.decision.hashed[side][key] for key in KEYS)
    return lambda block: digests(seed, left[block], right[block], session.rotation)
