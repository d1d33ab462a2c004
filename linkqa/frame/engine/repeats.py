"""Finding equal pairs or records among hundreds of millions, in little memory.

Sorting fingerprints is several times as fast as grouping by the ids. Rows that seem to be repeats
are then compared by their ids, so a collision cannot refuse a sound file.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.fingerprints import (
    Fingerprints,
    Index,
    KeyRange,
    at,
    distinct,
    gathered,
    key_ranges,
)
from linkqa.frame.engine.hashed_pairs import HashedPairs, combined

ROWS_AT_ONCE = 2**25


LINKS_AT_ONCE = 2**23


def store_suspects(database: Database, name: str, pairs: HashedPairs, keys: Sequence[str]) -> int:
    """Keep in a table, and count, the `row`s whose `keys` may be those of another."""

    def fingerprints() -> Iterator[Fingerprints]:
        return map(combined, *(pairs[key] for key in keys))

    found = database.workers.map(
        lambda key_range: _recurring(fingerprints(), key_range),
        key_ranges(len(pairs.rows), ROWS_AT_ONCE),
    )
    repeated = Index(np.concatenate([*found]))
    suspects = [
        pairs.rows[block][repeated.find(values) != repeated.absent]
        for block, values in enumerate(fingerprints() if repeated.absent else ())
    ]
    database.connection.register("suspects", pa.table({"row": pa.chunked_array(suspects, "int64")}))
    return database.store(name, "FROM suspects")


def _recurring(blocks: Iterable[Fingerprints], key_range: KeyRange) -> Fingerprints:
    """In order, the values in a range that occur more than once."""
    values = gathered((block[key_range.positions(block)] for block in blocks), ROWS_AT_ONCE)
    values.sort()
    return distinct(values[1:][values[1:] == values[:-1]])


def store_link_rows(database: Database, links: HashedPairs, pairs: HashedPairs) -> None:
    """Keep in `frame.link_rows` the `link_row` and `pair_row` of each link among the pairs.

    This takes half as long as a join on the keys. A link and a pair are taken to be the same when
    both of their fingerprints are.
    """
    database.connection.execute("CREATE TABLE frame.link_rows (link_row BIGINT, pair_row BIGINT)")
    for key_range in key_ranges(len(links.rows), LINKS_AT_ONCE):
        found = pa.concat_tables(_rows_in(key_range, links, pairs, database.workers))
        database.connection.from_arrow(found).insert_into("frame.link_rows")


def _rows_in(
    key_range: KeyRange, links: HashedPairs, pairs: HashedPairs, workers: Executor
) -> Iterator[pa.Table]:
    blocks = workers.map(partial(_within, links, key_range), links.blocks)
    rows, lefts, fingerprints = map(np.concatenate, zip(*blocks, strict=True))
    # With its position in its last bits, a fingerprint sorts far faster than by argsort.
    last_bits = np.uint64(2 ** len(rows).bit_length() - 1)
    numbered = np.sort(fingerprints & ~last_bits | np.arange(len(rows), dtype=np.uint64))
    index = Index(numbered & ~last_bits)

    def find(block: int) -> pa.Table:
        pair_rows, pair_lefts, sought = _within(pairs, key_range, block)
        pair, positions = index.find_all(sought & ~last_bits)
        link = (at(numbered, positions) & last_bits).view(np.int64)
        # With the left keys alike, the pairs' fingerprints are alike only if the right keys are.
        same = (at(fingerprints, link) == sought[pair]) & (at(lefts, link) == pair_lefts[pair])
        return pa.table({"link_row": at(rows, link[same]), "pair_row": pair_rows[pair[same]]})

    return workers.map(find, pairs.blocks)


def _within(
    table: HashedPairs, key_range: KeyRange, block: int
) -> tuple[Counts, Fingerprints, Fingerprints]:
    """The rows, left keys and fingerprints of a block's pairs in a range."""
    left = table["key_l"][block]
    fingerprints = combined(left, table["key_r"][block])
    kept = key_range.positions(fingerprints)
    return table.rows[block][kept], left[kept], fingerprints[kept]
