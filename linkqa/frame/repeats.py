"""Finding repeated pairs among hundreds of millions, in little memory.

Sorting 64-bit fingerprints is several times as fast as grouping by the ids. Only the rows whose
fingerprint recurs are then compared by their ids, so a collision changes no result.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Fingerprints = NDArray[np.uint64]

BUCKET_ROWS = 2**23


def recurring(batches: Iterable[Fingerprints], *, rows: int, scratch: Path) -> Fingerprints:
    """The values that occur more than once in `batches`, which hold about `rows` in all."""
    buckets = rows // BUCKET_ROWS + 1
    edges = np.array([2**64 * k // buckets for k in range(1, buckets)], np.uint64)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        paths = [Path(folder, str(bucket)) for bucket in range(buckets)]
        for batch in batches:
            ordered = np.sort(batch) if len(edges) else batch
            for path, share in zip(
                paths, np.split(ordered, ordered.searchsorted(edges)), strict=True
            ):
                with path.open("ab") as file:
                    file.write(share.data)
        found = [_recurring_in(path) for path in paths if path.exists()]
    return np.concatenate([np.empty(0, np.uint64), *found])


def _recurring_in(path: Path) -> Fingerprints:
    values = np.fromfile(path, np.uint64)
    values.sort()
    return np.unique(values[1:][values[1:] == values[:-1]])
