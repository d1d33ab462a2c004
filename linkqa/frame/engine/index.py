"""Finding fingerprints among sorted ones, a whole block at once, with few trips to memory."""

from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Codes, Mask
from linkqa.frame.engine.disk_columns import blocks
from linkqa.frame.engine.fingerprints import LARGEST, Fingerprints, run_starts

_ONE = np.uint64(1)


@dataclass(frozen=True)
class Index:
    """The positions of fingerprints in the sorted array `known`, which ends with LARGEST.

    Fingerprints are evenly spread, so their leading bits put them in *slots* that are mostly empty.
    Each word of the `directory` covers 32 slots. Its low half marks those that are taken, and its
    high half counts the fingerprints in earlier words. Together they point at a fingerprint, or
    just short of it where two share a slot.
    """

    known: Fingerprints
    directory: Fingerprints

    @property
    def absent(self) -> int:
        """The position of every fingerprint that is not known."""
        return len(self.known) - 1

    def find(self, wanted: Fingerprints) -> Codes:
        """The first position of each."""
        return self._search(wanted, *self._words(wanted))

    def find_all(self, wanted: Fingerprints) -> tuple[Codes, Codes]:
        """Every coincidence, as a position in `wanted` and one here. It is quick where few are."""
        words, bits = self._words(wanted)
        likely = np.flatnonzero((words & bits).astype(bool))
        first = self._search(wanted.take(likely), words.take(likely), bits.take(likely))
        which = likely.compress(first != self.absent)
        found = [(which, first.compress(first != self.absent))]
        while len(which):
            positions = found[-1][1] + 1
            again = (positions != self.absent) & (self.known.take(positions) == wanted.take(which))
            which = which[again]
            found.append((which, positions[again]))
        which, positions = map(np.concatenate, zip(*found, strict=True))
        return which, positions

    def holds(self, wanted: Fingerprints) -> Mask:
        held = np.zeros(len(wanted), bool)
        for block in blocks(len(wanted)):
            held[block][self.find_all(wanted[block])[0]] = True
        return held

    def _words(self, wanted: Fingerprints) -> tuple[Fingerprints, Fingerprints]:
        """Each one's word of the directory, and its own bit in that."""
        slots = (wanted - self.known[0]) >> _shift(self.known)
        words = self.directory.take((slots >> 5).view(np.int64), mode="clip")
        slots &= 31
        return words, _ONE << slots

    def _search(self, wanted: Fingerprints, words: Fingerprints, bits: Fingerprints) -> Codes:
        positions: Codes = ((words >> 32) + np.bitwise_count(words & (bits - _ONE))).view(np.int64)
        found = self.known.take(positions, mode="clip")
        short = np.flatnonzero(found < wanted)
        while len(short):
            positions[short] = further = positions.take(short) + 1
            found[short] = there = self.known.take(further)
            short = short.compress(there < wanted.take(short))
        positions[found != wanted] = self.absent
        return positions


def index_of(fingerprints: Fingerprints) -> Index:
    """The index of some sorted fingerprints."""
    known = np.append(fingerprints, LARGEST)
    return Index(known, directory_of(known))


def directory_of(known: Fingerprints) -> Fingerprints:
    """The `directory` of an index. Its last word is for all that lie beyond the fingerprints."""
    least, shift, fingerprints = known[0], _shift(known), known[:-1]
    halves = np.zeros(((_span(known) >> shift + 5) + 2, 2), "<u4")
    for block in blocks(len(fingerprints)) if len(fingerprints) else ():
        slots = (fingerprints[block] - least) >> shift
        words = (slots >> 5).view(np.int64)
        firsts = run_starts(words)
        words = words.take(firsts)
        halves[words, 0] |= np.bitwise_or.reduceat((_ONE << (slots & 31)).astype("u4"), firsts)
        halves[words + 1, 1] += np.diff(firsts, append=len(slots)).astype("u4")
    np.cumsum(halves[:, 1], out=halves[:, 1])
    return halves.view("<u8").ravel()


def _span(known: Fingerprints) -> int:
    return int(known[-2] - known[0]) if len(known) > 1 else 0


def _shift(known: Fingerprints) -> int:
    """The low bits that a slot leaves out, so that each fingerprint has up to 16 slots."""
    return max(0, _span(known).bit_length() - len(known).bit_length() - 3)
