"""A pair: the columns that identify it, its side, and what its review can show."""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

IDENTITY = ("id_l", "id_r", "source_l", "source_r")
"""The columns that identify a pair."""

MISSING = "missing"
"""The category of a pair that has no value."""

RECORD_IS_LINKED = "a record is linked"
"""The rank group of a non-link that shares a record with a link."""

UNLINKED = "unlinked"
"""In the name of the rank group of the non-links that no link could rule out."""

LOOKALIKE_SHARE = 0.02
"""A non-link that scores above this share of the links looks like a match, and no link owns it."""

Side = Literal["link", "non_link"]


class Outcome(IntEnum):
    """What the verdicts on a sampled pair say of the linker's decision."""

    UNREVIEWED = -1
    CORRECT = 0
    ERROR = 1
    UNSURE = 2
    PENDING_CORRECT = 3
    """Looks correct, but clerks disagreed and the deciding review is outstanding."""
    PENDING_ERROR = 4
    """Looks like an error, and waits for a repeat review."""


Outcomes = Sequence[NDArray[np.int8]]
"""For each stratum, the Outcome of every pair issued so far, in draw order."""


def is_any_of(outcomes: NDArray[np.int8], wanted: Iterable[Outcome]) -> NDArray[np.bool_]:
    """As `np.isin`, without the set-up that dominates its time on short arrays."""
    is_wanted = np.zeros(len(Outcome), bool)
    is_wanted[[*map(int, wanted)]] = True
    return is_wanted.take(outcomes)


BUILT_IN = ("pass", "match_key", "score")
"""The variables that every report is broken down by."""

_PROBABILITIES = (0.001, 0.01, 0.05, *(tenths / 10 for tenths in range(1, 10)), 0.95, 0.99, 0.999)
_WEIGHTS = (-30.0, -20.0, -15.0, -12.0, -8.0, 8.0, 12.0, 16.0, 20.0, 25.0, 30.0, 40.0)
SCORE_EDGES = tuple(sorted((*_WEIGHTS, *(math.log2(p / (1 - p)) for p in _PROBABILITIES))))
"""The lower edges of the bins of a weight, in log2 odds."""


Known = Literal["confirmed", "contradicted"]
"""What a trusted id or a known verdict says of the linker's decision on a pair."""
