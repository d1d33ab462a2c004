"""Where a record has at most one partner, a pair's rivals say more than its own weight w.

They are the other pairs that share one of its records:

    margin = w - log2(1 + the sum of 2^w over its rivals)

Records are told apart by their fingerprints. Two that shared one would pool their rivals, which
could only blur the ranking.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linkqa.arrays import Floats, Mask
from linkqa.frame.fingerprints import Fingerprints, Index, at, distinct
from linkqa.frame.outlines import Outline
from linkqa.frame.spools import BLOCK_ROWS, Spool, spool
from linkqa.sampling.strata import Side

LARGEST_WEIGHT = 80
FAINTEST_RIVAL = -7
"""A rival with a lower weight would move a margin by about 0.01 at most, and is not counted."""
UNIT = 2**20
"""Odds are whole numbers of 1 / UNIT and are summed exactly, so that row order cannot matter."""
RECORDS_AT_ONCE = 2**23

_BASE = 2.0**34
_DIGITS = 3

_Contenders = tuple[Fingerprints, Floats, bool]
"""A block of the rows that count: their records, their weights, and whether they are links."""


def capped(weight: Floats) -> Floats:
    return np.clip(weight, -LARGEST_WEIGHT, LARGEST_WEIGHT)


def odds(weight: Floats) -> Floats:
    """What a pair adds to the sums of its records."""
    whole = np.floor(np.exp2(np.clip(weight, FAINTEST_RIVAL, LARGEST_WEIGHT)) * UNIT)
    return np.where(weight >= FAINTEST_RIVAL, whole, 0)


def contest(side: Side, weight: Floats, left: Floats, right: Floats) -> tuple[Floats, Mask]:
    """From the sums for its two records, each pair's margin and whether it is contested."""
    own = odds(weight)
    rivals = (np.abs(left) - own + (np.abs(right) - own)) / UNIT
    margin = capped(weight) - np.log2(1 + rivals)
    if side == "link":
        return margin, rivals > 2 * np.exp2(weight)
    return margin, np.signbit(left) | np.signbit(right)


@dataclass(frozen=True)
class RecordSums:
    """For each row of a table, the odds of all its record's pairs, negated if that one is linked.

    The last records to be summed are in memory, and the rows of any `earlier` ones are on disk.
    """

    keys: Spool
    index: Index
    sums: Floats
    earlier: Spool | None

    def __getitem__(self, block: int) -> Floats:
        places = self.index.find(self.keys[block])
        sums = at(self.sums, places)
        if self.earlier is None:
            return sums
        return np.where(places == self.index.absent, self.earlier[block], sums)

    def spill(self, scratch: Path) -> Spool:
        spilled = spool((self[block] for block in self.keys.blocks), scratch, np.float64)
        if self.earlier:
            self.earlier.delete()
        return spilled


def record_sums(
    key: str, outlines: Mapping[Side, Outline], scratch: Path
) -> dict[Side, RecordSums]:
    """The sums for each side's records under `key`."""
    earlier: dict[Side, Spool] = {}
    after = None
    while True:
        index = Index(_next_records((keys for keys, _, _ in _contenders(key, outlines)), after))
        sums = _sums(index, _contenders(key, outlines))
        found = {
            side: RecordSums(pairs[key], index, sums, earlier.get(side))
            for side, pairs in outlines.items()
        }
        if index.absent < RECORDS_AT_ONCE:
            return found
        earlier = {side: each.spill(scratch) for side, each in found.items()}
        after = index.greatest
        del index, sums, found


def _contenders(key: str, outlines: Mapping[Side, Outline]) -> Iterator[_Contenders]:
    links = outlines["link"]
    for keys, weight, in_pairs in zip(links[key], links["weight"], links["flag"], strict=True):
        # A link that the pairs score is counted there, which saves setting the links apart.
        yield keys, np.where(in_pairs, np.nan, weight), True
    if pairs := outlines.get("non_link"):
        for keys, weight in zip(pairs[key], pairs["weight"], strict=True):
            rivals = np.flatnonzero(weight >= FAINTEST_RIVAL)
            yield keys.take(rivals), weight.take(rivals), False


def _next_records(blocks: Iterable[Fingerprints], after: np.uint64 | None) -> Fingerprints:
    """The least distinct fingerprints above `after`, as many as are summed at once."""
    held, size = np.empty(3 * RECORDS_AT_ONCE + BLOCK_ROWS, np.uint64), 0
    for block in blocks:
        later = block if after is None else block.compress(block > after)
        if size + len(later) > len(held):
            least = distinct(held[:size])[:RECORDS_AT_ONCE]
            held[: len(least)], size = least, len(least)
        held[size : size + len(later)] = later
        size += len(later)
    return distinct(held[:size])[:RECORDS_AT_ONCE]


def _sums(index: Index, contenders: Iterable[_Contenders]) -> Floats:
    """Odds reach 2^100, so each of their three digits in base 2^34 has its own integer sum."""
    digits = np.zeros((_DIGITS, index.absent + 1), np.int64)
    linked = np.zeros(index.absent + 1, bool)
    for keys, weight, are_links in contenders:
        places, rest = index.find(keys), odds(weight)
        if are_links:
            linked[places] = True
        for digit in digits:
            carried = np.floor(rest / _BASE)
            np.add.at(digit, places, (rest - carried * _BASE).astype(np.int64))
            larger = np.flatnonzero(carried > 0)
            places, rest = places.take(larger), carried.take(larger)
    sums = np.zeros(len(linked))
    for power, digit in enumerate(digits):
        sums += digit * _BASE**power
    np.negative(sums, out=sums, where=linked)
    sums[index.absent] = 0
    return sums
