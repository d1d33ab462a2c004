"""The records of a large file that are most like each of a few others, with no blocking.

Similarity is the cosine of two records' features, each weighted by its rarity (the log of its
inverse document frequency). The file passes once, a batch at a time.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from linkqa.frame.engine.features import as_features, record_features

KEY = ["id", "source"]
_QUERIES_AT_ONCE = 200
_CONTENDERS_KEPT = 1.5
"""The contenders are sorted, and the worst dropped, once they are so many times those wanted."""


def featured(records: pa.Table, shared: Sequence[str]) -> pa.RecordBatch:
    """Each record's `id`, `source` and `features`. `shared` names the fields of both files."""
    features = record_features(records.drop_columns(KEY), shared)
    lists = pa.ListArray.from_arrays(features.indptr, features.indices)
    keys = [records[name].combine_chunks() for name in KEY]
    return pa.record_batch([*keys, lists], names=[*KEY, "features"])


def most_similar(
    wanted: pa.RecordBatch,
    batches: Iterable[pa.RecordBatch],
    *,
    most: int,
    blend: csr_array | None = None,
    each: Callable[..., Iterable[pd.DataFrame]] = map,
) -> pd.DataFrame:
    """For each row of `wanted`, up to `most` similar records: `row`, `id` and `source`.

    All records are as `featured` gives them. Rarity is judged on the first batch, so the
    file should come in random order. Each row's best come first, and ties go to the earlier record.
    A record that shares no feature is never returned. With `blend`, the rows are its own, and each
    stands for the wanted records mixed in those proportions. `each` may share the batches among
    threads, so long as it keeps their order.
    """
    batches = iter(batches)
    first = next(batches, None)
    if first is None or not wanted.num_rows:
        return pd.DataFrame(columns=["row", *KEY])
    rarity, queries = _rarity(_features(first)), _features(wanted)
    lengths = _lengths(queries, rarity)
    queries.data = rarity[queries.indices] / np.repeat(lengths, np.diff(queries.indptr))
    if blend is not None:
        queries = (blend @ queries).astype(np.float32)
    floors = np.zeros(queries.shape[0], np.float32)
    used = _Chosen(queries)
    queries = csr_array(queries[:, used.columns])
    starts = range(0, queries.shape[0], _QUERIES_AT_ONCE)
    groups = {start: _Queries(queries[start : start + _QUERIES_AT_ONCE]) for start in starts}

    def contenders_in(batch: pa.RecordBatch) -> pd.DataFrame:
        features = _features(batch)
        lengths, features = _lengths(features, rarity), used.of(features)
        found: list[pd.DataFrame] = []
        for start, group in groups.items():
            scores = group.products(features)
            scores /= lengths
            rows, positions = _contenders(scores, floors[start : start + len(scores)], most)
            records = batch.select(KEY).take(positions).to_pandas()
            found.append(records.assign(row=rows + start, score=scores[rows, positions]))
        return pd.concat(found)

    best: list[pd.DataFrame] = []
    for contenders in each(contenders_in, chain([first], batches)):
        best.append(contenders)
        if sum(map(len, best)) >= _CONTENDERS_KEPT * most * len(floors):
            best = [_keep_best(pd.concat(best), most, floors)]
    return _keep_best(pd.concat(best), most, floors)[["row", *KEY]].reset_index(drop=True)


def _features(records: pa.RecordBatch) -> csr_array:
    lists = records["features"]
    return as_features(lists.values.to_numpy().copy(), lists.offsets.to_numpy())


class _Chosen:
    """The `columns` of the features that any of some queries has."""

    def __init__(self, queries: csr_array) -> None:
        self.columns = np.unique(queries.indices)
        self._places = np.full(queries.shape[1], -1, np.int32)
        self._places[self.columns] = np.arange(len(self.columns))

    def of(self, features: csr_array) -> csr_array:
        """`features[:, columns]`, at a cost that does not grow with the number of all features."""
        if len(self.columns) == features.shape[1]:
            return features
        places = self._places.take(features.indices)
        kept = np.flatnonzero(places >= 0)
        starts = kept.searchsorted(features.indptr).astype(np.int32)
        shape = features.shape[0], len(self.columns)
        return csr_array((np.ones(len(kept), np.float32), places.take(kept), starts), shape)


class _Queries:
    """A few queries, which are scored together."""

    def __init__(self, queries: csr_array) -> None:
        self._used = _Chosen(queries)
        self._weights = queries[:, self._used.columns].T

    def products(self, features: csr_array) -> NDArray[np.float32]:
        """For each query and each record, the query's weights of the record's features."""
        # Nearly every record shares something with every query, so a dense product is quicker.
        return np.asarray(self._used.of(features) @ self._weights.toarray(order="C")).T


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
