"""An estimate: a value, its standard error, and an interval at any confidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from linkqa.results.estimates import EstimatedMeasure, EstimatedTotal, Interval

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2
"""The chance that a published interval leaves beyond each limit."""


@dataclass(frozen=True)
class Estimate:
    """An estimated count or share.

    Attributes:
        estimate, variance: The value and its sampling variance. Both are NaN while a stratum has no
            review.
        low, high: The 95% limits, unless another confidence was asked for.
        best_case, worst_case: The value if every unsure or waiting pair is correct, and if every
            one is an error. They may be None where no pair is in doubt.
    """

    estimate: float
    low: float
    high: float
    variance: float
    best_case: float | None = None
    worst_case: float | None = None
    # `replace` does not copy this, so an estimate with changed limits never has a stale rule.
    _at: Callable[[float], Self] | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def se(self) -> float:
        """The standard error."""
        return math.sqrt(self.variance)

    @property
    def error_cv(self) -> float:
        """The coefficient of variation of one minus a share, which is what a target refers to."""
        return ratio(self.se, 1 - self.estimate)

    @property
    def cases(self) -> tuple[float, float]:
        """The best and the worst case."""
        return (
            self.estimate if self.best_case is None else self.best_case,
            self.estimate if self.worst_case is None else self.worst_case,
        )

    def interval(self, confidence: float = CONFIDENCE) -> tuple[float, float]:
        """The limits at any confidence, by the method that gave `low` and `high`.

        Args:
            confidence: Between 0 and 1.

        Returns:
            The lower and the upper limit.

        Examples:
            A sample of 300 from 100,000 links finds no error. More confidence allows for more
            errors:

            >>> from linkqa.estimation.totals import estimate_total
            >>> false_links = estimate_total(100_000, reviewed=300, errors=0)
            >>> false_links.interval(0.95), false_links.interval(0.99)
            ((0.0, 1228.0), (0.0, 1764.0))
        """
        other = self.at(confidence)
        return other.low, other.high

    def at(self, confidence: float) -> Self:
        """The same estimate, with `low` and `high` at another confidence."""
        if not 0 < confidence < 1:
            raise ValueError("confidence must be between 0 and 1")
        if self._at is not None:
            return at_any_confidence(self._at, confidence)
        if confidence != CONFIDENCE and self.low != self.high:
            raise ValueError("these limits were given for a confidence of 0.95 alone")
        return self

    def limits_only(self) -> Self:
        """Without a value, for pairs that no review reached: no error found is no estimate."""
        return replace(self, estimate=math.nan, variance=math.nan, best_case=None, worst_case=None)

    def as_interval(self) -> Interval:
        """The value and its limits, as results hold them."""
        return Interval(estimate=self.estimate, low=self.low, high=self.high)

    def as_total(self) -> EstimatedTotal:
        """As results hold a number of pairs."""
        return EstimatedTotal.model_validate(self._figures()).with_limits(self.interval)

    def as_measure(self) -> EstimatedMeasure:
        """As results hold precision, recall or F."""
        measure = EstimatedMeasure.model_validate(self._figures() | {"error_cv": self.error_cv})
        return measure.with_limits(self.interval)

    def _figures(self) -> dict[str, float]:
        figures = dict(self.as_interval(), se=self.se, cv=ratio(self.se, self.estimate))
        return figures | {"best_case": self.cases[0], "worst_case": self.cases[1]}


_E = TypeVar("_E", bound=Estimate)


def at_any_confidence(compute: Callable[[float], _E], confidence: float = CONFIDENCE) -> _E:
    """The estimate that `compute` gives for a confidence, able to give its limits at any other."""
    return _with_rule(compute(confidence), compute)


def derived(rule: Callable[..., _E], *parts: Estimate) -> _E:
    """The estimate `rule(*parts)`. Its limits at another confidence follow from the parts' own."""
    return _with_rule(rule(*parts), lambda confidence: rule(*(one.at(confidence) for one in parts)))


def _with_rule(estimate: _E, compute: Callable[[float], _E]) -> _E:
    copy = replace(estimate)
    object.__setattr__(copy, "_at", compute)
    return copy


def ratio(numerator: float, denominator: float) -> float:
    """A quotient that is NaN when there is nothing to divide by."""
    return numerator / denominator if denominator > 0 else math.nan
