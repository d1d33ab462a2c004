"""The sections of a study file that say how pairs are sampled and what the linkage must reach."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from linkqa.study.section import Section

MethodName = Literal["adaptive", "neyman", "inverse", "stratified_inverse"]
EntityMeasure = Literal[
    "bcubed_precision",
    "bcubed_recall",
    "exact_clusters",
    "whole_persons",
    "pure_clusters",
    "person_count",
]
"""The measures of clusters. Each is a share, and more is better."""
ENTITY_MEASURES: tuple[EntityMeasure, ...] = get_args(EntityMeasure)
_CV_OF_PAIRS = 0.3
"""Beside an entity target, pairs are sampled only enough to say where the errors are."""
SITTINGS = 4
Rate = Annotated[float, Field(ge=0, le=1)]
SideRates = Rate | tuple[Rate, ...] | dict[str, Rate]


class StratumVariable(Section):
    """One variable whose categories are crossed to form strata. A bare name stands for `column`.

    Besides the columns of the pairs and records, `rivals` and `score` give bands by rank, `score`
    with `cuts` gives bands of probability, and `pass` is a link's pass.
    """

    column: str
    """A column of the pairs or records, or rivals, score or pass."""
    recode: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """New categories, each with the values that it merges."""
    cuts: tuple[float, ...] = ()
    """The edges at which a number is banded."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str) else value


class Rates(Section):
    """Expected error rates: one for a whole side, a list in stratum order, or a map by name."""

    links: SideRates | None = None
    """The share of links that are false."""
    non_links: SideRates | None = None
    """The share of non-links that match."""


class Design(Section):
    """How many pairs are reviewed, and in which strata."""

    method: MethodName = "adaptive"
    """How reviews are shared among strata."""
    measure: Literal["f", "precision", "recall", "both", EntityMeasure] = "f"
    """What the target is for; both means precision and recall. With clusters, any of `require`."""
    target_cv: float | None = Field(default=0.1, ge=0.0001, le=1)
    """The cv to reach on the error, such as 1 - F; null spends the whole budget."""
    budget: int = Field(default=6000, ge=1)
    """The most pairs to review, repeats apart."""
    sittings: int | None = Field(default=None, ge=1)
    """The most batches that clerks are asked for: 4 if adaptive, and otherwise no limit."""
    decisions: int | None = Field(default=None, ge=10)
    """The most that clerks answer: reviews, follow-ups, repeats and searches."""
    search_records: int = Field(default=200, ge=0)
    """Records to search for partners that blocking lost."""
    search_misses: float = Field(default=0.1, ge=0, le=0.9)
    """The share of lost partners that the limits allow a search to miss."""
    seed: int | None = Field(default=None, ge=0)
    """Left out, it is that of the last release, or else drawn and recorded."""
    rotation: float = Field(default=0.05, ge=0, le=1)
    """The share of the sample that each later release takes afresh; 1 reuses no verdict."""
    strata: tuple[StratumVariable, ...] | None = None
    """Variables that form the strata, in place of the automatic ones."""
    rates: Rates = Field(default_factory=Rates.model_construct)
    """Error rates expected before any review."""
    twins: bool = False
    """Adaptive: allocate each half of a stratum from the other's verdicts."""
    minimum_errors: int = Field(default=5, ge=3)
    """Stratified inverse: the errors to find in every stratum at first."""
    most_consecutive: int = Field(default=10, ge=1)
    """Stratified inverse: the most steps running in one stratum."""
    gain: Literal["per_error", "per_review"] = "per_error"
    """Stratified inverse: what each step's gain is measured against."""
    stratum_cap: int | None = Field(default=None, ge=2)
    """Inverse designs: the most pairs to review in one stratum."""

    @model_validator(mode="after")
    def _twins_are_adaptive(self) -> Self:
        if self.twins and self.method != "adaptive":
            raise ValueError("twins needs method: adaptive")
        return self

    @property
    def entity_measure(self) -> EntityMeasure | None:
        """The target's measure, if it is one of clusters."""
        return next((name for name in ENTITY_MEASURES if name == self.measure), None)

    def of_pairs(self) -> Self:
        """The design that the sample of pairs follows."""
        if self.entity_measure is None:
            return self
        target_cv = max(self.target_cv or 0, _CV_OF_PAIRS)
        return self.model_copy(update={"measure": "f", "target_cv": target_cv})

    @property
    def searches(self) -> int:
        """The records to search, which take no more than a quarter of the decisions."""
        return min(self.search_records, (self.decisions or 4 * self.search_records) // 4)

    def stratum_variables(self) -> tuple[StratumVariable, ...]:
        """The variables that form the strata. With none, each side is one stratum."""
        if self.strata is not None:
            return self.strata
        return () if self.method == "inverse" else (StratumVariable(column="rivals"),)


class Requirement(Section):
    """The least accuracy at which a release passes its gate."""

    precision: float | None = Field(default=None, gt=0, lt=1)
    """The least precision."""
    recall: float | None = Field(default=None, gt=0, lt=1)
    """The least recall, overall if records are searched."""
    f: float | None = Field(default=None, gt=0, lt=1)
    """The least F, overall if records are searched."""
    bcubed_precision: float | None = Field(default=None, gt=0, lt=1)
    """The least mean share of a record's cluster that is its own person."""
    bcubed_recall: float | None = Field(default=None, gt=0, lt=1)
    """The least mean share of a record's person that is in its cluster."""
    exact_clusters: float | None = Field(default=None, gt=0, lt=1)
    """The least share of clusters that are exactly one person."""
    whole_persons: float | None = Field(default=None, gt=0, lt=1)
    """The least share of persons who are not split."""
    pure_clusters: float | None = Field(default=None, gt=0, lt=1)
    """The least share of clusters that are not merged."""
    person_count: float | None = Field(default=None, gt=0, lt=1)
    """At 0.99, the number of clusters must be within 1% of the number of persons."""

    @model_validator(mode="after")
    def _requires_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give a precision, a recall or an f, or leave require out")
        return self

    def of_pairs(self) -> Self | None:
        """The part that reviews of pairs can decide, if any."""
        if (self.precision, self.recall, self.f) == (None, None, None):
            return None
        return self.model_copy(update=dict.fromkeys(ENTITY_MEASURES))
