"""Columns of numbers on disk, which NumPy works through a block at a time."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from linkqa.core.arrays import Counts

BLOCK_ROWS = 2**16
SUFFIX = ".column"

Block = NDArray[Any]


Runs = tuple[Counts, Counts]
"""The first row of each run, and its length."""


class DiskColumn:
    """A column that is written once. Any thread may then read any block."""

    def __init__(self, folder: Path, dtype: DTypeLike) -> None:
        with tempfile.NamedTemporaryFile(dir=folder, suffix=SUFFIX, delete=False) as file:
            self.path = Path(file.name)
        self.dtype = np.dtype(dtype)
        self.rows = 0
        self.fraction_read = 0.0
        """How far down the column the latest read was."""

    def append(self, values: Block) -> None:
        with self.path.open("ab") as file:
            file.write(np.ascontiguousarray(values, self.dtype).data)
        self.rows += len(values)

    def allocate(self, rows: int) -> Block:
        """Make the column so many zeros, and give them as an array that is written to the disk."""
        self.rows = rows
        return np.memmap(self.path, self.dtype, "w+", shape=rows)

    @property
    def blocks(self) -> range:
        return range(-(-self.rows // BLOCK_ROWS))

    def __getitem__(self, block: int) -> Block:
        self.fraction_read = (block + 1) / len(self.blocks)
        offset = block * BLOCK_ROWS * self.dtype.itemsize
        return np.fromfile(self.path, self.dtype, BLOCK_ROWS, offset=offset)

    def __iter__(self) -> Iterator[Block]:
        return (self[block] for block in self.blocks)

    def mapped(self) -> Block:
        """The whole column, in memory that the system can take back."""
        return np.asarray(np.memmap(self.path, self.dtype, "r"))

    def delete(self) -> None:
        self.path.unlink()


def write_column(blocks: Iterable[Block], folder: Path, dtype: DTypeLike) -> DiskColumn:
    column = DiskColumn(folder, dtype)
    for block in blocks:
        column.append(block)
    return column


def rows_of(block: int) -> slice:
    """Where a block lies in a whole column."""
    return slice(block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS)


def runs(rows: Counts) -> Runs:
    starts = np.append(0, np.flatnonzero(np.diff(rows) != 1) + 1)[: len(rows)]
    return rows.take(starts), np.diff(starts, append=len(rows))


class RowNumbers:
    """The `row`s of a query in the order in which they came, kept as runs of neighbours."""

    def __init__(self, batches: Sequence[Runs]) -> None:
        firsts, lengths = np.hstack([np.empty((2, 0), np.int64), *batches])
        self._bounds = np.append(0, np.cumsum(lengths))
        self._gaps = firsts - self._bounds[:-1]
        self._by_row = np.argsort(firsts)
        self._firsts = firsts[self._by_row]

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def __getitem__(self, block: int) -> Counts:
        start, end, _ = rows_of(block).indices(len(self))
        first, last = self._bounds.searchsorted([start, end - 1], "right") - 1
        lengths = np.diff(self._bounds[first : last + 2].clip(start, end))
        gaps: Counts = self._gaps[first : last + 1].repeat(lengths)
        return np.arange(start, end) + gaps

    def positions(self, rows: Counts) -> Counts:
        run = self._by_row.take(self._firsts.searchsorted(rows, "right") - 1)
        gaps: Counts = self._gaps.take(run)
        return rows - gaps
