"""A pair's margin over its *rivals*, which are the other pairs that share one of its records.

Where a record has at most one partner, they say more than the pair's own weight w:

    margin = w - log2(1 + the sum of 2^w over its rivals)

Records are told apart by their fingerprints. Two that shared one would pool their rivals, which
could only blur the ranking.
"""

from collections.abc import Mapping

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.core.pairs import Side
from linkqa.frame.engine.disk_columns import Block, DiskColumn, in_blocks
from linkqa.frame.engine.fingerprints import Fingerprints, run_starts, sort_order
from linkqa.frame.engine.hashed_pairs import HashedPairs
from linkqa.frame.engine.shuffle import Lookup, make_lookup
from linkqa.frame.engine.workers import Workers

WEIGHT_CAP = 80
FAINTEST_RIVAL = -7
"""A rival with a lower weight would move a margin by about 0.01 at most, and is not counted."""
UNIT = 2**20
"""Odds are whole numbers of 1 / UNIT and are summed exactly, so that row order cannot matter."""

_BASE = 2.0**34
_DIGITS = 3


def capped(weight: Floats) -> Floats:
    return np.clip(weight, -WEIGHT_CAP, WEIGHT_CAP)


def odds(weight: Floats) -> Floats:
    """What a pair adds to the sums of its records."""
    counts, whole = np.flatnonzero(weight >= FAINTEST_RIVAL), np.zeros(len(weight))
    whole[counts] = np.floor(np.exp2(np.minimum(weight.take(counts), WEIGHT_CAP)) * UNIT)
    return whole


def contest(side: Side, weight: Floats, *sums: Floats) -> tuple[Floats, Mask]:
    """From the sums for its records, each pair's margin and whether it is contested."""
    own = odds(weight)
    rivals = sum(np.abs(of_record) - own for of_record in sums) / UNIT
    margin = capped(weight) - np.log2(1 + rivals)
    if side == "link":
        return margin, rivals > 2 * np.exp2(weight)
    return margin, np.any([*map(np.signbit, sums)], axis=0)


def record_sums(
    workers: Workers, hashed: Mapping[Side, HashedPairs], linked: DiskColumn, key: str
) -> Lookup:
    """For each record under `key`, the odds of all its pairs, negated if it is linked.

    `linked` says which of the hashed non-links are links after all.
    """

    def contenders(of: tuple[Side, int]) -> list[Block]:
        side, part = of
        keys, weight = hashed[side][key][part], hashed[side]["weight"][part]
        counts = weight >= FAINTEST_RIVAL
        if side == "link":
            # A link that counts among the pairs is left to them, which saves setting it apart.
            rest = np.flatnonzero(~(hashed[side]["flag"][part] & counts))
            return [keys.take(rest), -odds(weight.take(rest))]
        rivals = np.flatnonzero(counts)
        signs = 1 - 2 * linked[part].take(rivals).view(np.int8)
        return [keys.take(rivals), in_blocks(odds, weight.take(rivals)) * signs]

    parts = [(side, part) for side, pairs in hashed.items() for part in pairs.parts]
    return make_lookup(workers, parts, contenders, _sums, rows=sum(p.size for p in hashed.values()))


def _sums(keys: Fingerprints, signed_odds: Floats) -> list[Block]:
    """Odds reach 2^100, so each of their three digits in base 2^34 has its own integer sum."""
    order = sort_order(keys)
    keys, signed_odds = keys.take(order), signed_odds.take(order)
    starts = run_starts(keys)
    bounds = np.append(starts, len(keys))

    def by_record(numbers: Block) -> Block:
        """Should a running total overflow, its differences are still exact."""
        running = np.zeros(len(numbers) + 1, np.int64)
        np.cumsum(numbers, dtype=np.int64, out=running[1:])
        return np.diff(running.take(bounds))

    sums, rest = np.zeros(len(starts)), np.abs(signed_odds)
    for power in range(_DIGITS):
        carried = np.floor(rest * (1 / _BASE))
        sums += by_record(rest - carried * _BASE) * _BASE**power
        if not (rest := carried).any():
            break
    return [keys.take(starts), np.copysign(sums, 0.5 - by_record(np.signbit(signed_odds)))]
