"""Precision, recall and F, from the number of links and the estimated errors on each side."""

import math
from dataclasses import dataclass
from typing import Literal

from linkqa.core.json_object import Json
from linkqa.estimation.totals import Total, known_numbers, ratio

Measure = Literal["precision", "recall", "f"]
MEASURES: tuple[Measure, ...] = ("precision", "recall", "f")
NO_ERRORS = Total(0.0, 0.0, 0.0, 0.0, low_is_found=True)


@dataclass(frozen=True)
class Estimate:
    """A measure with its interval. What cannot be estimated is NaN."""

    estimate: float
    low: float
    high: float
    se: float
    best_case: float
    worst_case: float

    @property
    def error_cv(self) -> float:
        """The coefficient of variation of one minus the measure, which a target refers to."""
        return ratio(self.se, 1 - self.estimate)

    def to_dict(self) -> Json:
        return known_numbers(
            estimate=self.estimate,
            low=self.low,
            high=self.high,
            se=self.se,
            cv=ratio(self.se, self.estimate),
            error_cv=self.error_cv,
            best_case=self.best_case,
            worst_case=self.worst_case,
        )


def measures(links: float, false_links: Total, missed: Total | None) -> dict[Measure, Estimate]:
    """Precision, recall and F. Without `missed` there is only precision.

    Standard errors are by the delta method, as in `svyratio` of R's survey package. The two totals'
    distances to their limits add in quadrature. docs/estimation.md has the formulas.

    >>> from linkqa.estimation.totals import estimate_total
    >>> f = measures(1000, estimate_total(1000, 1000, 100), estimate_total(500, 500, 100))["f"]
    >>> f.estimate, f.low, f.high
    (0.9, 0.9, 0.9)
    """
    found: dict[Measure, Estimate] = {
        "precision": _estimate("precision", links, false_links, NO_ERRORS)
    }
    if missed is not None:
        found |= {name: _estimate(name, links, false_links, missed) for name in MEASURES[1:]}
    return found


def measure_at(measure: Measure, links: float, false_links: float, missed: float) -> float:
    """The value of a measure at these counts; NaN where it is undefined."""
    numerator = (links - false_links) * (2 if measure == "f" else 1)
    return ratio(numerator, _denominator(measure, links, false_links, missed))


def sensitivities(measure: Measure, value: float) -> tuple[float, float]:
    """How much a false link and a missed match each lower a measure, times its denominator."""
    if measure == "precision":
        return 1.0, 0.0
    return (2 if measure == "f" else 1) - value, value


def _denominator(measure: Measure, links: float, false_links: float, missed: float) -> float:
    if measure == "precision":
        return links
    return links - false_links + missed + (links if measure == "f" else 0)


def _moved(total: Total, limit: float, share: float) -> float:
    """A total part of the way to a limit. Having found every error is not rare, so that is kept."""
    if total.low_is_found and limit == total.low:
        return limit
    return total.estimate + share * (limit - total.estimate)


def _estimate(measure: Measure, links: float, false_links: Total, missed: Total) -> Estimate:
    value = measure_at(measure, links, false_links.estimate, missed.estimate)
    per_false, per_missed = sensitivities(measure, value)
    deviation = math.sqrt(per_false**2 * false_links.variance + per_missed**2 * missed.variance)

    def limit(false_limit: float, missed_limit: float, undefined: float) -> float:
        """Both totals are rarely at their limits at once, so each moves only part of the way."""
        to_false, to_missed = false_limit - false_links.estimate, missed_limit - missed.estimate
        joint = math.hypot(per_false * to_false, per_missed * to_missed)
        # At a value of 0 or 1 one total has no first-order effect, though it may have a large one.
        if joint > 0 and 0 < value < 1:
            false_limit = _moved(false_links, false_limit, abs(per_false * to_false) / joint)
            missed_limit = _moved(missed, missed_limit, abs(per_missed * to_missed) / joint)
        found = measure_at(measure, links, min(false_limit, links), missed_limit)
        if math.isnan(found):
            return undefined if links > 0 else value
        return found

    best_case, worst_case = (
        measure_at(measure, links, *counts)
        for counts in zip(false_links.cases, missed.cases, strict=True)
    )
    return Estimate(
        estimate=value,
        low=limit(false_links.high, missed.high, 0.0),
        high=limit(false_links.low, missed.low, 1.0),
        se=ratio(deviation, _denominator(measure, links, false_links.estimate, missed.estimate)),
        best_case=best_case,
        worst_case=worst_case,
    )
