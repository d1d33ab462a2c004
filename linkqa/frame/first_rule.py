"""Version 1 of the draw rule, by which a release that it drew is verified, and drawn deeper.

A pair's digest is the SHA-1 of the seed and its two keys, joined by the character U+001E.
"""

from collections.abc import Callable

import numpy as np

from linkqa.frame.decision import non_link_role
from linkqa.frame.fingerprints import Fingerprints
from linkqa.frame.session import Session
from linkqa.frame.spools import BLOCK_ROWS, rows_of
from linkqa.frame.sql import literal
from linkqa.sampling.strata import Side

# Three hexadecimal digits are enough to give a level, and the last one gives the twin.
_SHORTENED = """
    SELECT row, ('0x' || digest[:3] || (digest[40] >= '8')::INTEGER)::USMALLINT AS digest
    FROM (SELECT row, {digest} AS digest FROM frame.{view})"""


def digest_sql(seed: int) -> str:
    return f"sha1(concat_ws(chr(30), {literal(str(seed))}, key_l, key_r))"


def side_digests(session: Session, side: Side, seed: int) -> Callable[[int], Fingerprints]:
    rows = session.decision.outlines[side].rows
    view = "links" if side == "link" else f"{non_link_role(session)}_file"
    query = session.connection.sql(_SHORTENED.format(digest=digest_sql(seed), view=view))
    digests = np.empty(len(rows), np.uint16)
    for batch in query.to_arrow_reader(BLOCK_ROWS):
        digests[rows.places(batch["row"].to_numpy())] = batch["digest"].to_numpy()

    def widened(block: int) -> Fingerprints:
        short = digests[rows_of(block)].astype(np.uint64)
        return (short >> 4 << 52 | short & 1).astype(np.uint64)

    return widened
