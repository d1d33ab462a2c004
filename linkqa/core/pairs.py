"""A pair: the columns that identify it, its side, and what its review can show."""

from collections.abc import Sequence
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
