"""Finding repeated pairs, or records, among hundreds of millions in little memory.

Sorting fingerprints is several times as fast as grouping by the ids. Only the rows whose
fingerprint recurs are then compared by their ids, so a collision changes no result.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from linkqa.frame.fingerprints import Fingerprints, Index, Share, distinct, gathered, shares
from linkqa.frame.outlines import Outline, combined
from linkqa.frame.session import Session

ROWS_AT_ONCE = 2**25


def store_suspects(session: Session, name: str, pairs: Outline, keys: Sequence[str]) -> int:
    """Keep in a table, and count, the `row`s whose `keys` may be those of another."""

    def fingerprints() -> Iterator[Fingerprints]:
        return map(combined, *(pairs[key] for key in keys))

    found = session.workers.map(
        lambda share: _recurring(fingerprints(), share), shares(len(pairs.rows), ROWS_AT_ONCE)
    )
    repeated = Index(np.concatenate([*found]))
    suspects = [
        pairs.rows[block][repeated.find(values) != repeated.absent]
        for block, values in enumerate(fingerprints() if repeated.absent else ())
    ]
    session.connection.register("suspects", pa.table({"row": pa.chunked_array(suspects, "int64")}))
    return session.store(name, "FROM suspects")


def _recurring(blocks: Iterable[Fingerprints], share: Share) -> Fingerprints:
    """In order, the values in a share that occur more than once."""
    values = gathered((block[share.places(block)] for block in blocks), ROWS_AT_ONCE)
    values.sort()
    return distinct(values[1:][values[1:] == values[:-1]])
