"""How many records of each stratum are searched."""

import heapq
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import RecordStratum, SearchPlan

_COLUMNS = ["unit", "kind", "stratum", "position", "side", *IDENTITY]
_FEWEST = 5


def allocate_records(strata: Sequence[RecordStratum], size: int) -> list[int]:
    """Neyman allocation, one record at a time, so that a larger size extends a smaller one.

    Each record goes where it lowers the variance most, once every stratum has a few.

    >>> unlinked = RecordStratum(label="unlinked", population=1000, linked=False, spread=0.5)
    >>> linked = RecordStratum(label="linked", population=5000, linked=True, spread=0.025)
    >>> allocate_records([unlinked, linked], 100)
    [80, 20]
    """
    sizes = [0] * len(strata)

    def turn(number: int) -> tuple[int, float, int]:
        stratum, taken = strata[number], sizes[number]
        gain = stratum.population * stratum.spread / math.sqrt(max(taken * (taken + 1), 1))
        return min(taken, _FEWEST), -gain, number

    queue = sorted(turn(number) for number, stratum in enumerate(strata) if stratum.population)
    for _ in range(min(size, sum(stratum.population for stratum in strata))):
        *_, number = heapq.heappop(queue)
        sizes[number] += 1
        if sizes[number] < strata[number].population:
            heapq.heappush(queue, turn(number))
    return sizes


def search_units(plan: SearchPlan, reserve: pd.DataFrame, *, size: int) -> pd.DataFrame:
    """The records of a search of `size`, as units to issue. `reserve` must be that deep."""
    sizes = np.array(allocate_records(plan.strata, size), np.int64)
    wanted = reserve[reserve["position"] < sizes[reserve["stratum"]]]
    if len(wanted) < sizes.sum():
        raise ValueError(f"the reserve of records is too shallow for a search of {size}")
    new = wanted.rename(columns={"id": "id_l", "source": "source_l"})
    new = new.assign(kind="record", side=plan.side, id_r="", source_r="")
    return new[_COLUMNS].reset_index(drop=True)
