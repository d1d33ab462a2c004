"""An inverted index of records' features, which answers one query without a pass over the file.

The records are cut into segments, so that it is built in constant memory and a query's sums stay
in the processor's cache. It lives in mapped files that have no name, and so go with the process.
"""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from linkqa.core.arrays import Floats
from linkqa.frame.engine.fingerprints import run_starts

SEGMENT_ROWS = 2**16
"""The most records in a segment, whose rows then take two bytes each."""


@dataclass(frozen=True, eq=False)
class Query:
    """The `codes` of some features, and what each adds to the score of a record that has it."""

    codes: NDArray[np.int32]
    weights: Floats


@dataclass(frozen=True, eq=False)
class Segment:
    """For each of the sorted `codes`, the `rows` that have that feature, from its `starts`."""

    size: int
    codes: NDArray[np.int32]
    starts: NDArray[np.int32]
    rows: NDArray[np.uint16]

    @classmethod
    def of(cls, size: int, postings: pa.RecordBatch) -> "Segment":
        """A view, with no copy, of what `invert` gave for `size` records."""
        codes, rows = postings.columns
        return cls(size, codes.to_numpy(), rows.offsets.to_numpy(), rows.values.to_numpy())

    def scores(self, query: Query) -> Floats:
        """For each record, the sum of the weights of the query's features that it has."""
        places = np.searchsorted(self.codes, query.codes)
        held = places < len(self.codes)
        held[held] = self.codes[places[held]] == query.codes[held]
        begins, ends = self.starts[places[held]], self.starts[places[held] + 1]
        rows = [self.rows[a:b] for a, b in zip(begins.tolist(), ends.tolist(), strict=True)]
        holders = np.concatenate([self.rows[:0], *rows])
        return self._sums(holders, query.weights[held], ends - begins)

    def totals(self, weights: Floats) -> Floats:
        """For each record, the sum over all its features of their `weights`, given by code."""
        return self._sums(self.rows, weights[self.codes], np.diff(self.starts))

    def _sums(self, rows: NDArray[np.uint16], weights: Floats, runs: NDArray[np.int32]) -> Floats:
        sums = np.bincount(rows, np.repeat(weights, runs), minlength=self.size)
        return np.asarray(sums, np.float64)


def invert(features: csr_array) -> pa.RecordBatch:
    """From the features of each record of a segment to the records of each feature."""
    holders = np.arange(features.shape[0]).repeat(np.diff(features.indptr))
    cells = np.sort(features.indices.astype(np.int64) << 16 | holders)
    starts = run_starts(cells >> 16)
    codes = (cells.take(starts) >> 16).astype(np.int32)
    bounds = np.append(starts, len(cells)).astype(np.int32)
    rows = pa.ListArray.from_arrays(bounds, cells.astype(np.uint16))
    return pa.record_batch([codes, rows], names=["code", "rows"])


def mapped(batches: Iterable[pa.RecordBatch], folder: Path) -> Iterator[pa.RecordBatch]:
    """The same batches, moved out of memory into a nameless file on the disk of `folder`."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return
    with tempfile.TemporaryFile(dir=folder) as file:
        with pa.ipc.new_stream(file, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch)
        file.flush()
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    yield from pa.ipc.open_stream(pa.py_buffer(content))
