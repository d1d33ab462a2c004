"""What makes two records alike, with no knowledge of what their fields mean.

A record is a set of features. Runs of three characters survive typing errors, and are not tied to
a field, so swapped names and differently named columns still meet. Whole values, and nearby
amounts and dates, are tied to the fields that both files have.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from linkqa.frame.engine.fingerprints import hash_texts
from linkqa.tables.header import fold

FEATURE_BITS = 22
LONGEST_VALUE = 300
"""Characters of a field that are compared. Free text past this adds time and no evidence."""

_AMOUNT_STEPS = (0.01, 0.03, 0.1, 0.3)
"""Widths of the bins of log(amount): amounts in one bin differ by at most about this share."""
_DAY_STEPS = (4, 8, 16, 32)
_AMOUNT = r"^-?\d{1,15}[.,]\d{1,15}$"
_PLAIN = "^([a-z0-9]+( [a-z0-9]+)*)?$"
_SORTED_ROWS = 2 ** (32 - FEATURE_BITS)
_MIX = np.uint64(0x9E3779B97F4A7C15)

Features = tuple[NDArray[np.intp], NDArray[np.uint64]]
"""The row and the code of each feature."""


def record_features(records: pa.Table, shared: Sequence[str]) -> csr_array:
    """A row for each record, with 1 for each feature that it has. Every column is text.

    `shared` names the fields that both files have.
    """
    if not records.num_columns:
        return csr_array((records.num_rows, 2**FEATURE_BITS), dtype=np.float32)
    # Most values recur, so the features of each are found once, and then dealt out to its records.
    text = pa.large_string()
    fields = [
        pc.dictionary_encode(pc.fill_null(one, "").cast(text).combine_chunks())
        for one in records.columns
    ]
    sizes = [len(field.dictionary) for field in fields]
    places = {fold(name): place for place, name in enumerate(shared)}
    of_values = _value_features(
        pa.concat_arrays([field.dictionary for field in fields]),
        np.repeat([places.get(fold(name), -1) for name in records.column_names], sizes),
    )
    values = np.column_stack([field.indices for field in fields]) + np.cumsum([0, *sizes[:-1]])
    cells = of_values[values.ravel()]
    return _once_each(cells.indices, cells.indptr[:: len(fields)])


def _once_each(codes: NDArray[np.int32], starts: NDArray[np.int32]) -> csr_array:
    """Rows of features with no repeats. A row and a code fit in 32 bits, which sort fast."""
    rows = len(starts) - 1
    keys = (np.arange(rows, dtype=np.uint32) << FEATURE_BITS).repeat(np.diff(starts))
    keys |= codes.astype(np.uint32)
    is_repeat = np.zeros(len(keys), bool)
    for start, end in pairwise([*starts[:-1:_SORTED_ROWS], len(keys)]):
        some = keys[start:end]
        some.sort()
        is_repeat[start + 1 : end] = some[1:] == some[:-1]
    kept = (keys[~is_repeat] & (2**FEATURE_BITS - 1)).view(np.int32)
    return as_features(kept, starts - np.flatnonzero(is_repeat).searchsorted(starts))


def as_features(codes: NDArray[np.int32], starts: NDArray[np.integer]) -> csr_array:
    """The rows that begin at these `starts` among the codes, with 1 for each feature."""
    cells = np.ones(len(codes), np.float32), codes, starts.astype(np.int32)
    return csr_array(cells, shape=(len(starts) - 1, 2**FEATURE_BITS))


def _value_features(values: pa.Array, places: NDArray[np.intp]) -> csr_array:
    """A row for each value. `places` has its field's among the shared ones, or else -1."""
    words = plain_words(values)
    found = [_trigrams(words)]
    for kind, (rows, codes) in enumerate([_whole(words), *_near(values)]):
        place = places.take(rows)
        tagged = codes * _MIX + (1 + 64 * place + kind).view(np.uint64)
        found.append((rows[place >= 0], tagged[place >= 0]))
    rows, codes = (np.concatenate(part) for part in zip(*found, strict=True))
    columns = ((codes * _MIX) >> np.uint64(64 - FEATURE_BITS)).astype(np.int32)
    starts = np.append(0, np.cumsum(np.bincount(rows, minlength=len(values))))
    return as_features(columns.take(np.argsort(rows, kind="stable")), starts)


def plain_words(values: pa.Array) -> pa.Array:
    """Lower case without accents, and a single space between words."""
    text = pc.ascii_lower(pc.utf8_slice_codeunits(values, 0, LONGEST_VALUE))
    text = pc.replace_substring(text, "-", "")
    # Most names, dates and addresses are plain by now, and need none of the slow steps.
    needs_work = pc.fill_null(pc.invert(pc.match_substring_regex(text, _PLAIN)), False)
    if not needs_work.true_count:
        return text
    rest = pc.utf8_lower(pc.utf8_normalize(text.filter(needs_work), "NFKD"))
    rest = pc.replace_substring_regex(rest, r"[\x{0300}-\x{036f}'\x{2019}-]+", "")
    rest = pc.utf8_trim_whitespace(pc.replace_substring_regex(rest, r"[^\pL\pN\pM]+", " "))
    return pc.replace_with_mask(text, needs_work, rest)


def _trigrams(words: pa.Array) -> Features:
    """Each character with its two neighbours. A value has a space before it and after it."""
    whole = pa.ListArray.from_arrays([0, len(words)], words)
    text = pc.binary_join(whole, pa.scalar(" ", words.type))[0].as_py()
    points = np.frombuffer(f" {text} ".encode("utf-32-le"), np.uint32).astype(np.uint64)
    codes = points[:-2] << np.uint64(42) | points[1:-1] << np.uint64(21) | points[2:]
    sizes = pc.utf8_length(words).to_numpy()
    spaces_between = np.cumsum(sizes[:-1] + 1) - 1
    return np.arange(len(words)).repeat(sizes), np.delete(codes, spaces_between)


def _whole(words: pa.Array) -> Features:
    rows = np.flatnonzero(pc.binary_length(words).to_numpy())
    return rows, hash_texts(words.cast(pa.string())).take(rows)


def _near(values: pa.Array) -> Iterator[Features]:
    """Bins of amounts and ISO dates. Each width has two grids, so that no edge parts neighbours."""
    marked = pc.indices_nonzero(pc.invert(pc.ascii_is_alnum(values)))
    if not len(marked):
        return
    values = values.take(marked)
    decimals = pc.if_else(pc.match_substring_regex(values, _AMOUNT), values, None)
    amounts = pc.cast(pc.replace_substring(decimals, ",", "."), pa.float64())
    sizes = np.log1p(np.abs(amounts.to_numpy(zero_copy_only=False)))
    dates = pc.strptime(pc.utf8_slice_codeunits(values, 0, 10), "%Y-%m-%d", "s", error_is_null=True)
    days = pc.cast(dates, pa.int64()).to_numpy(zero_copy_only=False) / 86_400
    for scale, steps in ((sizes, _AMOUNT_STEPS), (days, _DAY_STEPS)):
        rows = np.flatnonzero(~np.isnan(scale))
        for step in steps:
            for offset in (0, 0.5):
                bins = np.floor(scale[rows] / step + offset).astype(np.int64).view(np.uint64)
                yield marked.to_numpy().view(np.int64)[rows], bins
