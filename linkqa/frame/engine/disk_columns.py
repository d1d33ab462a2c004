"""Columns of numbers in the scratch folder, with a file for each part of their table."""

import mmap
import shutil
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from linkqa.core.arrays import Mask

BLOCK_ROWS = 2**16
"""NumPy is fastest on so few rows at a time, which stay in the processor's cache."""

_HEADER = 64
"""The bytes that name a file's type of number."""

Block = NDArray[Any]


class DiskColumn:
    """A column whose parts are each written once, by any worker."""

    def __init__(self, scratch: Path) -> None:
        self.folder = new_folder(scratch)

    def __setitem__(self, part: int, values: Block) -> None:
        with self.writer(part, values.dtype) as file:
            file.write(np.ascontiguousarray(values).data)

    @contextmanager
    def writer(self, part: int, kind: DTypeLike) -> Iterator[BinaryIO]:
        """The file of a part, ready for the bytes of its values."""
        with written_whole(self.folder / str(part)) as path, path.open("wb") as file:
            file.write(np.dtype(kind).str.encode().ljust(_HEADER))
            yield file

    def __getitem__(self, part: int) -> Block:
        with (self.folder / str(part)).open("rb") as file:
            stored = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if sys.platform == "linux":
            # Short of memory, the system then drops these pages before those of a lookup.
            stored.madvise(mmap.MADV_SEQUENTIAL)
        return np.frombuffer(stored, stored[:_HEADER].decode().strip(), offset=_HEADER)

    def delete(self) -> None:
        discard(self.folder)


class DiskMask(DiskColumn):
    """A column of yes and no, at one bit a row."""

    def __setitem__(self, part: int, values: Mask) -> None:
        spare_bits = np.uint8(-len(values) % 8)
        super().__setitem__(part, np.append(np.packbits(values), spare_bits))

    def __getitem__(self, part: int) -> Mask:
        stored = super().__getitem__(part)
        return np.unpackbits(stored[:-1], count=8 * (len(stored) - 1) - int(stored[-1])).view(bool)


def new_folder(scratch: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=scratch))


def discard(folder: Path) -> None:
    """Remove a folder in the background, since a disk that is still writing takes seconds to."""
    threading.Thread(target=shutil.rmtree, args=(folder, True)).start()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A name to write under, so that a task which is killed or repeated leaves no torn file."""
    unfinished = path.with_name(uuid.uuid4().hex)
    yield unfinished
    unfinished.replace(path)


def blocks(rows: int) -> Iterator[slice]:
    """The blocks of so many rows. With none there is one empty block."""
    return (slice(start, start + BLOCK_ROWS) for start in range(0, max(rows, 1), BLOCK_ROWS))


def in_blocks(function: Callable[..., Block], *columns: Block) -> Block:
    """`function(*columns)`, worked out a block at a time."""
    return np.concatenate([function(*(one[b] for one in columns)) for b in blocks(len(columns[0]))])


def joined(parts: Sequence[Sequence[Block]]) -> list[Block]:
    """Whole columns, from the same columns of one or more parts."""
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def narrowed(numbers: Block, limit: int) -> Block:
    """Numbers from 0 to a limit, in the fewest bytes."""
    return numbers.astype(np.min_scalar_type(limit))
