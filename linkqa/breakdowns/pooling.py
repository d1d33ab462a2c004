"""Small cells identify people, and a blanked cell can be worked out from its table's totals.

So nothing is blanked. Categories with a small cell are pooled into one row, and further categories
join them until that row has no small cell either. Subtracting the other rows from a total then
gives the pooled row, which was published anyway.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.study.reporting import POOLED


def categories_to_pool(counts: pd.DataFrame, minimum: int) -> list[str]:
    """The rows of `counts` to merge, so that every cell is zero or at least `minimum`.

    `counts` has a row for each category and a column for each count that is published or implied.
    A row named POOLED is an earlier pool, which new members join. Where a column's total is
    itself small, every row is returned.

    >>> counts = pd.DataFrame({"linked": [500, 40, 3]}, index=["A", "B", "C"])
    >>> categories_to_pool(counts, 10)
    ['B', 'C']
    """
    cells = counts.to_numpy()
    if _small(cells.sum(axis=0), minimum).any():
        return list(counts.index)
    members = _small(cells, minimum).any(axis=1) | (counts.index == POOLED)
    sizes = cells.sum(axis=1)
    while (short := _small(cells[members].sum(axis=0), minimum)).any():
        # A row that adds nothing to a short column would be lost for no gain.
        useful = np.flatnonzero(~members & cells[:, short].any(axis=1))
        members[useful[sizes[useful].argmin()]] = True
    return list(counts.index[members])


def _small(cells: NDArray[np.int64], minimum: int) -> NDArray[np.bool_]:
    return (cells > 0) & (cells < minimum)
