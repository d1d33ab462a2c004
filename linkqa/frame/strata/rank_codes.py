"""A pair's rank and its turn in the draw, worked out in NumPy and packed in one integer for SQL.

From its highest bits down, a *rank code* holds the pair's level in the draw, its margin in
hundredths (or 0 if it has no score), its group, and its twin.
"""

from dataclasses import dataclass

import numpy as np

from linkqa.core.errors import InputError
from linkqa.core.pairs import Side
from linkqa.frame.engine.bridge import provide_column
from linkqa.frame.engine.disk_columns import Block, DiskColumn, in_blocks
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs
from linkqa.frame.engine.order import digests, levels, twins
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import DRAW_VERSION
from linkqa.frame.strata.own_scale import ranked_pairs
from linkqa.frame.strata.ranking import Ranking, choose_ranking

RANK_BITS = 18
"""Those of a rank code below its level."""

_NO_SCORE = -20_000
"""No margin is as low as -200. That would take 2^40 rivals of the largest weight."""

_UNPACKED = f"""
    SELECT *, (nullif((rank_code & {2**RANK_BITS - 1}) >> 3, 0) + {_NO_SCORE}) / 100 AS margin,
        (rank_code >> 1) & 3 AS group_code, (rank_code & 1)::TINYINT AS twin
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
    if session.draw_version > DRAW_VERSION:
        raise InputError("This release was drawn by a newer rule than this linkqa has. Upgrade it.")
    scale = session.own_scale
    ranked = ranked_pairs(session, scale) if scale else session.decision.hashed
    ranking = choose_ranking(session, ranked, rivals=rivals)
    codes = {side: _encode(session, side, ranking, seed) for side in ranked}
    for lookup in ranking.lookups:
        lookup.delete()
    return codes, ranking


def unpacked(pairs: str) -> str:
    """Add `margin`, `group_code` and `twin` to a query that has `rank_code`."""
    return _UNPACKED.format(pairs)


def margin_order(rank_codes: Block) -> Block:
    """Numbers that rise with the margin."""
    return (without_level(rank_codes) >> 3).astype(np.int16)


def group_of(rank_codes: Block) -> Block:
    return rank_codes >> 1 & 3


def level_of(rank_codes: Block) -> Block:
    return rank_codes >> RANK_BITS


def without_level(rank_codes: Block) -> Block:
    """All that decides a pair's stratum."""
    return rank_codes & ((1 << RANK_BITS) - 1)


def _encode(session: Session, side: Side, ranking: Ranking, seed: int) -> RankCodes:
    pairs, rotation = session.decision.hashed[side], session.rotation
    has_twins = session.study.design.twins

    def pack(margin: Block, group: Block, left: Block, right: Block) -> Block:
        digest = digests(seed, left, right, rotation)
        ranks = (np.fmax(np.rint(100 * margin), _NO_SCORE) - _NO_SCORE).astype(np.int32)
        codes: Block = levels(digest) << RANK_BITS | (ranks << 2 | group) << 1
        return codes | twins(digest) if has_twins else codes

    values = pairs.new_column(
        session.workers,
        lambda part: in_blocks(pack, *ranking.rank(side, part), *(pairs[k][part] for k in KEYS)),
    )
    provide_column(session, f"{side}_rank_code", pairs, values)
    return RankCodes(side, pairs, values, ("",) if side == "link" else ranking.non_link_groups)
