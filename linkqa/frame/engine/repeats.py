"""Finding equal pairs or records among hundreds of millions, in little memory.

Sorting fingerprints is several times as fast as grouping by the ids. Rows that seem to be repeats
are then compared by their ids, so a collision cannot refuse a sound file.
"""

from collections.abc import Sequence

import numpy as np

from linkqa.frame.engine.bridge import define_rows
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.disk_columns import Block, DiskColumn, in_blocks
from linkqa.frame.engine.fingerprints import Fingerprints, distinct, hash_texts
from linkqa.frame.engine.hashed_pairs import HashedPairs, combined
from linkqa.frame.engine.index import index_of
from linkqa.frame.engine.parts import FEWEST_ROWS
from linkqa.frame.engine.shuffle import Lookup, make_lookup

_HALF = np.uint64(32)


def define_suspects(database: Database, name: str, pairs: HashedPairs, keys: Sequence[str]) -> int:
    """Make a view of the `row`s whose `keys` may be those of another, and count them."""

    def fingerprints(part: int) -> list[Fingerprints]:
        return [in_blocks(combined, *(pairs[key][part] for key in keys))]

    repeated = make_lookup(database.workers, pairs.parts, fingerprints, _recurring, rows=pairs.size)
    found = 0
    if len(repeated):
        found = define_rows(
            database, name, pairs, lambda part: repeated.index.holds(*fingerprints(part))
        )
    else:
        database.define(name, "SELECT 0::BIGINT AS row WHERE false")
    repeated.delete()
    return found


def _recurring(values: Fingerprints) -> list[Fingerprints]:
    """In order, the values that occur more than once.

    Their low halves sort three times as fast, and clear nearly all of those that do not.
    """
    halves = np.sort(values.astype(np.uint32))
    suspects = index_of(distinct(_repeats(halves).astype(np.uint64) << _HALF))
    if suspects.absent < len(values) / 100:
        values = values.compress(suspects.holds(values << _HALF))
    return [distinct(_repeats(np.sort(values)))]


def _repeats(ordered: Block) -> Block:
    return ordered[1:].compress(ordered[1:] == ordered[:-1])


def known_keys(database: Database, keys: str) -> Lookup:
    """The fingerprints of the texts that a query gives."""
    column, sizes = DiskColumn(database.scratch), [0]
    column[0] = np.empty(0, np.uint64)
    for batch in database.connection.sql(keys).to_arrow_reader(FEWEST_ROWS):
        column[len(sizes)] = hash_texts(batch[0])
        sizes.append(batch.num_rows)
    known = make_lookup(
        database.workers,
        range(len(sizes)),
        lambda part: [column[part]],
        lambda found: [distinct(found)],
        rows=sum(sizes),
    )
    column.delete()
    return known
