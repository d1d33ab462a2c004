"""The whole of status.json and results.json. Each class adds to the one before it.

A key that came after format 1 has a default, and is written only if it was given. So a stored file
reads back to exactly what it held.
"""

from typing import Any, Literal

from pydantic import JsonValue

from linkqa.core.linkage import LinkageKind
from linkqa.core.saved import Omitted, Saved
from linkqa.results.breakdowns import Breakdowns
from linkqa.results.estimates import EstimatedMeasure, Gate, GateResult, SampleEstimates
from linkqa.results.inputs import CorrectedLinks, Findings, InputDigest, Validation
from linkqa.results.link_rates import WhoIsMissed
from linkqa.results.predictors import Predictors
from linkqa.results.regression import FailedRegression, Fits, RegressionDetails
from linkqa.results.review import Awaited, ClerkFields, ReviewSummary
from linkqa.results.search import Bounds, CutOffWhatIf, PairsCut, Search
from linkqa.results.settings import RecordedSettings
from linkqa.results.trend import Trend


class Progress(Saved):
    """Which release this is, and how far its review has come."""

    format_version: int
    name: str
    release: str
    linkage: LinkageKind
    state: Literal["awaiting_review", "complete"]
    revision: int | None
    release_dir: str
    round: int
    budget: int
    reviewed: int
    outstanding: int
    awaited: Awaited
    links: int
    non_links: int | None
    simulated: bool
    seed: int


class Figures(SampleEstimates):
    """The estimates, with all that is known of the matches outside the sampled pairs."""

    search: Search | None
    bounds: Bounds
    cut_off: CutOffWhatIf
    pairs_cut: PairsCut | None = None
    own_scale: bool = False

    @property
    def precision(self) -> EstimatedMeasure:
        """The share of links that are true matches."""
        return self.estimates["precision"]

    @property
    def recall(self) -> EstimatedMeasure | None:
        """The share of matches that are linked, among candidate pairs. None with links only."""
        return self.estimates.get("recall")

    @property
    def f(self) -> EstimatedMeasure | None:
        """The harmonic mean of precision and recall. None with links only."""
        return self.estimates.get("f")


class Status(Figures, Progress):
    """status.json: where a release stands, with provisional estimates.

    `relabelled` names the column, if any, by which rows of the "links" or the "non_links" were
    found to belong to the other side.
    """

    review: ReviewSummary
    clerk_fields: Omitted[ClerkFields] = None
    relabelled: Omitted[dict[str, str]] = None
    regressions: dict[str, Fits]

    def as_json(self) -> dict[str, Any]:
        """The object in the file, with no key that a stored file lacked."""
        return self.model_dump(mode="json", exclude_unset=True)


class Assessment(Status):
    """A finished review's estimates, before its errors are modelled and its links corrected.

    `settings` is the study file as it stood, kept whole. `recorded` reads it.
    """

    revision: int
    closed: bool
    stop_reason: str
    gate: Gate | None
    settings: dict[str, JsonValue]
    inputs: dict[str, InputDigest]
    validation: Validation
    findings: Findings
    breakdowns: Breakdowns
    who_is_missed: WhoIsMissed
    records: dict[str, int]
    regression_details: dict[str, RegressionDetails | FailedRegression]
    linkqa_version: str
    trend: Trend

    @property
    def recorded(self) -> RecordedSettings:
        """The settings that the report describes."""
        return RecordedSettings.model_validate(self.settings)


class Results(Assessment):
    """results.json: one revision of a complete release."""

    predictors: Predictors
    corrected_links: CorrectedLinks


class Seal(Saved):
    """A person's sign-off of one revision, which names the digest of its manifest."""

    revision: int
    manifest_sha256: str
    gate: GateResult | None
    time: str
    name: str
    note: str
