"""Two ways in which a linker leaves each record with one link at most.

In both, whether a pair wins depends only on the pairs that score higher. So one resolution of all
pairs serves every threshold: its links are the winners that reach it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Mask
from linkqa.frame.engine.disk_columns import blocks

Records = Sequence[NDArray[np.integer]]
"""For each side whose records may have only one link, the number of each pair's record."""
Priorities = NDArray[np.uint64]

_ROUNDS = 4


def best_of_both(records: Records, priority: Priorities) -> Mask:
    """The pairs that have the highest priority among the pairs of each of their records."""
    wins = np.ones(len(priority), bool)
    for side in records:
        best = np.zeros(side.max(initial=0) + 1, np.uint64)
        for block in blocks(len(side)):
            np.maximum.at(best, side[block].astype(np.intp), priority[block])
        for block in blocks(len(side)):
            wins[block] &= best.take(side[block]) == priority[block]
    return wins


def best_first(records: Records, priority: Priorities, first: Mask) -> Mask:
    """The pairs that are linked if each is taken in turn, unless one of its records is in a link.

    `first` is what `best_of_both` gives. Those surely win, and so do the best of the pairs that
    they leave free. A long chain of rivals would take as many rounds, so the last go one by one.
    """
    taken = [np.zeros(side.max(initial=0) + 1, bool) for side in records]
    wins, left = first.copy(), np.flatnonzero(~first)
    winners: Mask | Codes = first
    for _ in range(_ROUNDS):
        for side, is_taken in zip(records, taken, strict=True):
            is_taken[side[winners]] = True
            left = left[~is_taken[side.take(left)]]
        winners = left[best_of_both([side.take(left) for side in records], priority.take(left))]
        wins[winners] = True
    for pair in left[np.argsort(priority.take(left))[::-1]]:
        ends = [(is_taken, side[pair]) for side, is_taken in zip(records, taken, strict=True)]
        if not any(is_taken[record] for is_taken, record in ends):
            wins[pair] = True
            for is_taken, record in ends:
                is_taken[record] = True
    return wins
