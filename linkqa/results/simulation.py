"""What `linkqa simulate` and `linkqa plan` print."""

from typing import Literal

from linkqa.core.pairs import Side
from linkqa.core.saved import Number, Omitted, Saved
from linkqa.results.estimates import MEASURE_NAMES, GateResult, MeasureName
from linkqa.study.design import MethodName

RateSource = Literal["assumed", "stated", "by stratum"]


class AgainstTruth(Saved):
    """How one measure's estimates fell. `bias` is their mean less the truth.

    `error_bias`, `true_error_cv` and `half_width` are shares of the true error, which is one minus
    the measure.
    """

    truth: Number
    bias: Number
    error_bias: Number
    true_error_cv: Number
    estimated_error_cv: Number
    coverage: Number
    half_width: Number


class Simulation(Saved):
    """Many audits of one linkage. `budget_spent` and `gate` are shares of those audits.

    Reviews count follow-ups. Decisions are the reviews, their repeats and the record searches.
    """

    method: MethodName
    replicates: int
    reviews_mean: float
    reviews_p10: float
    reviews_p90: float
    repeats_mean: float
    decisions_mean: float
    decisions_p90: float
    sittings_mean: float
    rounds_mean: float
    budget_spent: float
    sizes_mean: list[float]
    precision: AgainstTruth
    recall: Omitted[AgainstTruth] = None
    f: Omitted[AgainstTruth] = None
    gate: dict[GateResult, float] | None

    def cost(self) -> str:
        """What the audits asked of clerks, in words."""
        searches = self.decisions_mean - self.reviews_mean - self.repeats_mean
        return (
            f"{self.decisions_mean:,.0f} decisions in {self.sittings_mean:.1f} sittings, on "
            f"average. They are {self.reviews_mean:,.0f} reviews (80% of audits take "
            f"{self.reviews_p10:,.0f} to {self.reviews_p90:,.0f}), {self.repeats_mean:,.0f} "
            f"repeats and {abs(searches):,.0f} searches."
        )

    @property
    def measures(self) -> dict[MeasureName, AgainstTruth]:
        """The measures that were estimated, by name."""
        return {name: found for name in MEASURE_NAMES if (found := getattr(self, name, None))}


class SimulatedStudy(Simulation):
    """A study's audits by clerks who may slip, and those of any `methods` it was compared with."""

    slip_rate: float
    recurring: float
    methods: Omitted[dict[MethodName, "SimulatedStudy"]] = None


class Outlook(Simulation):
    """A study's audits under its own target and budget, by clerks who may slip."""

    target_cv: float | None
    budget: int
    slip_rate: float


class Assumed(Saved):
    """The accuracy that a plan rests on, and the source of the "links" and "non_links" rates."""

    precision: Number
    recall: Number = None
    f: Number = None
    sources: dict[str, RateSource]


class PlannedStratum(Saved):
    """A stratum, its assumed error rate, and the reviews that it should get."""

    side: Side
    label: str
    group: str
    twin: int
    population: int
    rate: float
    reviews: int


class TargetCost(Saved):
    """Each method's expected reviews for one target. None is more than a plan simulates."""

    target_cv: float
    adaptive: int | None
    neyman: int | None
    inverse: int | None


class GateCost(Saved):
    """The reviews that decide the gate, and its results without the budget and within it."""

    reviews: int | None
    without_budget: dict[GateResult, float]
    results: dict[GateResult, float]


class Recommendation(Saved):
    """The method to use, and the choice among the three published ones."""

    method: MethodName
    classical: MethodName
    reason: str


class Plan(Saved):
    """What an audit should cost. `non_links` includes the `cut_off`.

    Where errors are assumed, `other_decisions` has the cost with a quarter and four times as many.
    """

    assumed: Assumed
    strata: list[PlannedStratum]
    targets: list[TargetCost]
    study: Outlook
    other_decisions: list[int]
    gate: GateCost | None
    recommendation: Recommendation
    links: int
    non_links: int | None
    cut_off: int

    def as_json(self) -> dict[str, object]:
        """The object that is printed. With links only, it assumes no recall or F."""
        return self.model_dump(mode="json", exclude_unset=True)
