"""MurmurHash64A (Austin Appleby, public domain) of whole columns at once.

The draw needs a hash that anyone can reproduce for good. DuckDB's own changes between versions, and
its SHA-1 takes four times as long as this.
"""

import numpy as np
import pyarrow as pa

from linkqa.frame.fingerprints import Fingerprints

_FACTOR = 0xC6A4A7935BD1E995
_SHIFT = 47
_WORD = 8
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(_WORD)], np.uint64)


def hash_texts(texts: pa.StringArray) -> Fingerprints:
    """The hash of each text's UTF-8 bytes, with seed 0."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset).astype(np.intp)
    padded = np.concatenate([np.frombuffer(data, np.uint8), np.zeros(_WORD, np.uint8)])
    word_at = np.ndarray(len(padded) - _WORD + 1, "<u8", padded.data, strides=(1,))
    starts, sizes = bounds[:-1], np.diff(bounds)
    state = sizes.astype(np.uint64) * _FACTOR
    for done in range(0, sizes.max(initial=0) - _WORD + 1, _WORD):
        rows = slice(None) if sizes.min() >= done + _WORD else np.flatnonzero(sizes >= done + _WORD)
        state[rows] = _absorb(state[rows], word_at[starts[rows] + done])
    spare = sizes & (_WORD - 1)
    state ^= word_at[bounds[1:] - spare] & _FIRST_BYTES.take(spare)
    np.multiply(state, _FACTOR, out=state, where=spare > 0)
    return _finish(state)


def hash_words(*columns: Fingerprints) -> Fingerprints:
    """The hash of each row of 64-bit numbers, taken as little-endian bytes, with seed 0."""
    state = np.array([_WORD * len(columns)], np.uint64) * _FACTOR
    for words in columns:
        state = _absorb(state, words)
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
