"""Accuracy in parts of the linkage: by pass, match key, subgroup and score."""

from typing import Literal

from linkqa.core.saved import Omitted, Saved
from linkqa.results.estimates import EstimatedMeasure, EstimatedTotal, Interval, MeasureName
from linkqa.results.link_rates import Pooled

StepName = Literal["clusters", "best_first", "best_of_both"]
"""What a linker does with the pairs that reach its threshold: it joins them into clusters; links
each in turn unless a record of it is taken; or links those that are the best of their records."""


class GroupMeasure(EstimatedMeasure):
    """A group's measure. It is `notable` if lower than the rest's by more than bad luck."""

    unreliable: bool
    against_rest: Literal["higher", "lower"] | None
    notable: Omitted[bool] = None


class Group(Saved):
    """One pass, match key or category of a subgroup.

    A subgroup is a group of people, so it omits the counts that may be of a few pairs.
    """

    category: str
    links: int
    reviewed_links: Omitted[int] = None
    found_false: Omitted[int] = None
    false_links: EstimatedTotal
    true_links: EstimatedTotal
    non_links: Omitted[int] = None
    reviewed_non_links: Omitted[int] = None
    found_missed: Omitted[int] = None
    missed_matches: Omitted[EstimatedTotal] = None
    lost_matches: Omitted[EstimatedTotal] = None
    estimates: dict[MeasureName, GroupMeasure]


class Subgroup(Saved):
    """Accuracy in each category of one variable."""

    variable: str
    pooled: Pooled
    categories: list[Group]


class Threshold(Saved):
    """Accuracy at another threshold: a `score`, or else a `weight` and its `probability`.

    `added` and `dropped` are the links that it gains and loses. It is `better` if the sample shows
    that its F is above that of the present links.
    """

    score: Omitted[float] = None
    weight: Omitted[float] = None
    probability: Omitted[float] = None
    links: int
    added: Omitted[int] = None
    dropped: Omitted[int] = None
    false_links: Interval
    missed_matches: Omitted[Interval] = None
    estimates: dict[MeasureName, Interval]
    better: Omitted[bool] = None


class Calibration(Saved):
    """The share of true `matches` among the pairs in one range of match probability."""

    probability_from: float
    probability_to: float
    pairs: int
    reviewed: int
    matches: Interval
    scores_are: Literal["too high", "too low"] | None


class Breakdowns(Saved):
    """Every breakdown of a release's accuracy. One that does not apply is empty."""

    passes: list[Group]
    match_keys: list[Group]
    subgroups: list[Subgroup]
    thresholds: list[Threshold]
    last_step: Omitted[StepName] = None
    calibration: list[Calibration]

    @property
    def judged(self) -> tuple[MeasureName, MeasureName]:
        """The recall and F by which thresholds are judged. Clusters can link any two records."""
        is_overall = any("f_overall" in row.estimates for row in self.thresholds)
        return ("recall_overall", "f_overall") if is_overall else ("recall", "f")
