"""Counting the rows that have each combination of a few small numbers, a block at a time."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts, Mask
from linkqa.frame.engine.disk_columns import Block

BLOCKS_AT_ONCE = 100

Rows = tuple[Mask, Sequence[Block]]
"""Which of a block's rows count, and the numbers that every row has."""


def tally(
    workers: Executor, blocks: range, read: Callable[[int], Rows], limits: Mapping[str, int]
) -> pa.Table:
    """Count rows by their numbers.

    Args:
        workers: They share the blocks.
        blocks: The blocks to count.
        read: Gives a block's rows.
        limits: The name of each number, and a limit that it stays below.

    Returns:
        A column for each number, and the `size` of each combination, which may come more than once.
    """

    def combined(block: int) -> Counts:
        counted, (first, *others) = read(block)
        codes = first.astype(np.int64)
        for numbers, limit in zip(others, [*limits.values()][1:], strict=True):
            codes *= limit
            codes += numbers
        return codes.compress(counted)

    def count(some: range) -> pa.Table:
        codes = np.concatenate([np.empty(0, np.int64), *map(combined, some)])
        codes.sort()
        ends = np.append(np.flatnonzero(codes[1:] != codes[:-1]) + 1, len(codes))[: len(codes)]
        columns = np.unravel_index(codes[ends - 1], [*limits.values()])
        return pa.table([*columns, np.diff(ends, prepend=0)], [*limits, "size"])

    runs = [blocks[start : start + BLOCKS_AT_ONCE] for start in blocks[::BLOCKS_AT_ONCE]]
    return pa.concat_tables(workers.map(count, runs or [blocks]))
