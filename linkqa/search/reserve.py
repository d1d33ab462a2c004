"""The records drawn for a search, kept beside the frame so that no later step needs the pairs."""

import json
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from linkqa.core.linkage import LinkageKind
from linkqa.frame.model import LARGE_CLUSTERS

PLAN = "search.json"
RECORDS = "search_records.parquet"
CANDIDATES = "search_candidates.parquet"

File = Literal["left", "right"]
Record = tuple[str, str]
"""A record's source and id."""


@dataclass(frozen=True)
class RecordStratum:
    """Records that are searched at one rate.

    `spread` is the standard deviation of lost partners that the allocation expects of them.
    """

    label: str
    population: int
    linked: bool
    spread: float


@dataclass(frozen=True)
class SearchPlan:
    """The file whose records are searched, and its strata."""

    linkage: LinkageKind
    side: File
    strata: tuple[RecordStratum, ...]


def write_plan(plan: SearchPlan, frame_dir: Path) -> None:
    (frame_dir / PLAN).write_text(json.dumps(asdict(plan), indent=2) + "\n", encoding="utf-8")


def read_plan(frame_dir: Path) -> SearchPlan | None:
    """The plan of a frame's search, or None if it has none."""
    if not (frame_dir / PLAN).exists():
        return None
    kept = json.loads((frame_dir / PLAN).read_text(encoding="utf-8"))
    strata = tuple(RecordStratum(**stratum) for stratum in kept["strata"])
    return SearchPlan(LinkageKind(kept["linkage"]), kept["side"], strata)


def read_candidates(frame_dir: Path, units: pd.DataFrame) -> dict[str, Mapping[Record, str]]:
    """For each record unit, the records that it is paired with, and the place of each pair."""
    table = pd.read_parquet(frame_dir / CANDIDATES)
    listed: dict[str, dict[Record, str]] = {unit: {} for unit in units["unit"]}
    kept = table.loc[table["unit"].isin(listed), ["unit", "source", "id", "place"]]
    for unit, source, id_, place in kept.itertuples(index=False):
        listed[unit][source, id_] = place
    clusters = _large_clusters(frame_dir)
    return {
        unit: ChainMap(clusters.get((source, id_), {}), listed[unit])
        for unit, source, id_ in units[["unit", "source_l", "id_l"]].itertuples(index=False)
    }


def _large_clusters(frame_dir: Path) -> dict[Record, dict[Record, str]]:
    """The links of each member of a cluster whose links the frame does not list."""
    clusters: dict[Record, dict[Record, str]] = {}
    if (frame_dir / LARGE_CLUSTERS).exists():
        for _, members in pd.read_parquet(frame_dir / LARGE_CLUSTERS).groupby("cluster"):
            links = dict.fromkeys(zip(members["source"], members["id"], strict=True), "link")
            clusters |= dict.fromkeys(links, links)
    return clusters


def partner_file(linkage: LinkageKind, side: str) -> File:
    """The file that holds the partners of a record of `side`."""
    return "right" if side == "left" and not linkage.one_file else "left"
