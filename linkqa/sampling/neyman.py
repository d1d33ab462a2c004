"""Neyman allocation: one round, sized and shared from error rates that are known beforehand."""

import math

import numpy as np
from numpy.typing import ArrayLike

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.tally import Tally
from linkqa.sampling.allocation import LEAST_IN_PILOT, pilot, pilot_size, spread
from linkqa.sampling.goal import DesignState, targeted_strata
from linkqa.sampling.objective import joint_influence, target_objectives
from linkqa.sampling.planning import deviation, own_rates, prior_rates
from linkqa.sampling.strata import tally_outcomes

RATE_FLOOR = 0.05
"""No stratum is known to be clean: each is planned with at least this share of its side's rate."""


def neyman_sizes(population: ArrayLike, rates: ArrayLike, *, target_cv: float) -> Counts:
    """The smallest sample whose total of errors has the target cv, if the rates are right.

    This is Cochran's formula for proportions with the finite population correction, extended to
    strata that it would have reviewed more than once over.

    Args:
        population: The pairs in each stratum.
        rates: Each stratum's expected error rate.
        target_cv: The standard error to reach, as a share of the total of errors.

    Returns:
        The reviews for each stratum: at least one, and at most all of its pairs.

    References:
        Cochran, W. G. (1977). Sampling Techniques, 3rd edition, chapter 5. Wiley.

    Examples:
        The smallest stratum gets the most reviews, because its pairs' outcomes vary most:

        >>> neyman_sizes([5e6, 3e6, 2e6], [0.01, 0.03, 0.2], target_cv=0.1).tolist()
        [309, 318, 496]
    """
    sizes, chances = np.asarray(population, dtype=np.int64), np.asarray(rates, dtype=np.float64)
    if sizes.shape != chances.shape or not ((chances >= 0) & (chances <= 1)).all():
        raise ValueError("expected one rate between 0 and 1 for each stratum")
    if target_cv <= 0:
        raise ValueError("target_cv must be above 0")
    variance = (target_cv * float(sizes @ chances)) ** 2
    return _least_sizes(sizes, deviation(chances), variance, np.minimum(sizes, 1))


def neyman_round(state: DesignState) -> Counts:
    """The whole sample at once. Where a prior rate is lacking, a pilot supplies it first."""
    design, tally = state.design, state.tally
    first = pilot(pilot_size(design, len(state.strata)), tally.population)
    targeted = targeted_strata(design, tally)
    rates = prior_rates(state.strata)
    deviations = deviation(_floored(tally, np.nan_to_num(rates)))
    if np.isnan(rates[targeted]).any():
        if not state.rounds:
            return first
        piloted = zip(state.sample.outcomes, state.rounds[0], strict=True)
        seen = tally_outcomes(state.strata, [found[:size] for found, size in piloted])
        unknown = np.isnan(rates)
        deviations[unknown] = own_rates(state.strata, seen).deviations()[unknown]
        rates[unknown] = seen.observed_rates[unknown]

    objectives = target_objectives(design, tally, np.nan_to_num(rates))
    sizes = np.where(targeted, np.minimum(LEAST_IN_PILOT, tally.population), first)
    sizes = spread(design.budget, np.ones(len(sizes)), np.zeros_like(sizes), sizes)
    least = np.maximum(sizes, tally.issued)
    if design.target_cv is not None:
        for objective in objectives:
            variance = (design.target_cv * objective.errors) ** 2
            weighted = objective.influence * deviations
            sizes = _least_sizes(tally.population, weighted, variance, sizes)
        sizes = np.maximum(sizes, tally.issued)
        if sizes.sum() <= design.budget:
            return sizes
    weights = joint_influence(objectives) * tally.population * deviations
    return spread(design.budget, weights, least, tally.population)


def _floored(tally: Tally, rates: Floats) -> Floats:
    floored = rates.copy()
    for side in (tally.is_link, ~tally.is_link):
        population = tally.population[side]
        floor = max(RATE_FLOOR * float(population @ rates[side]), 0.5) / max(population.sum(), 1)
        floored[side] = np.clip(rates[side], floor, max(floor, 1 - RATE_FLOOR))
    return floored


def _least_sizes(population: Counts, deviations: Floats, variance: float, least: Counts) -> Counts:
    """Sizes n = clip(k N s, least, N) with the least sum for which sum N (N - n) s^2 / n fits."""
    weights = population * deviations
    if not weights.any():
        return least
    varied = weights > 0
    size, weight, floor = population[varied], weights[varied], np.maximum(least[varied], 1)
    # The variance is linear in 1 / k between the points at which a stratum starts or stops growing.
    knots = np.sort(np.concatenate([weight / floor, weight / size]))
    sizes = np.clip(weight / knots[:, None], floor, size)
    variances = (weight**2 * (1 / sizes - 1 / size)).sum(axis=1)
    exact = np.clip(weight / np.interp(variance, variances, knots), floor, size)
    total = math.ceil(exact.sum() - 1e-6) + int(least[~varied].sum())
    return spread(total, weights, least, population)
