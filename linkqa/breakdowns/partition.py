"""The domains into which one variable divides the frame."""

import numpy as np
import pandas as pd

from linkqa.estimation.domains import ISSUED_OUTCOMES, Domain
from linkqa.sampling.strata import Outcome


def partition(sizes: pd.DataFrame, sample: pd.DataFrame, *, strata: int) -> dict[str, Domain]:
    """One domain for each category, in alphabetical order.

    Both tables have a `category` and a `stratum`. `sizes` has the `size` of each such cell, and
    `sample` the `outcome` of each issued pair.
    """
    categories = pd.Index(sorted(sizes["category"].dropna().unique()))
    members = np.zeros((len(categories), strata), np.int64)
    rows = categories.get_indexer(pd.Index(sizes["category"]))
    cells = (rows, sizes["stratum"].to_numpy(np.int64))
    np.add.at(members, tuple(index[rows >= 0] for index in cells), sizes["size"][rows >= 0])

    outcomes = np.zeros((len(categories), strata, ISSUED_OUTCOMES), np.int64)
    rows = categories.get_indexer(pd.Index(sample["category"]))
    outcome = sample["outcome"].to_numpy(np.int64)
    counted = (rows >= 0) & (outcome != Outcome.UNREVIEWED)
    reviews = (rows, sample["stratum"].to_numpy(np.int64), outcome)
    np.add.at(outcomes, tuple(index[counted] for index in reviews), 1)
    return {name: Domain(members[row], outcomes[row]) for row, name in enumerate(categories)}
