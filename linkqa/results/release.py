"""The whole of status.json and results.json. Each class adds to the one before it.

A key that came after format 1 has a default, and is written only if it was given. So a stored file
reads back to exactly what it held.
"""

from copy import deepcopy
from typing import Any, Literal

from pydantic import JsonValue

from linkqa.core.saved import Omitted, Saved
from linkqa.core.wording import counted
from linkqa.results.breakdowns import Breakdowns, Group
from linkqa.results.causes import Causes
from linkqa.results.cautions import Caution, cautions
from linkqa.results.display import Summary
from linkqa.results.estimates import ESTIMATE_COLUMNS, Gate, GateResult
from linkqa.results.figures import ReviewedFigures
from linkqa.results.inputs import CorrectedLinks, Findings, InputDigest, Validation
from linkqa.results.known import Known
from linkqa.results.link_rates import WhoIsMissed
from linkqa.results.predictors import Predictors
from linkqa.results.regression import FailedRegression, Fits, RegressionDetails
from linkqa.results.reuse import Overlap, Reuse
from linkqa.results.review import ClerkFields
from linkqa.results.settings import RecordedSettings
from linkqa.results.trend import Trend

_NOTHING_YET: dict[str, JsonValue] = {
    "revision": None,
    "round": 0,
    "reviewed": 0,
    "decisions": 0,
    "sittings": 0,
    "outstanding": 0,
    "held_by": {},
    "links": None,
    "non_links": None,
    "estimates": {},
    "regressions": {},
}


class Status(ReviewedFigures):
    """status.json: where a release stands, with provisional estimates.

    `relabelled` names the column, if any, by which rows of the "links" or the "non_links" were
    found to belong to the other side.
    """

    reused: int = 0
    """The reviewed pairs that an earlier verdict answers."""
    reuse: Omitted[Reuse] = None
    known: Omitted[Known] = None
    clerk_fields: Omitted[ClerkFields] = None
    relabelled: Omitted[dict[str, str]] = None
    followed_to_rank: Omitted[int] = None
    """Set where a false link's pairs past this rank were not followed up."""
    regressions: dict[str, Fits]

    def as_json(self) -> dict[str, Any]:
        """The object in the file, with no key that a stored file lacked."""
        return self.model_dump(mode="json", exclude_unset=True)

    def cautions(self) -> list[Caution]:
        """What limits the use of the figures, gravest first."""
        return cautions(self, closed=False)

    def notes(self) -> list[str]:
        """What goes under the table of estimates, wherever that is shown as plain text."""
        return [f"{caution.title} {caution.text}" for caution in self.cautions()]

    def summary(self) -> Summary:
        stage = f"revision {self.revision}" if self.revision else "provisional"
        reviewed = counted(self.reviewed, "reviewed pair")
        title = f"{self.name} {self.release}: {stage}, from {reviewed}"
        return Summary(title, ESTIMATE_COLUMNS, self.estimate_rows(), self.notes())


class Assessment(Status):
    """A finished review's estimates, before its errors are modelled and its links corrected.

    `settings` is the study file as it stood, kept whole. `recorded` reads it.
    """

    revision: int
    date: Omitted[str] = None
    closed: bool
    stop_reason: str
    gate: Gate | None
    settings: dict[str, JsonValue]
    inputs: dict[str, InputDigest]
    validation: Validation
    findings: Findings
    breakdowns: Breakdowns
    causes: Omitted[Causes] = None
    source_pairs: Omitted[list[Group]] = None
    who_is_missed: WhoIsMissed
    records: dict[str, int]
    regression_details: dict[str, RegressionDetails | FailedRegression]
    linkqa_version: str
    trend: Trend
    overlap: Omitted[Overlap] = None

    @property
    def recorded(self) -> RecordedSettings:
        """The settings that the report describes."""
        return RecordedSettings.model_validate(self.settings)

    @property
    def gate_result(self) -> GateResult | None:
        """None where the study requires nothing."""
        return self.gate.result if self.gate else None

    @property
    def gate_not_passed(self) -> bool:
        """Whether there is a gate, and it failed or is inconclusive."""
        return self.gate_result not in (None, "pass")

    def failed_regressions(self) -> list[str]:
        """A sentence for each regression that could not be fitted."""
        return [
            f"Regression {name} failed: {details.error}"
            for name, details in self.regression_details.items()
            if isinstance(details, FailedRegression)
        ]

    def cautions(self) -> list[Caution]:
        return cautions(self, closed=self.closed)

    def notes(self) -> list[str]:
        met = [f"The target cv of {self.target.target_cv:g} was met."] if self.target.met else []
        return [*super().notes(), *met, *([str(self.gate)] if self.gate else [])]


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


class Standing(Saved):
    """What a release last published, if anything, with all that has come up since.

    `problems` are the faults that the last run found in the inbox, and `refusal` is why it stopped.
    `earlier_sign_off` is the last seal of a release that has moved on since it was signed.
    """

    name: str
    release: str
    release_dir: str
    published: Results | Status | None
    sign_off: Seal | None
    earlier_sign_off: Seal | None = None
    problems: list[str]
    refusal: str | None

    @property
    def state(self) -> Literal["not_started", "awaiting_review", "complete"]:
        return self.published.state if self.published else "not_started"

    @property
    def results(self) -> Results | None:
        """The latest revision, if the release is complete."""
        return self.published if isinstance(self.published, Results) else None

    def lapsed_seal(self) -> list[str]:
        """A sentence on a sign-off that no longer covers the release, if there is one."""
        if not (seal := self.earlier_sign_off):
            return []
        return [
            f"{seal.name} signed revision {seal.revision}, but the release has reopened since. "
            "It needs a new sign-off."
        ]

    def as_json(self) -> dict[str, Any]:
        """What `linkqa status --json` prints: the published file, and the keys that apply."""
        unstarted = {"name": self.name, "release": self.release, "state": self.state}
        start = self.published.as_json() if self.published else unstarted | deepcopy(_NOTHING_YET)
        since = self.model_dump(mode="json", exclude={"name", "release", "published"})
        return start | {key: value for key, value in since.items() if value}
