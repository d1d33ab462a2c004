"""What NumPy works out from a pair's outline, packed in one small integer for SQL to read.

From its highest bits down, a *mark* holds the pair's margin in hundredths (or 0 if it has no
score), whether it is contested, its level in the draw, and its twin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from linkqa.core.errors import InputError
from linkqa.core.pairs import Side
from linkqa.frame.engine.fingerprints import Fingerprints
from linkqa.frame.engine.order import digests, levels, twins
from linkqa.frame.engine.outlines import KEYS, Outline
from linkqa.frame.engine.spools import Block, Spool, spool
from linkqa.frame.inputs.session import Session
from linkqa.frame.model import DRAW_VERSION
from linkqa.frame.strata.own_scale import ranked_outlines
from linkqa.frame.strata.ranking import Ranking, choose_ranking

MARK_BITS = 22

_NO_SCORE = -20_000
"""No margin is as low as -200. That would take 2^40 rivals of the largest weight."""

_UNPACKED = f"""
    SELECT *, (nullif(mark >> 7, 0) + {_NO_SCORE}) / 100 AS margin,
        (mark >> 6) & 1 = 1 AS contested, ((mark >> 1) & 31)::TINYINT AS level,
        (mark & 1)::TINYINT AS twin
    FROM ({{}})"""


@dataclass(frozen=True)
class Marks:
    """A side's marks, in the order of its outline, and the names of its groups."""

    side: Side
    outline: Outline
    values: Spool
    groups: tuple[str, ...]

    def sql(self) -> str:
        """The mark of the pair in `row`."""
        return f"{self.side}_mark(row)"


def mark_pairs(session: Session, seed: int, *, rivals: bool) -> dict[Side, Marks]:
    scale = session.own_scale
    ranked = ranked_outlines(session, scale) if scale else session.decision.outlines
    ranking = choose_ranking(session, ranked, rivals=rivals)
    return {side: _mark(session, side, ranking, ranked[side]["weight"], seed) for side in ranked}


def unpacked(pairs: str) -> str:
    """Add `margin`, `contested`, `level` and `twin` to a query that has `mark`."""
    return _UNPACKED.format(pairs)


def _mark(session: Session, side: Side, ranking: Ranking, weights: Spool, seed: int) -> Marks:
    pairs, digests = session.decision.outlines[side], _side_digests(session, side, seed)

    def pack(block: int) -> Block:
        margin, contested = ranking.rank(side, block, weights[block])
        marks = (np.fmax(np.rint(100 * margin), _NO_SCORE) - _NO_SCORE).astype(np.int32)
        digest = digests(block)
        marks = ((marks << 1 | contested) << 5 | levels(digest)) << 1
        return marks | twins(digest) if session.study.design.twins else marks

    values = spool(session.workers.map(pack, pairs.blocks), session.scratch, np.int32)

    mapped = cache(values.mapped)

    def look_up(rows: pa.ChunkedArray) -> pa.Array:
        return pa.array(mapped().take(pairs.rows.places(rows.to_numpy())))

    session.provide(f"{side}_mark", look_up, ["BIGINT"], "INTEGER")
    return Marks(side, pairs, values, ("",) if side == "link" else ranking.non_link_groups)


def _side_digests(session: Session, side: Side, seed: int) -> Callable[[int], Fingerprints]:
    """The digests of each block of a side's outline."""
    if session.draw_version > DRAW_VERSION:
        raise InputError("This release was drawn by a newer rule than this linkqa has. Upgrade it.")
    pairs = session.decision.outlines[side]
    return lambda block: digests(seed, *(pairs[key][block] for key in KEYS))
