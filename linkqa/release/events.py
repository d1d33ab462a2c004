"""What the log can say: one model for each step, which is saved as an entry's `details`.

To log a new step, write its model and name it in `STEPS`. If later steps depend on it, fold it into
`ReleaseState` too. A key that is added to a model needs a default, since older logs lack it.
"""

from pydantic import ConfigDict, Field, JsonValue

from linkqa.core.saved import Omitted, Saved
from linkqa.results.estimates import EstimatedMeasure, MeasureName
from linkqa.results.inputs import CheckedInputs, CorrectedLinks, CutOffSize, InputRows
from linkqa.results.predictors import PriorUsed
from linkqa.results.release import Seal
from linkqa.study.design import Design


class Pinned(Saved):
    """The first run fixed the study.

    `settings` and `defaults` are as the linkqa of that day knew them, so only `formats` reads them.
    """

    format_version: int
    settings: dict[str, JsonValue]
    defaults: dict[str, JsonValue]
    seed: int


class Amended(Saved):
    """Settings that may change did so. `changed` has their dotted names."""

    settings: dict[str, JsonValue]
    changed: list[str]
    changes_results: bool


class Ingested(Saved):
    """The inputs were opened. Each key is an input's role, such as `pairs`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, InputRows] = Field(init=False)


class Stratified(Saved):
    """The pairs were put in strata."""

    seed: int


class Drawn(Saved):
    """Each stratum got an ordered reserve of `depth` pairs, or of `search_depth` records.

    `added_subgroups` are those that the frame before this one had not counted.
    """

    seed: int
    depth: int
    search_depth: int
    draw_version: int
    added_subgroups: Omitted[list[str]] = None


class Effort(Saved):
    """The settings whose growth reopens a release."""

    target_cv: float | None
    budget: int
    search_records: int
    sittings: Omitted[int] = None
    decisions: Omitted[int] = None

    def is_as_much_as(self, other: "Effort | None") -> bool:
        """Whether the two ask for the same reviews, in however many sittings."""
        return other is not None and self == other.model_copy(update={"sittings": self.sittings})

    @classmethod
    def of(cls, design: Design) -> "Effort":
        """The effort that a design allows."""
        return cls.model_validate(design, from_attributes=True)


class Allocated(Saved):
    """A round was allocated. `sizes` counts each stratum's pairs up to and including it.

    `thinning` is set if a false link's poorest pairs are followed up so many times less often.
    """

    effort: Effort
    reason: str
    round: int
    sizes: list[int]
    thinning: Omitted[float] = None


class Stopped(Saved):
    """The design asks for no more rounds at this effort."""

    effort: Effort
    reason: str


class Issued(Saved):
    """A batch went out. `sheets` has the digest of each sheet while it was blank.

    `pairs`, `searches` and `repeats` are asked of clerks. Earlier verdicts answer the `reused`.
    """

    batch: int
    new_units: int
    pairs: int
    searches: int
    repeats: int
    simulated: bool
    reused: int = 0
    sheets: Omitted[dict[str, str]] = None


class Waiting(Saved):
    """A provisional status was published."""

    round: int
    reviewed: int
    outstanding: int


class Collected(Saved):
    """Verdicts were taken in, of which `changed` replace earlier ones."""

    verdicts: int
    changed: int
    files: list[str]
    simulated: bool


class Estimated(Saved):
    """A revision's accuracy was estimated."""

    estimates: dict[MeasureName, EstimatedMeasure]


class Explained(Saved):
    """A revision's errors were modelled."""


class Regressed(Saved):
    """A regression was fitted, or failed with `error`."""

    name: str
    error: str | None


class Completed(Saved):
    """A revision was published."""

    revision: int
    manifest_sha256: str


class Decision(Saved):
    """Who took a decision, and why."""

    name: str
    note: str


class BudgetRaised(Decision):
    """An operator allowed more reviews, or more record searches, than the study file does."""

    budget: int
    search_records: Omitted[int] = None


class RoundClosed(Decision):
    """An operator stopped waiting for the batches up to `batch`."""

    batch: int
    effort: Effort


class ReleaseClosed(RoundClosed):
    """An operator stopped waiting, and ended the sampling too."""


STEPS: dict[str, type[Saved]] = {
    "pin": Pinned,
    "ingest": Ingested,
    "validate": CheckedInputs,
    "cut_off": CutOffSize,
    "fit_predictors": PriorUsed,
    "stratify": Stratified,
    "draw": Drawn,
    "allocate": Allocated,
    "issue": Issued,
    "wait": Waiting,
    "collect": Collected,
    "stop": Stopped,
    "estimate": Estimated,
    "explain_errors": Explained,
    "correct": CorrectedLinks,
    "regress": Regressed,
    "complete": Completed,
    "amend": Amended,
    "raise_budget": BudgetRaised,
    "close_round": RoundClosed,
    "close": ReleaseClosed,
    "sign_off": Seal,
}
"""The model of each step's details, by the step's name in the log."""

STEP_NAMES = {model: step for step, model in STEPS.items()}
