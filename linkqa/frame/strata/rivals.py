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

from linkqa.core.arrays import Floats, Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.fingerprints import Fingerprints, Index, Share, at, distinct
from linkqa.frame.engine.outlines import Outline
from linkqa.frame.engine.spools import BLOCK_ROWS, Spool, spool

WEIGHT_CAP = 80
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
    return np.clip(weight, -WEIGHT_CAP, WEIGHT_CAP)


def odds(weight: Floats) -> Floats:
    """What a pair adds to the sums of its records."""
    whole = np.floor(np.exp2(np.clip(weight, FAINTEST_RIVAL, WEIGHT_CAP)) * UNIT)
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
    rest = Share()
    while True:
        share, index = _first_records(_contenders(key, outlines, rest), rest)
        sums = _sums(index, _contenders(key, outlines, share))
        found = {
            side: RecordSums(pairs[key], index, sums, earlier.get(side))
            for side, pairs in outlines.items()
        }
        if share == rest:
            return found
        earlier = {side: each.spill(scratch) for side, each in found.items()}
        rest = Share(share.end)
        del index, sums, found


def _contenders(key: str, outlines: Mapping[Side, Outline], share: Share) -> Iterator[_Contenders]:
    links = outlines["link"]
    for keys, weight, in_pairs in zip(links[key], links["weight"], links["flag"], strict=True):
        # A link that the pairs score is counted there, which saves setting the links apart.
        kept = share.places(keys)
        yield keys[kept], np.where(in_pairs, np.nan, weight)[kept], True
    if pairs := outlines.get("non_link"):
        for keys, weight in zip(pairs[key], pairs["weight"], strict=True):
            rivals = np.flatnonzero((weight >= FAINTEST_RIVAL) & share.holds(keys))
            yield keys.take(rivals), weight.take(rivals), False


def _first_records(contenders: Iterable[_Contenders], share: Share) -> tuple[Share, Index]:
    """As much of a share as holds the records that can be summed at once, and their index."""
    held, size = np.empty(3 * RECORDS_AT_ONCE + BLOCK_ROWS, np.uint64), 0

    def thin() -> Fingerprints:
        nonlocal share
        records = distinct(held[:size])
        if len(records) > RECORDS_AT_ONCE:
            share = Share(share.least, int(records[RECORDS_AT_ONCE]))
        return records[:RECORDS_AT_ONCE]

    for keys, _, _ in contenders:
        if size + len(keys) > len(held):
            records = thin()
            held[: len(records)], size = records, len(records)
        kept = keys[share.places(keys)]
        held[size : size + len(kept)] = kept
        size += len(kept)
    index = Index(thin())
    return share, index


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
