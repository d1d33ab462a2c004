"""A threshold acts through the linker's last step, which resolves rival links or forms clusters.

A pair's *level* is the highest threshold at which that step makes it a link. It is named as a bin
of scores is, by its lower edge.
"""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from linkqa.breakdowns.partition import Partition
from linkqa.core.arrays import Floats
from linkqa.estimation.lost import Lost
from linkqa.results.breakdowns import StepName

NEVER = "-inf"


@dataclass(frozen=True, eq=False)
class Resolved:
    """Rival links, resolved at each threshold from `lowest` up.

    `levels` has those of the sample's pairs. `cells` has the `size` of each level, as its
    `category`, in each `stratum`.
    """

    step: StepName
    lowest: float
    levels: "pd.Series[str]"
    cells: pd.DataFrame

    def partition(self, strata: int) -> Partition:
        """The frame's pairs by their level."""
        levels = pd.Index(self.cells["category"].unique(), dtype=str).to_series()
        return Partition.of(self.cells, levels, strata=strata)


@dataclass(frozen=True, eq=False)
class Clustered:
    """Clusters, formed at each threshold from `lowest` up.

    `levels` has those of the sample's pairs, and `lost_levels` those of `lost.found`. `sizes` has
    the links that each threshold implies, and how many of those are links now.
    """

    step: ClassVar[StepName] = "clusters"

    lowest: float
    levels: "pd.Series[str]"
    lost: Lost | None
    lost_levels: Floats
    sizes: dict[float, tuple[int, int]]

    def partition(self, strata: int) -> Partition:
        """The sample's pairs by their level. How many each stratum holds is not known."""
        return Partition.unsized(self.levels, strata=strata)
