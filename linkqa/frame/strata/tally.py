"""Non-links that their rank codes alone can classify are counted in NumPy, not one by one in SQL.

That is so unless the study has strata of its own, subgroups or classes of predicted risk.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts, Mask
from linkqa.frame.engine.disk_columns import rows_of
from linkqa.frame.engine.hashed_pairs import HashedPairs, rows_among
from linkqa.frame.inputs.score_bins import ScoreBins
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.rank_codes import RANK_CODE_BITS, RankCodes

BLOCKS_AT_ONCE = 200
_CODE_BITS = 16

_TALLY = f"""
    SELECT (code >> {2 * _CODE_BITS})::INTEGER AS rank_code,
        ((code >> {_CODE_BITS}) & {2**_CODE_BITS - 1})::TINYINT AS score_bin,
        (code & {2**_CODE_BITS - 1})::SMALLINT AS key_code, size
    FROM tally"""


@dataclass(frozen=True)
class NonLinkTally:
    """The rank codes of a file of pairs, and which rows are non-links outside the cut-off."""

    rank_codes: RankCodes
    sampled: Mask
    bins: ScoreBins

    def sizes_sql(self, session: Session) -> str:
        """Each `rank_code`, `score_bin` and `key_code`, with a `size`. They may be repeated."""
        blocks = self.rank_codes.values.blocks
        runs = (blocks[start : start + BLOCKS_AT_ONCE] for start in blocks[::BLOCKS_AT_ONCE])
        session.connection.register(
            "tally", pa.concat_tables(session.workers.map(self._count, runs))
        )
        return _TALLY

    def rows_sql(self, session: Session, rank_codes: str) -> str:
        """The `row` and `rank_code` of each pair whose rank code a query names."""
        wanted = np.zeros(2**RANK_CODE_BITS, bool)
        wanted[session.connection.sql(rank_codes).fetchnumpy()["rank_code"]] = True
        found = session.workers.map(
            partial(self._with_rank_codes, wanted), self.rank_codes.values.blocks
        )
        session.connection.register("shortlisted", pa.concat_tables(found))
        return "FROM shortlisted"

    def _count(self, blocks: range) -> pa.Table:
        codes = np.concatenate([self._codes(block) for block in blocks])
        codes.sort()
        ends = np.append(np.flatnonzero(codes[1:] != codes[:-1]) + 1, len(codes))[: len(codes)]
        return pa.table({"code": codes[ends - 1], "size": np.diff(ends, prepend=0)})

    def _codes(self, block: int) -> Counts:
        pairs, codes = self.rank_codes.hashed, self.rank_codes.values[block].astype(np.int64)
        for part in (self.bins.of(pairs["weight"][block]), pairs["key_code"][block]):
            codes = codes << _CODE_BITS | part
        return codes.compress(self.sampled[rows_of(block)])

    def _with_rank_codes(self, wanted: Mask, block: int) -> pa.Table:
        rows, rank_codes = self.rank_codes.hashed.rows[block], self.rank_codes.values[block]
        kept = np.flatnonzero(wanted.take(rank_codes) & self.sampled[rows_of(block)])
        return pa.table({"row": rows.take(kept), "rank_code": rank_codes.take(kept)})


def tally(session: Session, rank_codes: RankCodes) -> NonLinkTally:
    return NonLinkTally(rank_codes, sampled_rows(session, rank_codes.hashed), session.score_bins)


def sampled_rows(session: Session, pairs: HashedPairs) -> Mask:
    """Which rows of the file that holds the non-links are neither links nor in the cut-off."""
    apart = "FROM frame.linked_rows"
    if session.cut_off:
        apart += " UNION ALL SELECT row FROM frame.non_link_side WHERE is_cut"
    return ~rows_among(session, pairs, apart)
