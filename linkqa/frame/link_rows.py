"""Where the rows of a file of links stand among the pairs, by their outlines.

This takes half as long as a join on the keys. A link and a pair are taken to be the same when both
of their fingerprints are.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts
from linkqa.frame.fingerprints import Fingerprints, Index, Share, at, shares
from linkqa.frame.outlines import Outline, combined
from linkqa.frame.session import Session

LINKS_AT_ONCE = 2**23


def store_link_rows(session: Session) -> None:
    """Keep in `frame.link_rows` the `link_row` and `pair_row` of each link among the pairs."""
    links, pairs = session.outlines["links"], session.outlines["pairs"]
    session.connection.execute("CREATE TABLE frame.link_rows (link_row BIGINT, pair_row BIGINT)")
    for share in shares(len(links.rows), LINKS_AT_ONCE):
        found = pa.concat_tables(_rows_in(share, links, pairs, session.workers))
        session.connection.from_arrow(found).insert_into("frame.link_rows")


def _rows_in(share: Share, links: Outline, pairs: Outline, workers: Executor) -> Iterator[pa.Table]:
    blocks = workers.map(partial(_within, links, share), links.blocks)
    rows, lefts, fingerprints = map(np.concatenate, zip(*blocks, strict=True))
    # With its place in its last bits, a fingerprint sorts far faster than by argsort.
    last_bits = np.uint64(2 ** len(rows).bit_length() - 1)
    numbered = np.sort(fingerprints & ~last_bits | np.arange(len(rows), dtype=np.uint64))
    index = Index(numbered & ~last_bits)

    def find(block: int) -> pa.Table:
        pair_rows, pair_lefts, sought = _within(pairs, share, block)
        pair, places = index.find_all(sought & ~last_bits)
        link = (at(numbered, places) & last_bits).view(np.int64)
        # With the left keys alike, the pairs' fingerprints are alike only if the right keys are.
        same = (at(fingerprints, link) == sought[pair]) & (at(lefts, link) == pair_lefts[pair])
        return pa.table({"link_row": at(rows, link[same]), "pair_row": pair_rows[pair[same]]})

    return workers.map(find, pairs.blocks)


def _within(table: Outline, share: Share, block: int) -> tuple[Counts, Fingerprints, Fingerprints]:
    """The rows, left keys and fingerprints of a block's pairs in a share."""
    left = table["key_l"][block]
    fingerprints = combined(left, table["key_r"][block])
    kept = share.places(fingerprints)
    return table.rows[block][kept], left[kept], fingerprints[kept]
