"""What is known of a linkage's pairs once they are drawn from, so that none is read again."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

from linkqa.core.json_object import Json
from linkqa.sampling.strata import Stratum

FORMAT_VERSION = 1
DRAW_VERSION = 3
"""The rule that draws a new release. Rule 2 has the same order, and reads some cells otherwise."""
FRAME = "frame.json"
RESERVE = "reserve.parquet"
LINKS = "links.parquet"
DOMAINS = "domains.parquet"
FIELDS = "fields.parquet"
"""The reserve's fields for clerks, where there are no record files to take them from."""
LARGE_CLUSTERS = "large_clusters.parquet"
"""The members of clusters whose implied links are too many to list in LINKS."""
IMPLAUSIBLE_LINKS = "implausible_links.csv"

PairsCut = Literal["no_non_links", "no_low_scores", "few_non_links", "stated"]
"""What shows that the linker dropped its low-scoring pairs."""


@dataclass(frozen=True)
class Frame:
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

    strata: tuple[Stratum, ...]
    links: int
    non_links: int | None
    cut_off: int
    depth: int
    draw_version: int
    id_names: tuple[str, str]
    records: dict[str, int] = field(default_factory=dict)
    validation: Json = field(default_factory=dict)
    findings: Json = field(default_factory=dict)
    score_edges: list[float] | None = None
    pairs_cut: PairsCut | None = None
    doubts_one_partner: bool = False
    clerk_fields: dict[str, str] | None = None
    relabelled: dict[str, str] = field(default_factory=dict)

    def to_dict(self) -> Json:
        lists = {"strata": [*map(asdict, self.strata)], "id_names": list(self.id_names)}
        return {"format_version": FORMAT_VERSION} | asdict(self) | lists

    @classmethod
    def from_dict(cls, saved: Json) -> Self:
        values = {key: value for key, value in saved.items() if key != "format_version"}
        values["strata"] = tuple(Stratum(**stratum) for stratum in saved["strata"])
        values["id_names"] = tuple(saved["id_names"])
        return cls(**values)


def read_frame(folder: Path) -> Frame:
    return Frame.from_dict(json.loads((folder / FRAME).read_text("utf-8")))


def write_frame(frame: Frame, folder: Path) -> None:
    text = json.dumps(frame.to_dict(), indent=2, allow_nan=False)
    (folder / FRAME).write_text(f"{text}\n", "utf-8")
