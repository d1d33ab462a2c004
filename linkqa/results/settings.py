"""The settings that a release's report describes, as its results recorded them.

They are never read as a `Study`. That would fill in today's defaults, and refuse an option that has
since been removed.
"""

from pydantic import ConfigDict, JsonValue

from linkqa.core.saved import Saved


class _Excerpt(Saved):
    """Some keys of a section of the study file. Any others are passed over."""

    model_config = ConfigDict(extra="ignore")


class RecordedColumns(_Excerpt):
    weight: str | None


class RecordedCutOff(_Excerpt):
    below_probability: float | None
    below_weight: float | None
    below_score: float | None = None
    differ: list[str]


class RecordedStrata(_Excerpt):
    column: str


class RecordedDesign(_Excerpt):
    method: str
    search_records: int
    strata: list[RecordedStrata] | None
    twins: bool


class RecordedReview(_Excerpt):
    repeats: bool
    repeat_share: float


class RecordedSettings(_Excerpt):
    """A key that format 1 lacks has the default that describes a release made without it."""

    columns: RecordedColumns
    cut_off: RecordedCutOff
    design: RecordedDesign
    review: RecordedReview
    regressions: dict[str, JsonValue]
