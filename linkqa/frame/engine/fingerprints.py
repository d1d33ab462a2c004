"""Looking up 64-bit fingerprints, a block of them at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Mask

Fingerprints = NDArray[np.uint64]
_Item = TypeVar("_Item", bound=np.generic)

LARGEST = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Share:
    """A range of fingerprints, from `least` up to `end`, that is few enough to hold at once."""

    least: int = 0
    end: int = 2**64

    def holds(self, values: Fingerprints) -> Mask:
        return values - np.uint64(self.least) < self.end - self.least

    def places(self, values: Fingerprints) -> Codes | slice:
        return slice(None) if self == Share() else np.flatnonzero(self.holds(values))


def shares(size: int, at_once: int) -> list[Share]:
    """Equal ranges, so many that each has fewer than about `at_once` of `size` fingerprints."""
    count = size // at_once + 1
    return [Share(*ends) for ends in pairwise(2**64 * k // count for k in range(count + 1))]


class Index:
    """The places of fingerprints in a sorted array.

    They are evenly spread, so a fingerprint's leading bits lead to its place or just short of it.
    """

    def __init__(self, known: Fingerprints) -> None:
        self.absent = len(known)
        """The place of every fingerprint that is not known."""
        self._known = np.append(known, LARGEST)
        self._least = self._known[0]
        span = int(known[-1] - self._least) if len(known) else 0
        self._shift = np.uint64(min(63, max(0, span.bit_length() - len(known).bit_length() - 1)))
        self._starts = np.zeros((span >> int(self._shift)) + 2, np.int32)
        np.add.at(self._starts[1:], (known - self._least) >> self._shift, np.int32(1))
        np.cumsum(self._starts, out=self._starts)

    def find(self, wanted: Fingerprints) -> Codes:
        """The first place of each."""
        slots = np.minimum((wanted - self._least) >> self._shift, len(self._starts) - 1)
        places: Codes = at(self._starts, slots.view(np.int64)).astype(np.intp)
        found = at(self._known, places)
        short = np.flatnonzero(found < wanted)
        while len(short):
            places[short] = further = places.take(short) + 1
            found[short] = there = self._known.take(further)
            short = short.compress(there < wanted.take(short))
        places[found != wanted] = self.absent
        return places

    def find_all(self, wanted: Fingerprints) -> tuple[Codes, Codes]:
        """Every coincidence, as a place in `wanted` and a place here."""
        first = self.find(wanted)
        which = np.flatnonzero(first != self.absent)
        found = [(which, first.take(which))]
        while len(which):
            places = found[-1][1] + 1
            again = (places != self.absent) & (self._known.take(places) == wanted.take(which))
            which = which[again]
            found.append((which, places[again]))
        which, places = map(np.concatenate, zip(*found, strict=True))
        return which, places


def at(table: NDArray[_Item], places: Codes) -> NDArray[_Item]:
    """`table[places]`, a third faster on a large table. No place is out of range, so none wraps."""
    return table.take(places, mode="wrap")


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
