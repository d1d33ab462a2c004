"""How many records of each stratum are searched."""

import heapq
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.search.reserve import RECORDS, RecordStratum, read_plan

_COLUMNS = ["unit", "kind", "stratum", "position", "side", *IDENTITY]
_FEWEST = 5


def allocate_records(strata: Sequence[RecordStratum], size: int) -> list[int]:
    """Neyman allocation, one record at a time, so that a larger size extends a smaller one.

    Each record goes where it lowers the variance most, once every stratum has a few.

    >>> strata = [RecordStratum("a", 1000, False, 0.5), RecordStratum("b", 5000, True, 0.025)]
    >>> allocate_records(strata, 100)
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


def search_units(frame_dir: Path, *, size: int, issued: pd.DataFrame) -> pd.DataFrame:
    """The records still to be issued for a search of `size`. The reserve must be that deep."""
    plan = read_plan(frame_dir)
    if plan is None:
        return pd.DataFrame(columns=_COLUMNS)
    sizes = np.array(allocate_records(plan.strata, size), np.int64)
    reserve = pd.read_parquet(frame_dir / RECORDS)
    wanted = reserve[reserve["position"] < sizes[reserve["stratum"]]]
    if len(wanted) < sizes.sum():
        raise ValueError(f"the reserve of records is too shallow for a search of {size}")
    new = wanted[~wanted["unit"].isin(issued.get("unit", []))]
    new = new.rename(columns={"id": "id_l", "source": "source_l"})
    new = new.assign(kind="record", side=plan.side, id_r="", source_r="")
    return new[_COLUMNS].reset_index(drop=True)
