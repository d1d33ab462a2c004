"""64-bit fingerprints of keys, made a whole block at once.

A fingerprint is MurmurHash64A (Austin Appleby, public domain). The draw needs a hash that anyone
can reproduce for good. DuckDB's own changes between versions, and its SHA-1 takes four times as
long as this.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Fingerprints = NDArray[np.uint64]

LARGEST = np.uint64(2**64 - 1)


_FACTOR = 0xC6A4A7935BD1E995
_SHIFT = 47
_WORD = 8
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(_WORD)], np.uint64)


def distinct(values: Fingerprints) -> Fingerprints:
    """In order. This sorts `values` in place, which is far faster than `np.unique`."""
    values.sort()
    return values.take(run_starts(values))


def sort_order(values: Fingerprints) -> NDArray[np.int64]:
    """A stable `np.argsort`, but far faster: each is sorted with its position in its last bits."""
    last_bits = np.uint64(2 ** len(values).bit_length() - 1)
    numbered = values & ~last_bits
    numbered |= np.arange(len(values), dtype=np.uint64)
    numbered.sort()
    numbered &= last_bits
    order = numbered.view(np.int64)
    # Only two that differ in nothing but those bits can be out of order.
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        return order.take(np.argsort(ordered, kind="stable"))
    return order


def run_starts(values: NDArray[np.integer]) -> NDArray[np.intp]:
    """The position of each value that differs from the one before it."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])


def text_bytes(texts: pa.StringArray) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The UTF-8 bytes of all the texts in a row, and the size of each."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], np.diff(bounds)


def hash_texts(texts: pa.StringArray) -> Fingerprints:
    """The hash of each text's UTF-8 bytes, with seed 0."""
    data, sizes = text_bytes(texts)
    padded = np.append(data, np.zeros(_WORD, np.uint8))
    word_at = np.ndarray(len(data) + 1, "<u8", padded.data, strides=(1,))
    if len(data) and sizes.min() == sizes.max():
        return _hash_alike(word_at[:-1].reshape(len(texts), -1))
    ends = np.cumsum(sizes, dtype=np.intp)
    starts, state = ends - sizes, sizes.astype(np.uint64) * _FACTOR
    for done in range(0, sizes.max(initial=0) - _WORD + 1, _WORD):
        rows = np.flatnonzero(sizes >= done + _WORD)
        state[rows] = _absorb(state.take(rows), word_at[starts.take(rows) + done])
    spare = sizes & (_WORD - 1)
    state ^= word_at[ends - spare] & _FIRST_BYTES.take(spare)
    return _finish(np.where(spare > 0, state * _FACTOR, state))


def hash_words(*columns: Fingerprints) -> Fingerprints:
    """The hash of each row of 64-bit numbers, taken as little-endian bytes, with seed 0."""
    state = np.array([_WORD * len(columns)], np.uint64) * _FACTOR
    for words in columns:
        state = _absorb(state, words)
    return _finish(state)


def _hash_alike(word_at: Fingerprints) -> Fingerprints:
    """Most ids are of one length, and their words lie at even steps. A row is one text."""
    size = word_at.shape[1]
    state = np.array([size], np.uint64) * _FACTOR
    for done in range(0, size - _WORD + 1, _WORD):
        state = _absorb(state, word_at[:, done])
    if spare := size % _WORD:
        state = (state ^ word_at[:, size - spare] & _FIRST_BYTES[spare]) * _FACTOR
    return _finish(state)


def _absorb(state: Fingerprints, words: Fingerprints) -> Fingerprints:
    mixed = words * _FACTOR
    mixed ^= mixed >> _SHIFT
    mixed *= _FACTOR
    mixed ^= state
    mixed *= _FACTOR
    return mixed


def _finish(state: Fingerprints) -> Fingerprints:
    state ^= state >> _SHIFT
    state *= _FACTOR
    state ^= state >> _SHIFT
    return state
