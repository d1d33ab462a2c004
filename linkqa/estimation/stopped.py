"""Totals for the inverse designs, whose samples end on an error and so hold too many of them."""

import math
from dataclasses import replace

import numpy as np

from linkqa.core.arrays import Mask
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import Total, estimate_total, tally_total
from linkqa.sampling.goal import Audit
from linkqa.sampling.inverse import Stop
from linkqa.sampling.methods import METHODS


def usable_stops(audit: Audit) -> dict[int, Stop]:
    """The strata to estimate by Haldane's rule; none in the other designs.

    A stratum reviewed in full is simply counted. So is a side on which a requirement or a
    regression more than doubled the sample, since the rule would discard most of its verdicts.
    """
    find, tally = METHODS[audit.design.method].stops, audit.tally
    if find is None:
        return {}
    stops = {n: stop for n, stop in find(audit).items() if tally.reviewed[n] < tally.population[n]}
    used = tally.decided.copy()
    used[list(stops)] = [stop.reviewed for stop in stops.values()]
    usable = np.zeros_like(tally.is_link)
    for side in (tally.is_link, ~tally.is_link):
        usable[side] = 2 * used[side].sum() >= tally.decided[side].sum()
    return {number: stop for number, stop in stops.items() if usable[number]}


def stopped_total(tally: Tally, stops: dict[int, Stop], chosen: Mask, confidence: float) -> Total:
    """The errors in the chosen strata, by Haldane's rule in those that have a stop.

    The interval on the final counts alone covers too rarely where many strata stop on few errors.
    So it is widened to take in the interval on the pairs up to each stop, which leaves the last
    error out of its lower limit and keeps it in the upper.
    """
    part = tally.select(chosen)
    pooled = tally_total(part, confidence=confidence)
    own = [stops.get(number) for number in np.flatnonzero(chosen).tolist()]
    if not any(own) or math.isnan(pooled.estimate):
        return pooled
    stopped = np.array([stop is not None for stop in own])
    rest = tally_total(part.select(~stopped))
    estimate, variance = rest.estimate, rest.variance
    reviewed, errors = part.decided.copy(), part.errors.copy()
    for place, stop in enumerate(own):
        if stop is not None:
            population = int(part.population[place])
            estimate += population * stop.rate
            variance += population**2 * stop.variance(population)
            reviewed[place], errors[place] = stop.reviewed, stop.errors
    before, through = (
        estimate_total(part.population, reviewed - last, errors - last, confidence=confidence)
        for last in (stopped, 0)
    )
    surely_errors = (part.errors - part.pending_errors).sum()
    most = float((part.population - (part.decided - part.errors - part.pending_correct)).sum())
    low = float(max(min(pooled.low, before.low), surely_errors))
    high = min(max(pooled.high, through.high), most)
    estimate = min(max(estimate, low), high)
    total = Total(estimate, low, high, variance, low_is_found=bool(low == surely_errors))
    if pooled.best_case is None:
        return total
    best_case, worst_case = (case - pooled.estimate + estimate for case in pooled.cases)
    return replace(total, best_case=max(best_case, 0.0), worst_case=min(worst_case, most))
