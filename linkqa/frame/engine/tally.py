"""Counting the rows that have each combination of a few small numbers."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts, Mask
from linkqa.frame.engine.disk_columns import Block, in_blocks


def tally(counted: Mask, numbers: Sequence[Block], limits: Mapping[str, int]) -> pa.Table:
    """Count a part's rows by their numbers.

    Args:
        counted: Which of the rows count.
        numbers: Some columns of whole numbers, from 0.
        limits: The name of each column, and a limit that it stays below.

    Returns:
        A column for each number, and the `size` of each combination.
    """
    sizes = [*limits.values()]

    def combined(counts: Mask, first: Block, *others: Block) -> Counts:
        codes = first.astype(np.int64)
        for column, limit in zip(others, sizes[1:], strict=True):
            codes *= limit
            codes += column
        return codes.compress(counts)

    codes = in_blocks(combined, counted, *numbers)
    if math.prod(sizes) <= 4 * len(codes):
        counts = np.bincount(codes)
        found = np.flatnonzero(counts > 0)
        counts = counts.take(found)
    else:
        found, counts = np.unique(codes, return_counts=True)
    return pa.table([*np.unravel_index(found, sizes), counts], [*limits, "size"])
