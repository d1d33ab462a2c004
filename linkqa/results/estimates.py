"""Estimates of a linkage's accuracy, and the gate's judgement of them."""

from typing import Literal

from linkqa.core.saved import Number, Omitted, Saved

MeasureName = Literal["precision", "recall", "f", "recall_overall", "f_overall"]
"""`recall` and `f` are among candidate pairs. The overall ones count every missed match."""
GateResult = Literal["pass", "fail", "inconclusive"]


class Interval(Saved):
    """An estimate with its 95% limits. Too few reviews leave limits but no estimate."""

    estimate: Number
    low: Number
    high: Number


class EstimatedTotal(Interval):
    """A number of pairs, with its standard error and its coefficient of variation.

    The best and worst cases take every unsure pair for correct, and for an error.
    """

    se: Number
    cv: Number
    best_case: Number
    worst_case: Number


class EstimatedMeasure(Interval):
    """Precision, recall or F. `error_cv` is the cv of one minus it, to which a target refers."""

    se: Number
    cv: Number
    error_cv: Number
    best_case: Number
    worst_case: Number


class Totals(Saved):
    """The linker's errors among the sampled pairs. With links only, none is a missed match."""

    false_links: EstimatedTotal
    true_links: EstimatedTotal
    missed_matches: Omitted[EstimatedTotal] = None


class StratumEstimate(Saved):
    """A stratum's reviews, its error rate and its total of errors.

    `weight` is the number of pairs that each review stands for. The stratum with the largest on
    its side `sets_upper_limit`.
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


class Target(Saved):
    """The precision that the design aimed for, and whether it was reached."""

    method: str
    measure: str
    target_cv: Number
    error_cv: Number
    met: bool | None
    budget: int
    strata_without_reviews: int


class SampleEstimates(Saved):
    """What the reviewed pairs say of the linkage."""

    estimates: dict[MeasureName, EstimatedMeasure]
    totals: Totals
    strata: list[StratumEstimate]
    target: Target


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
