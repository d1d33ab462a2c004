"""Totals for the inverse designs, whose samples end on an error and so hold too many of them.

Haldane, J. B. S. (1945). On a method of estimating frequencies. Biometrika, 33(3), 222-225.

Finney, D. J. (1949). On a method of estimating frequencies. Biometrika, 36(1/2), 233-234.
"""

import math
from dataclasses import replace

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.estimation.estimate import derived
from linkqa.estimation.sample import Sample, Stop
from linkqa.estimation.totals import (
    Total,
    estimate_total,
    stratified_rates,
    stratified_total,
    tally_total,
)


def haldane_rate(stop: Stop) -> float:
    """Haldane's unbiased estimate of the error rate."""
    return (stop.errors - 1) / (stop.reviewed - 1)


def finney_variance(stop: Stop, population: int) -> float:
    """Finney's unbiased estimate of that rate's variance, in a finite population."""
    rate, unseen = haldane_rate(stop), 1 - (stop.reviewed - 1) / population
    return rate * (1 - rate) / (stop.reviewed - 2) * unseen


def haldane_rates(sample: Sample) -> Floats:
    """Each stratum's error rate, by Haldane's rule in those that stopped on an error."""
    rates, stops = stratified_rates(sample), usable_stops(sample)
    rates[list(stops)] = [haldane_rate(stop) for stop in stops.values()]
    return rates


def haldane_total(sample: Sample, strata: Mask) -> Total:
    """The errors in some of a sample's strata, by Haldane's rule in those that stopped on one.

    The interval on the final counts alone covers too rarely where many strata stop on few errors.
    So it is widened to take in the interval on the pairs up to each stop, which leaves the last
    error out of its lower limit and keeps it in the upper.
    """
    part, stops = sample.tally.select(strata), usable_stops(sample)
    pooled = stratified_total(sample, strata)
    own = [stops.get(number) for number in np.flatnonzero(strata).tolist()]
    if not any(own) or math.isnan(pooled.estimate):
        return pooled
    stopped = np.array([stop is not None for stop in own])
    rest = tally_total(part.select(~stopped))
    estimate, variance = rest.estimate, rest.variance
    reviewed, errors = part.decided.copy(), part.errors.copy()
    for number, stop in enumerate(own):
        if stop is not None:
            population = int(part.population[number])
            estimate += population * haldane_rate(stop)
            variance += population**2 * finney_variance(stop, population)
            reviewed[number], errors[number] = stop.reviewed, stop.errors
    surely_errors = (part.errors - part.pending_errors).sum()
    most = float((part.population - (part.decided - part.errors - part.pending_correct)).sum())

    def widened(pooled: Total, before: Total, through: Total) -> Total:
        low = float(max(min(pooled.low, before.low), surely_errors))
        high = min(max(pooled.high, through.high), most)
        value = min(max(estimate, low), high)
        total = Total(value, low, high, variance, low_is_found=bool(low == surely_errors))
        if pooled.best_case is None:
            return total
        best_case, worst_case = (case - pooled.estimate + value for case in pooled.cases)
        return replace(total, best_case=max(best_case, 0.0), worst_case=min(worst_case, most))

    to_stops = (estimate_total(part.population, reviewed - n, errors - n) for n in (stopped, 0))
    return derived(widened, pooled, *to_stops)


def usable_stops(sample: Sample) -> dict[int, Stop]:
    """The strata to estimate by Haldane's rule.

    A stratum reviewed in full is simply counted. So is a side on which a requirement or a
    regression more than doubled the sample, since the rule would discard most of its verdicts.
    """
    tally = sample.tally
    stops = {n: stop for n, stop in sample.stops.items() if tally.reviewed[n] < tally.population[n]}
    used = tally.decided.copy()
    used[list(stops)] = [stop.reviewed for stop in stops.values()]
    usable = np.zeros_like(tally.is_link)
    for side in (tally.is_link, ~tally.is_link):
        usable[side] = 2 * used[side].sum() >= tally.decided[side].sum()
    return {number: stop for number, stop in stops.items() if usable[number]}
