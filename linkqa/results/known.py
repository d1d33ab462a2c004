"""What trusted ids and known verdicts settled, and how they stood up to the clerks' checks."""

from typing import Literal

from linkqa.core.saved import Saved
from linkqa.core.wording import count, counted
from linkqa.results.estimates import EstimatedMeasure, MeasureName

Claim = Literal["true_links", "false_links", "missed_matches", "non_matches", "lost_matches"]


class KnownInputs(Saved):
    """The matches that they name outside the sampled pairs, and the ids that were set aside.

    `lost` is None without record files. `placeholders` counts records.
    """

    lost: int | None
    placeholders: int


class Check(Saved):
    """The pairs of which they make one claim, those that clerks decided, and the disagreements."""

    claim: Claim
    pairs: int
    checked: int
    disagreed: int


class Part(Saved):
    """Accuracy among the pairs that are settled, or among the rest."""

    settled: bool
    links: int
    estimates: dict[MeasureName, EstimatedMeasure]


class Known(Saved):
    """`distrusted` says that a check failed where they confirm the linker, so clerks took over."""

    by: Literal["ids", "verdicts", "ids and verdicts"]
    placeholders: int
    checks: list[Check]
    parts: list[Part]
    distrusted: bool

    @property
    def source(self) -> str:
        return self.by.replace("ids", "trusted ids").replace("verdicts", "known verdicts")

    def __str__(self) -> str:
        pairs, checked, disagreed = (
            sum(getattr(check, name) for check in self.checks)
            for name in ("pairs", "checked", "disagreed")
        )
        settled = f"The {self.source} settle {counted(pairs, 'pair')}."
        found = f"Clerks checked {count(checked)}, and disagreed with {count(disagreed)}."
        return f"{settled} {found}" if checked else settled
