"""What is known of a linkage's pairs once they are drawn from, so that none is read again."""

import json
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from linkqa.core.saved import Saved
from linkqa.estimation.records import Record, SearchPlan
from linkqa.results.breakdowns import StepName
from linkqa.results.entities import ClusterSizes
from linkqa.results.inputs import Findings, Validation
from linkqa.results.known import KnownInputs
from linkqa.results.link_rates import WhoIsMissed
from linkqa.sampling.strata import Stratum

DRAW_VERSION = 4
"""The rule that draws a new release. All have the same order. Before rule 4 there is no second
opinion and no link owns a pair, and rule 2 reads some cells otherwise."""
FRAME = "frame.json"
RESERVE = "reserve.parquet"
RIVALS = "rivals.parquet"
"""The pairs that would follow up an error on each pair of the reserve, where links own pairs."""
LINKS = "links.parquet"
DOMAINS = "domains.parquet"
FIELDS = "fields.parquet"
"""The reserve's fields for clerks, where there are no record files to take them from."""
LARGE_CLUSTERS = "large_clusters.parquet"
"""The members of clusters whose implied links are too many to list in LINKS."""
LAST_STEP = "last_step.parquet"
"""For clusters, the pairs that join them at each threshold. Otherwise the links that lose to a
rival, and the non-links that do not. Both are by their fingerprints."""
CLUSTER_MEMBERS = "last_step_members.parquet"
"""The fingerprints of each clustered record, its cluster and its source."""
IMPLAUSIBLE_LINKS = "implausible_links.csv"
WHO_IS_MISSED = "who_is_missed.json"
PLAN = "search.json"
RECORDS = "search_records.parquet"
CANDIDATES = "search_candidates.parquet"
FAINT = "search_faint.parquet"
"""The faint pairs of the records in the search's reserve."""
KNOWN_PARTNERS = "search_known.parquet"

PairsCut = Literal["no_non_links", "no_low_scores", "few_non_links", "stated"]
"""What shows that the linker dropped its low-scoring pairs."""


@dataclass(frozen=True)
class TrueErrors:
    """The errors in each stratum, and the matches in the cut-off and outside the candidates.

    `rivals` are those of the errors, as a simulation's `Population` takes them.
    """

    strata: tuple[int, ...]
    cut_off: int
    outside: int
    rivals: NDArray[np.void] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Labels:
    """The labelled pairs that this release can sample, and a sentence on any that it cannot."""

    pairs: pd.DataFrame
    remarks: tuple[str, ...]


class LastStep(Saved):
    """What the linker does after its threshold, and the `lowest` one at which it can be retaken."""

    step: StepName
    lowest: float


class Frame(Saved):
    """The strata of a release, links first, and the counts behind them.

    `non_links` includes the `cut_off`, and is None with links only. The reserve holds the first
    `depth` pairs of each stratum. `id_names` are the two id columns as the input spells them.
    `score_edges` are the bins of a score on its own scale, and None for any other score.
    With `doubts_one_partner`, the search's estimate stops assuming one partner a record once the
    verdicts refute that. A release whose frame lacks one of these goes on without it.
    `clerk_fields` has each field of the records, with why clerks do not see it or else "". It is
    None in a frame from linkqa 0.1.0. `relabelled` names the column, if any, by which rows of the
    "links" or the "non_links" were found to belong to the other side.
    """

    format_version: int = 1
    strata: tuple[Stratum, ...]
    links: int
    non_links: int | None
    cut_off: int
    depth: int
    draw_version: int
    id_names: tuple[str, str]
    records: dict[str, int]
    validation: Validation
    findings: Findings
    score_edges: list[float] | None = None
    pairs_cut: PairsCut | None = None
    doubts_one_partner: bool = False
    clerk_fields: dict[str, str] | None = None
    relabelled: dict[str, str] = Field(default_factory=dict)
    clusters: ClusterSizes | None = None
    """The sizes of the linker's clusters, where the folder has each record's."""
    known: KnownInputs | None = None
    """Set where trusted ids or known verdicts settle pairs."""
    several_sources: bool = False
    """Whether a record's key in the draw holds its source."""
    rotation: float = 0
    """How far the draw order has rotated since its series began."""
    last_step: LastStep | None = None
    folder: Path = Field(exclude=True)
    """Where the frame's tables are. It is not saved, so that a release can be moved."""

    def reserve(
        self, columns: Sequence[str] | None = None, *, depth: int | None = None
    ) -> pd.DataFrame:
        """The first `depth` pairs of each stratum, by `stratum` and by `position` in the draw."""
        first = None if depth is None else [("position", "<", depth)]
        columns = list(columns or ()) or None
        return pd.read_parquet(self.folder / RESERVE, columns=columns, filters=first)

    def rivals(self, units: list[str]) -> pd.DataFrame:
        """The pairs that would follow up an error on these units of the reserve.

        They have the reserve's columns, the unit that each `follows`, its `rank` and its `draw`.
        """
        return pd.read_parquet(self.folder / RIVALS, filters=[("follows", "in", ["", *units])])

    def faint_pairs(self, units: list[str]) -> pd.DataFrame:
        """The faint pairs of some searched records, each of which `follows` its record's unit.

        They have the reserve's columns.
        """
        return pd.read_parquet(self.folder / FAINT, filters=[("follows", "in", ["", *units])])

    def domains(self) -> pd.DataFrame:
        """The `size` of each `category` of each `variable` in each `stratum`."""
        return pd.read_parquet(self.folder / DOMAINS)

    def who_is_missed(self) -> WhoIsMissed:
        """The link rates of the records, overall and by subgroup."""
        return WhoIsMissed.load(self.folder / WHO_IS_MISSED)

    def search_plan(self) -> SearchPlan | None:
        """The strata of the record search, or None if there is no search."""
        path = self.folder / PLAN
        return SearchPlan.load(path) if path.exists() else None

    def record_reserve(self) -> pd.DataFrame:
        """The first records of each stratum of the search, with their `id` and `source`."""
        return pd.read_parquet(self.folder / RECORDS)

    def candidates(self, units: pd.DataFrame) -> dict[str, Mapping[Record, str]]:
        """For each searched unit, the records that it is paired with, and each pair's place.

        A place is "link", "non_link" or "cut_off". `units` has `unit`, `source_l` and `id_l`.
        """
        table = pd.read_parquet(self.folder / CANDIDATES)
        listed: dict[str, dict[Record, str]] = {unit: {} for unit in units["unit"]}
        kept = table.loc[table["unit"].isin(listed), ["unit", "source", "id", "place"]]
        for unit, source, id_, place in kept.itertuples(index=False):
            listed[unit][source, id_] = place
        clusters = self._large_clusters()
        return {
            unit: ChainMap(clusters.get((source, id_), {}), listed[unit])
            for unit, source, id_ in units[["unit", "source_l", "id_l"]].itertuples(index=False)
        }

    def known_partners(self) -> dict[str, list[Record]]:
        """For each record of the reserve, the lost partners that ids or known verdicts name."""
        partners: dict[str, list[Record]] = {}
        if (path := self.folder / KNOWN_PARTNERS).exists():
            for unit, source, id_ in pd.read_parquet(path).itertuples(index=False):
                partners.setdefault(unit, []).append((source, id_))
        return partners

    def _large_clusters(self) -> dict[Record, dict[Record, str]]:
        """The links of each member of a cluster whose links the frame does not list."""
        clusters: dict[Record, dict[Record, str]] = {}
        if (self.folder / LARGE_CLUSTERS).exists():
            for _, members in pd.read_parquet(self.folder / LARGE_CLUSTERS).groupby("cluster"):
                links = dict.fromkeys(zip(members["source"], members["id"], strict=True), "link")
                clusters |= dict.fromkeys(links, links)
        return clusters


def read_frame(folder: Path) -> Frame:
    """Read the frame that was drawn into `folder`, by this or any earlier version of linkqa."""
    return Frame(**json.loads((folder / FRAME).read_text("utf-8")), folder=folder)
