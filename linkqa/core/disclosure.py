"""How many people a label stands for. It may be shown only if they reach `minimum_cell`.

One record can be in thousands of pairs, on either side of them, so pairs are never what is counted.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from linkqa.core.arrays import Codes, Mask


def records_behind(labels: Codes, left: Codes, right: Codes) -> Codes:
    """Count the fewest records that between them are in every pair with each label.

    That is never more than either side's distinct records, so it is safe whichever record of a pair
    the label describes. By König's theorem it is the size of a largest matching of the pairs.

    Args:
        labels: Each pair's label, numbered from 0.
        left: A number that identifies each pair's left record.
        right: The same for its right record.

    Returns:
        The count for each label, up to the highest.

    >>> records_behind(np.array([0, 0, 1, 1]), np.array([7, 7, 7, 8]), np.array([1, 2, 1, 2]))
    array([1, 2])
    """
    if not len(labels):
        return np.zeros(0, np.intp)
    kinds = int(labels.max()) + 1
    # A record is a separate node under each of its labels, so one matching serves them all.
    (rows, nodes), (columns, _) = (
        pd.factorize(pd.factorize(records)[0] * kinds + labels) for records in (left, right)
    )
    # Among links, nearly every pair has both of its records to itself, and is surely matched.
    alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    (rows, entangled), (columns, others) = (pd.factorize(ends[~alone]) for ends in (rows, columns))
    matched = nodes[entangled[_matched(rows, columns, len(entangled), len(others))]] % kinds
    return np.bincount(np.append(labels[alone], matched), minlength=kinds)


def _matched(rows: Codes, columns: Codes, height: int, width: int) -> Mask:
    """The rows in a largest matching, as a flow. SciPy's own matching can take hours on pairs."""
    source, sink = height + width, height + width + 1
    tails = np.concatenate([np.full(height, source), rows, height + np.arange(width)])
    heads = np.concatenate([np.arange(height), height + columns, np.full(width, sink)])
    edges = tails.astype(np.int32), heads.astype(np.int32)
    graph = csr_array((np.ones(len(tails), np.int32), edges), (sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink).flow
    return np.asarray(flow[[source]].toarray()[0, :height] > 0)


def common_values(pairs: pd.DataFrame, column: str, minimum: int) -> list[str]:
    """List the values of a column that have at least `minimum` records behind them.

    Args:
        pairs: A table with `id_l` and `id_r`.
        column: The column of labels. A missing value is no label.
        minimum: The fewest records that a label needs.

    Returns:
        The values, those with the most records first.
    """
    pairs = pairs[pairs[column].notna()]
    codes, values = pd.factorize(pairs[column].astype("str"), sort=True)
    records = records_behind(codes, *(pd.factorize(pairs[id_])[0] for id_ in ("id_l", "id_r")))
    return [
        values[place] for place in np.argsort(-records, kind="stable") if records[place] >= minimum
    ]
