"""The kinds of array that the statistics compute on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]
"""Numbers from 0 that name rows, groups or categories."""


def pairs_alike(groupings: Sequence[Codes]) -> int:
    """Count the pairs of rows that are together in every grouping. A code of -1 is in no group.

    >>> pairs_alike([np.array([0, 0, 0, -1, -1]), np.array([1, 1, 2, 1, 1])])
    1
    """
    known = np.all([codes >= 0 for codes in groupings], axis=0)
    sizes = [codes.max(initial=0) + 1 for codes in groupings]
    cells = np.ravel_multi_index([codes[known] for codes in groupings], sizes)
    members = np.bincount(cells) if len(groupings) == 1 else np.unique_counts(cells).counts
    return int(members @ (members - 1)) // 2
