"""Strata and outcomes: all that the statistics see of a linkage."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Side = Literal["link", "non_link"]


@dataclass(frozen=True)
class Stratum:
    """Pairs that are sampled at one rate. Each side lists its strata riskiest first.

    Successive bands of one ranking share a `group`. `prior_rate` is an error rate known before
    any review: supplied, predicted or carried from an earlier release. In a design with twins,
    each stratum is halved at random, and `twin` is 0 or 1.
    """

    side: Side
    label: str
    population: int
    group: str = ""
    prior_rate: float | None = None
    twin: int = 0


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
