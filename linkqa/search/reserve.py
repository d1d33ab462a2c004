"""The records drawn for a search, kept beside the frame so that no later step needs the pairs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from linkqa.study.model import Linkage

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

    linkage: Linkage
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
    return SearchPlan(kept["linkage"], kept["side"], strata)


def read_candidates(frame_dir: Path, units: list[str]) -> dict[str, dict[Record, str]]:
    """For each unit, the records that it is paired with, and each pair's place in the frame."""
    table = pd.read_parquet(frame_dir / CANDIDATES)
    places: dict[str, dict[Record, str]] = {unit: {} for unit in units}
    kept = table.loc[table["unit"].isin(units), ["unit", "source", "id", "place"]]
    for unit, source, id_, place in kept.itertuples(index=False):
        places[unit][source, id_] = place
    return places


def partner_file(linkage: Linkage, side: str) -> File:
    """The file that holds the partners of a record of `side`."""
    return "right" if side == "left" and linkage != "dedupe" else "left"
