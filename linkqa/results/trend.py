"""A study's estimates, release after release."""

from typing import Literal

from linkqa.core.saved import Omitted, Saved
from linkqa.results.estimates import Interval, MeasureName

Difference = Literal["simulated", "cut_off"]
"""A way in which two audits differ, which could pass for a change in the linkage."""


class Change(Interval):
    """A measure less its value in the release before."""

    exceeds_sampling_error: bool
    direction: Literal["rose", "fell"] | None


class TrendPoint(Saved):
    """One release. A change is left out where either release lacks the measure."""

    release: str
    links: int
    simulated: bool
    estimates: dict[MeasureName, Interval]
    changes: dict[MeasureName, Change]
    cautions: list[Difference]


class Trend(Saved):
    """The releases, oldest first. Those `left_out` have results that cannot be trusted."""

    releases: list[TrendPoint]
    left_out: Omitted[list[str]] = None

    def omissions(self) -> list[str]:
        """A sentence for each release that is left out."""
        return [
            f"Release {name} is not in the trend, because its results.json is missing or is not "
            "the one that its log names. Run `linkqa verify` on its folder, and restore it from a "
            "backup."
            for name in self.left_out or []
        ]
