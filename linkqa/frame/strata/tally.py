"""Non-links that their outline alone can place are counted there, and not one by one in SQL.

That is so unless the study has strata of its own, subgroups or classes of predicted risk.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts, Mask
from linkqa.frame.engine.outlines import rows_among
from linkqa.frame.engine.spools import rows_of
from linkqa.frame.inputs.score_bins import ScoreBins
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.marks import MARK_BITS, Marks

BLOCKS_AT_ONCE = 200
_CODE_BITS = 16

_TALLY = f"""
    SELECT (code >> {2 * _CODE_BITS})::INTEGER AS mark,
        ((code >> {_CODE_BITS}) & {2**_CODE_BITS - 1})::TINYINT AS score_bin,
        (code & {2**_CODE_BITS - 1})::SMALLINT AS key_code, size
    FROM tally"""


@dataclass(frozen=True)
class NonLinkTally:
    """The marks of a file of pairs, and which of its rows are non-links outside the cut-off."""

    marks: Marks
    sampled: Mask
    bins: ScoreBins

    def sizes_sql(self, session: Session) -> str:
        """Each `mark`, `score_bin` and `key_code`, with a `size`. One may stand in several rows."""
        blocks = self.marks.values.blocks
        runs = (blocks[start : start + BLOCKS_AT_ONCE] for start in blocks[::BLOCKS_AT_ONCE])
        session.connection.register(
            "tally", pa.concat_tables(session.workers.map(self._count, runs))
        )
        return _TALLY

    def rows_sql(self, session: Session, marks: str) -> str:
        """The `row` and `mark` of each pair whose mark a query names."""
        wanted = np.zeros(2**MARK_BITS, bool)
        wanted[session.connection.sql(marks).fetchnumpy()["mark"]] = True
        found = session.workers.map(partial(self._with_marks, wanted), self.marks.values.blocks)
        session.connection.register("marked", pa.concat_tables(found))
        return "FROM marked"

    def _count(self, blocks: range) -> pa.Table:
        codes = np.concatenate([self._codes(block) for block in blocks])
        codes.sort()
        ends = np.append(np.flatnonzero(codes[1:] != codes[:-1]) + 1, len(codes))[: len(codes)]
        return pa.table({"code": codes[ends - 1], "size": np.diff(ends, prepend=0)})

    def _codes(self, block: int) -> Counts:
        pairs, codes = self.marks.outline, self.marks.values[block].astype(np.int64)
        for part in (self.bins.of(pairs["weight"][block]), pairs["key_code"][block]):
            codes = codes << _CODE_BITS | part
        return codes.compress(self.sampled[rows_of(block)])

    def _with_marks(self, wanted: Mask, block: int) -> pa.Table:
        rows, marks = self.marks.outline.rows[block], self.marks.values[block]
        kept = np.flatnonzero(wanted.take(marks) & self.sampled[rows_of(block)])
        return pa.table({"row": rows.take(kept), "mark": marks.take(kept)})


def tally(session: Session, marks: Marks) -> NonLinkTally:
    apart = "FROM frame.linked_rows"
    if session.cut_off:
        apart += " UNION ALL SELECT row FROM frame.non_link_side WHERE is_cut"
    return NonLinkTally(marks, ~rows_among(session, marks.outline, apart), session.score_bins)
