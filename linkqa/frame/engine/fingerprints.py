"""64-bit fingerprints of keys, made and looked up a whole block at once.

A fingerprint is MurmurHash64A (Austin Appleby, public domain). The draw needs a hash that anyone
can reproduce for good. DuckDB's own changes between versions, and its SHA-1 takes four times as
long as this.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Mask

Fingerprints = NDArray[np.uint64]
_Item = TypeVar("_Item", bound=np.generic)

LARGEST = np.uint64(2**64 - 1)


_FACTOR = 0xC6A4A7935BD1E995
_SHIFT = 47
_WORD = 8
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(_WORD)], np.uint64)


@dataclass(frozen=True)
class KeyRange:
    """A range of fingerprints, from `least` up to `end`, that is few enough to hold at once."""

    least: int = 0
    end: int = 2**64

    def holds(self, values: Fingerprints) -> Mask:
        return values - np.uint64(self.least) < self.end - self.least

    def positions(self, values: Fingerprints) -> Codes | slice:
        return slice(None) if self == KeyRange() else np.flatnonzero(self.holds(values))


def key_ranges(size: int, at_once: int) -> list[KeyRange]:
    """Equal ranges, so many that each has fewer than about `at_once` of `size` fingerprints."""
    count = size // at_once + 1
    return [KeyRange(*ends) for ends in pairwise(2**64 * k // count for k in range(count + 1))]


class Index:
    """The positions of fingerprints in a sorted array.

    They are evenly spread, so a fingerprint's leading bits point at it or just short of it.
    """

    def __init__(self, known: Fingerprints) -> None:
        self.absent = len(known)
        """The position of every fingerprint that is not known."""
        self._known = np.append(known, LARGEST)
        self._least = self._known[0]
        span = int(known[-1] - self._least) if len(known) else 0
        self._shift = np.uint64(min(63, max(0, span.bit_length() - len(known).bit_length() - 1)))
        self._starts = np.zeros((span >> int(self._shift)) + 2, np.int32)
        np.add.at(self._starts[1:], (known - self._least) >> self._shift, np.int32(1))
        np.cumsum(self._starts, out=self._starts)

    def find(self, wanted: Fingerprints) -> Codes:
        """The first position of each."""
        slots = np.minimum((wanted - self._least) >> self._shift, len(self._starts) - 1)
        positions: Codes = at(self._starts, slots.view(np.int64)).astype(np.intp)
        found = at(self._known, positions)
        short = np.flatnonzero(found < wanted)
        while len(short):
            positions[short] = further = positions.take(short) + 1
            found[short] = there = self._known.take(further)
            short = short.compress(there < wanted.take(short))
        positions[found != wanted] = self.absent
        return positions

    def find_all(self, wanted: Fingerprints) -> tuple[Codes, Codes]:
        """Every coincidence, as a position in `wanted` and a position here."""
        first = self.find(wanted)
        which = np.flatnonzero(first != self.absent)
        found = [(which, first.take(which))]
        while len(which):
            positions = found[-1][1] + 1
            again = (positions != self.absent) & (self._known.take(positions) == wanted.take(which))
            which = which[again]
            found.append((which, positions[again]))
        which, positions = map(np.concatenate, zip(*found, strict=True))
        return which, positions


def at(table: NDArray[_Item], positions: Codes) -> NDArray[_Item]:
    """`table[positions]`, a third faster on a large table. None is out of range, so none wraps."""
    return table.take(positions, mode="wrap")


def distinct(values: Fingerprints) -> Fingerprints:
    """In order. This sorts `values` in place, which is far faster than `np.unique`."""
    values.sort()
    return values.compress(np.append(True, values[1:] != values[:-1])[: len(values)])


def gathered(blocks: Iterable[Fingerprints], expected: int) -> Fingerprints:
    """One array of all the blocks, which are not held twice unless they are more than expected."""
    joined, size = np.empty(expected, np.uint64), 0
    for block in blocks:
        if size + len(block) > len(joined):
            joined = np.resize(joined, 2 * (size + len(block)))
        joined[size : size + len(block)] = block
        size += len(block)
    return joined[:size]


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
