"""Precision, recall and F, from the number of links and the estimated errors on each side."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

from linkqa.estimation.estimate import Estimate, derived, ratio
from linkqa.estimation.totals import NO_ERRORS, Total

Measure = Literal["precision", "recall", "f"]
MEASURES: tuple[Measure, ...] = ("precision", "recall", "f")


def measures(
    links: float,
    false_links: Total,
    missed: Total | None,
    joint: Callable[[float, float], Total] | None = None,
) -> dict[Measure, Estimate]:
    """Estimate precision, recall and F.

    Standard errors are by the delta method, as in `svyratio` of R's survey package. The two totals'
    distances to their limits add in quadrature. docs/estimation.md has the formulas.

    Args:
        links: The number of links.
        false_links: The links that are not matches, from `estimate_total`.
        missed: The matches that are not linked, from an independent sample. Without it there is
            only precision.
        joint: From the weights of a false link and of a missed match to their weighted sum. Recall
            and F then take their standard error and limits from that sum.

    Returns:
        An `Estimate` under "precision", "recall" and "f". Each has `estimate`, `low`, `high`, `se`
        and `interval(confidence)`. What cannot be estimated is NaN.

    References:
        Lumley, T. (2004). Analysis of complex survey samples. Journal of Statistical Software,
        9(8).

    Examples:
        A review of every pair finds 100 false links among 1,000, and 100 missed matches. Nothing is
        left to infer, so the interval has no width:

        >>> from linkqa.estimation.totals import estimate_total
        >>> f = measures(1000, estimate_total(1000, 1000, 100), estimate_total(500, 500, 100))["f"]
        >>> f.estimate, f.low, f.high
        (0.9, 0.9, 0.9)
    """
    found: dict[Measure, Estimate] = {}
    for name in MEASURES:
        if (counted := NO_ERRORS if name == "precision" else missed) is not None:
            parts = [false_links, counted]
            value = measure_at(name, links, false_links.estimate, counted.estimate)
            if joint and name != "precision" and 0 < value < 1:
                parts.append(joint(*sensitivities(name, value)))
            found[name] = derived(partial(_estimate, name, links), *parts)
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
    """A total that has moved `share` of the way to one of its limits.

    A lower limit that is just the errors found is taken in full, since a sample often finds all.
    """
    if total.low_is_found and limit == total.low:
        return limit
    return total.estimate + share * (limit - total.estimate)


def _estimate(
    measure: Measure, links: float, false_links: Total, missed: Total, both: Total | None = None
) -> Estimate:
    value = measure_at(measure, links, false_links.estimate, missed.estimate)
    per_false, per_missed = sensitivities(measure, value)
    deviation = math.sqrt(per_false**2 * false_links.variance + per_missed**2 * missed.variance)
    below = above = None
    if both is not None:
        deviation, below, above = both.se, both.estimate - both.low, both.high - both.estimate

    def limit(
        false_limit: float, missed_limit: float, far: float | None, undefined: float
    ) -> float:
        """Both totals are rarely at their limits at once, so each moves only part of the way."""
        to_false, to_missed = false_limit - false_links.estimate, missed_limit - missed.estimate
        moves = abs(per_false * to_false), abs(per_missed * to_missed)
        # At a value of 0 or 1 one total has no first-order effect, though it may have a large one.
        if any(moves) and not math.isnan(sum(moves)) and 0 < value < 1:
            shares = [move / math.hypot(*moves) for move in moves]
            if far is not None:
                shares = [min(far / sum(moves), 1)] * 2
            false_limit = _moved(false_links, false_limit, shares[0])
            missed_limit = _moved(missed, missed_limit, shares[1])
        found = measure_at(measure, links, min(false_limit, links), missed_limit)
        if math.isnan(found):
            return undefined if links > 0 else value
        return found

    best_case, worst_case = (
        measure_at(measure, links, *counts)
        for counts in zip(false_links.cases, missed.cases, strict=True)
    )
    se = ratio(deviation, _denominator(measure, links, false_links.estimate, missed.estimate))
    low = limit(false_links.high, missed.high, above, 0.0)
    high = limit(false_links.low, missed.low, below, 1.0)
    return Estimate(value, low, high, se**2, best_case, worst_case)
