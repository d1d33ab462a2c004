"""Estimates of a linkage's accuracy, and the gate's judgement of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Self

from linkqa.core import wording
from linkqa.core.errors import InputError
from linkqa.core.saved import Number, Omitted, Saved
from linkqa.results.display import Displayed, Summary

MeasureName = Literal[
    "precision",
    "recall",
    "f",
    "recall_overall",
    "f_overall",
    "bcubed_precision",
    "bcubed_recall",
    "exact_clusters",
    "whole_persons",
    "pure_clusters",
    "person_count",
]
"""`recall` and `f` are among candidate pairs. The overall ones count every missed match."""
MEASURE_NAMES: dict[MeasureName, str] = {
    "precision": "precision",
    "recall": "recall among candidate pairs",
    "recall_overall": "overall recall",
    "f": "F among candidate pairs",
    "f_overall": "overall F",
    "bcubed_precision": "B-cubed precision",
    "bcubed_recall": "B-cubed recall",
    "exact_clusters": "the share of clusters that are exactly right",
    "whole_persons": "the share of persons who are not split",
    "pure_clusters": "the share of clusters that are not merged",
    "person_count": "the accuracy of the count of persons",
}
"""What readers are told that each measure is. Recall never appears without its scope."""
TARGET_NAMES = {
    "f": "1 \N{MINUS SIGN} F",
    "precision": "1 \N{MINUS SIGN} precision",
    "recall": "1 \N{MINUS SIGN} recall",
    "both": "both 1 \N{MINUS SIGN} precision and 1 \N{MINUS SIGN} recall",
    "bcubed_precision": "1 \N{MINUS SIGN} B-cubed precision",
    "bcubed_recall": "1 \N{MINUS SIGN} B-cubed recall",
    "exact_clusters": "the clusters that are not exactly right",
    "whole_persons": "the split persons",
    "pure_clusters": "the merged clusters",
    "person_count": "the error in the count of persons",
}
ESTIMATE_COLUMNS = ("Measure", "Estimate", "95% interval", "cv", "cv of the error")
PLACES = 4
GateResult = Literal["pass", "fail", "inconclusive"]
Limits = tuple[float | None, float | None]
SAVED_CONFIDENCE = 0.95


def measure_title(measure: MeasureName) -> str:
    """A measure's name at the start of a sentence or as a heading."""
    return wording.capitalised(MEASURE_NAMES[measure])


@dataclass(frozen=True)
class _Estimator:
    """The source of an interval's limits. It is not saved, so it has no say in equality."""

    limits_at: Callable[[float], Limits] | None = field(default=None, compare=False)


class Interval(Saved):
    """An estimate with its 95% limits. Too few reviews leave limits but no estimate."""

    estimate: Number
    low: Number
    high: Number
    _estimator: _Estimator = _Estimator()

    def interval(self, confidence: float = SAVED_CONFIDENCE) -> Limits:
        """Give the limits at any confidence, by the method that gave `low` and `high`.

        Args:
            confidence: The least chance that the interval holds the true value, such as 0.9.

        Returns:
            The lower and the upper limit. One that is unknown is None.

        Raises:
            InputError: The estimate was read from a file, which holds 95% limits alone.
        """
        if not 0 < confidence < 1:
            raise InputError(f"A confidence lies between 0 and 1, as 0.9 does, not {confidence}.")
        if confidence == SAVED_CONFIDENCE:
            return self.low, self.high
        if self._estimator.limits_at is None:
            raise InputError(
                "This figure has 95% limits only. The measures of linkqa.estimate() and of an "
                "Audit's results have limits at any confidence."
            )
        low, high = self._estimator.limits_at(confidence)
        found = Interval(estimate=None, low=low, high=high)
        return found.low, found.high

    def with_limits(self, limits_at: Callable[[float], Limits]) -> Self:
        """A copy whose `interval` asks `limits_at` for the limits at another confidence."""
        copy = self.model_copy()
        copy._estimator = _Estimator(limits_at)
        return copy


class EstimatedTotal(Interval):
    """A number of pairs, with its standard error and its coefficient of variation.

    The best and worst cases take every unsure pair for correct, and for an error.
    """

    se: Number
    cv: Number
    best_case: Number
    worst_case: Number

    def __str__(self) -> str:
        return wording.interval(self, wording.count)


class EstimatedMeasure(Interval):
    """Precision, recall or F. `error_cv` is the cv of one minus it, to which a target refers."""

    se: Number
    cv: Number
    error_cv: Number
    best_case: Number
    worst_case: Number

    def __str__(self) -> str:
        return wording.interval(self)


class Totals(Saved):
    """The linker's errors among the sampled pairs. With links only, none is a missed match."""

    false_links: EstimatedTotal
    true_links: EstimatedTotal
    missed_matches: Omitted[EstimatedTotal] = None


class StratumEstimate(Saved):
    """A stratum's reviews, its error rate and its total of errors.

    `weight` is the number of pairs that each review stands for. The stratum with the largest on
    its side `sets_upper_limit`. An `owned` stratum has no sample, and its total comes from its
    `follow_ups`, which are not among `reviewed`. Nor has a `faint` one, whose total comes from the
    record search. `known` is what trusted ids or known verdicts say of the linker's decision on its
    pairs.
    """

    stratum: int
    side: Literal["link", "non_link"]
    label: str
    group: str
    twin: int
    population: int
    issued: int
    reviewed: int
    errors: int
    unsure: int
    pending: int
    prior_rate: Number
    weight: Number
    rate: Number
    rate_low: Number
    rate_high: Number
    rate_se: Number
    total: EstimatedTotal
    sets_upper_limit: bool
    owned: Omitted[bool] = None
    follow_ups: Omitted[int] = None
    faint: Omitted[bool] = None
    known: Omitted[Literal["confirmed", "contradicted"]] = None


class Duplicates(Saved):
    """Missed matches that share a record with a true link, where a record should have one partner.

    Clerks `confirmed` some, which stand for the `estimate`. The upper limit of the missed matches
    allows for `hidden` more that score too low to be drawn, unless `owned_pairs_sampled`.
    """

    confirmed: int
    estimate: float
    hidden: float
    owned_pairs_sampled: bool


class Target(Saved):
    """The precision that the design aimed for, and whether it was reached."""

    method: str
    measure: str
    target_cv: Number
    error_cv: Number
    met: bool | None
    budget: int
    strata_without_reviews: int


class SampleEstimates(Displayed):
    """What the reviewed pairs say of the linkage."""

    estimates: dict[MeasureName, EstimatedMeasure]
    totals: Totals
    strata: list[StratumEstimate]
    target: Target
    duplicates: Omitted[Duplicates] = None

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

    def estimate_rows(self) -> list[tuple[str, ...]]:
        """A row of text under ESTIMATE_COLUMNS for each measure, in the order of `estimates`."""
        return [
            (
                measure_title(measure),
                wording.proportion(found.estimate, PLACES),
                " to ".join(wording.proportion(end, PLACES) for end in found.interval()),
                wording.cv(found.cv),
                wording.cv(found.error_cv),
            )
            for measure, found in self.estimates.items()
        ]

    def summary(self) -> Summary:
        reviewed = wording.counted(
            sum(s.reviewed + (s.follow_ups or 0) for s in self.strata), "review"
        )
        return Summary(f"Estimates from {reviewed}", ESTIMATE_COLUMNS, self.estimate_rows())


class JudgedMeasure(Saved):
    """One requirement, and the interval on which it was judged."""

    required: float
    judged_on: MeasureName
    estimate: Number
    low: Number
    high: Number
    result: GateResult


class Gate(Saved):
    """Whether the linkage reaches what the study requires, at the gate's `look`-th judgement."""

    result: GateResult
    look: int
    confidence: float
    measures: dict[MeasureName, JudgedMeasure]

    @property
    def level(self) -> str:
        """The confidence of its intervals, as a percentage."""
        return f"{self.confidence * 100:.6g}%"

    def __str__(self) -> str:
        parts = [
            f"{MEASURE_NAMES[judged.judged_on]} {judged.required:.10g}: {judged.result}"
            for judged in self.measures.values()
        ]
        return f"Gate: {self.result.upper()} ({'; '.join(parts)})."


class OutsideEstimates(SampleEstimates):
    """What a sample that was drawn elsewhere says of a linkage, and of any requirement."""

    gate: Gate | None

    def notes(self) -> list[str]:
        """What must be read with the figures."""
        return [
            "The figures take the sample to be random within each stratum, and its verdicts to be "
            "right. They say nothing of pairs outside its strata, such as those lost by blocking."
        ]

    def summary(self) -> Summary:
        gate = [str(self.gate)] if self.gate else []
        return super().summary()._replace(notes=[*self.notes(), *gate])
