"""Whether a linkage has changed from one release to the next by more than sampling error."""

import math
from collections.abc import Sequence
from typing import get_args

from linkqa.results.estimates import Interval, MeasureName
from linkqa.results.release import Assessment
from linkqa.results.trend import Change, Difference, TrendPoint


def trend(releases: Sequence[Assessment]) -> list[TrendPoint]:
    """Compare each release with the one before it.

    Args:
        releases: A study's results, oldest first.

    Returns:
        Each release's estimates, with the change in every measure that both releases estimate.
    """
    return [_point(*pair) for pair in zip([None, *releases], releases, strict=False)]


def change(before: Interval, after: Interval, correlation: float = 0) -> Change | None:
    """Estimate the difference between two estimates.

    The limits are recovered from each estimate's own, so they keep the skew of those intervals and
    stay wide where a sample found no errors.

    Args:
        before: The earlier estimate, with its limits.
        after: The later one, with limits at the same confidence.
        correlation: That of the two estimates, where their samples overlap.

    Returns:
        `after` less `before`, or None if either lacks its estimate or a limit.

    References:
        Zou, G. Y. and Donner, A. (2008). Construction of confidence limits about effect measures:
        a general approach. Statistics in Medicine 27(10), 1693-1702.

    Examples:
        Precision went from 0.99 to 0.95. The interval for the change lies below zero, so it fell.

        >>> fall = change(
        ...     Interval(estimate=0.99, low=0.98, high=0.995),
        ...     Interval(estimate=0.95, low=0.94, high=0.96),
        ... )
        >>> round(fall.low, 3), round(fall.high, 3), fall.direction
        (-0.051, -0.026, 'fell')
    """
    was, was_below, was_above = _margins(before)
    now, now_below, now_above = _margins(after)

    def margin(one: float, other: float) -> float:
        return math.sqrt((one - other) ** 2 + 2 * (1 - correlation) * abs(one * other))

    low = now - was - margin(now_below, was_above)
    high = now - was + margin(now_above, was_below)
    if math.isnan(low + high):
        return None
    return Change(
        estimate=now - was,
        low=low,
        high=high,
        exceeds_sampling_error=low > 0 or high < 0,
        direction="rose" if low > 0 else "fell" if high < 0 else None,
    )


def _margins(found: Interval) -> tuple[float, float, float]:
    """An estimate, and its distances to its limits. What is unknown is NaN."""
    estimate, low, high = (
        math.nan if x is None else x for x in (found.estimate, found.low, found.high)
    )
    return estimate, estimate - low, high - estimate


def _point(before: Assessment | None, after: Assessment) -> TrendPoint:
    estimates = {
        name: Interval(estimate=found.estimate, low=found.low, high=found.high)
        for name in get_args(MeasureName)
        if (found := after.estimates.get(name)) and found.estimate is not None
    }
    earlier = before.estimates if before else {}
    overlap, last = after.overlap, before and before.release
    shared = overlap.correlations if overlap and overlap.release == last else {}
    changes = {
        name: change(earlier[name], estimates[name], shared.get(name, 0))
        for name in estimates
        if name in earlier
    }
    return TrendPoint(
        release=after.release,
        links=after.links,
        simulated=after.simulated,
        estimates=estimates,
        changes={name: found for name, found in changes.items() if found},
        cautions=_differences(before, after) if before else [],
    )


def _differences(before: Assessment, after: Assessment) -> list[Difference]:
    differs: dict[Difference, bool] = {
        "simulated": before.simulated != after.simulated,
        "cut_off": before.recorded.cut_off != after.recorded.cut_off,
    }
    return [name for name, different in differs.items() if different]
