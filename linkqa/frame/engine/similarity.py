"""The records of a large file that are most like each of a few others, with no blocking.

Similarity is the cosine of two records' features, each weighted by its rarity (the log of its
inverse document frequency). The file passes once, a batch at a time.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from linkqa.frame.engine.features import record_features
from linkqa.tables.header import fold

KEY = ["id", "source"]
_QUERIES_AT_ONCE = 200


def most_similar(
    wanted: pa.Table, batches: Iterable[pa.Table], *, most: int, blend: csr_array | None = None
) -> pd.DataFrame:
    """For each row of `wanted`, up to `most` similar records: `row`, `id` and `source`.

    Every table has `id`, `source` and text fields. Rarity is judged on the first batch, so the
    file should come in random order. Each row's best come first, and ties go to the earlier record.
    A record that shares no feature is never returned. With `blend`, the rows are its own, and each
    stands for the wanted records mixed in those proportions.
    """
    batches = iter(batches)
    first = next(batches, None)
    if first is None or not wanted.num_rows:
        return pd.DataFrame(columns=["row", *KEY])
    others = set(map(fold, first.drop_columns(KEY).column_names))
    shared = [name for name in wanted.drop_columns(KEY).column_names if fold(name) in others]
    rarity = _rarity(record_features(first.drop_columns(KEY), shared))
    queries = record_features(wanted.drop_columns(KEY), shared)
    lengths = _lengths(queries, rarity)
    queries.data = rarity[queries.indices] / np.repeat(lengths, np.diff(queries.indptr))
    if blend is not None:
        queries = (blend @ queries).astype(np.float32)
    floors = np.zeros(queries.shape[0], np.float32)
    best: list[pd.DataFrame] = []
    starts = range(0, queries.shape[0], _QUERIES_AT_ONCE)
    groups = {start: _Queries(queries[start : start + _QUERIES_AT_ONCE]) for start in starts}
    places = np.full(queries.shape[1], -1, np.int32)
    for batch in chain([first], batches):
        features = record_features(batch.drop_columns(KEY), shared)
        lengths = _lengths(features, rarity)
        for start, group in groups.items():
            scores = group.products(features, places) / lengths
            rows, positions = _contenders(scores, floors[start : start + len(scores)], most)
            found = batch.select(KEY).take(positions).to_pandas()
            best.append(found.assign(row=rows + start, score=scores[rows, positions]))
        best = [_keep_best(pd.concat(best), most, floors)]
    return best[0][["row", *KEY]].reset_index(drop=True)


class _Queries:
    """Some queries, with only the features that any of them has."""

    def __init__(self, queries: csr_array) -> None:
        self._used = np.unique(queries.indices)
        self._weights = queries[:, self._used].T

    def products(self, features: csr_array, places: NDArray[np.int32]) -> NDArray[np.float32]:
        """For each query and each record, the query's weights of the record's features.

        `places` is room to work in, with -1 for each feature.
        """
        places[self._used] = np.arange(len(self._used))
        rows = places.take(features.indices)
        places[self._used] = -1
        kept = np.flatnonzero(rows >= 0)
        starts = kept.searchsorted(features.indptr).astype(np.int32)
        shape = features.shape[0], len(self._used)
        held = csr_array((np.ones(len(kept), np.float32), rows.take(kept), starts), shape)
        # Nearly every record shares something with every query, so a dense product is quicker.
        return np.asarray(held @ self._weights.toarray(order="C")).T


def _lengths(features: csr_array, rarity: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths: NDArray[np.float32] = np.sqrt(np.maximum(features @ rarity, 1e-9))
    return lengths


def _rarity(features: csr_array) -> NDArray[np.float32]:
    return rarity_of(np.bincount(features.indices, minlength=features.shape[1]), features.shape[0])


def rarity_of(holders: NDArray[np.int64], records: int) -> NDArray[np.float32]:
    """The weight of each feature, from how many of the records have it."""
    return np.log((records + 2) / (holders + 1)).astype(np.float32)


def _contenders(
    scores: NDArray[np.float32], floors: NDArray[np.float32], most: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and positions of the scores that may be among a row's best."""
    above = scores > floors[:, None]
    positions, rows = np.divmod(np.flatnonzero(above.T), len(scores))
    if len(crowded := np.flatnonzero(np.bincount(rows) > most)):
        for row in crowded:
            least = np.partition(scores[row], -most)[-most]
            above[row] = scores[row] > least
            above[row, np.flatnonzero(scores[row] == least)[:most]] = True
        positions, rows = np.divmod(np.flatnonzero(above.T), len(scores))
    return rows, positions


def _keep_best(found: pd.DataFrame, most: int, floors: NDArray[np.float32]) -> pd.DataFrame:
    """Each row's best so far. Raises `floors` to the score that a later record must beat."""
    found = found.sort_values(["row", "score"], ascending=[True, False], kind="stable")
    spare = most - 1 - found.groupby("row").cumcount().to_numpy()
    last = found[spare == 0]
    floors[last["row"]] = last["score"]
    return found[spare >= 0]
