"""Sharing a number of reviews among strata, within each stratum's least and most."""

import numpy as np
from numpy.typing import ArrayLike

from linkqa.core.arrays import Counts, Floats
from linkqa.study.design import Design

LEAST_IN_PILOT = 5
PILOT_SHARE = 0.1


def spread(total: int, weights: ArrayLike, least: Counts, most: Counts) -> Counts:
    """Whole sizes clip(k * weights, least, most) that sum to `total`, or come as near as allowed.

    A stratum with no weight grows only once all the others are full.

    >>> spread(10, [1, 1, 8], np.array([2, 0, 0]), np.array([9, 9, 5])).tolist()
    [3, 2, 5]
    """
    if total <= least.sum():
        return least.copy()
    if total >= most.sum():
        return most.copy()
    shares = np.asarray(weights, dtype=np.float64)
    shares = np.maximum(shares, (shares.max() or 1) * 1e-12)
    # The sum is linear in k between the points at which a stratum starts or stops growing.
    knots = np.sort(np.concatenate([least / shares, most / shares]))
    sums = np.minimum(np.maximum(knots[:, None] * shares, least), most).sum(axis=1)
    exact = np.minimum(np.maximum(np.interp(total, sums, knots) * shares, least), most)
    return _largest_remainders(exact, total)


def pilot(total: int, population: Counts, weights: Floats | None = None) -> Counts:
    """A first sample: a few pairs in each stratum, and the rest by the root of its size."""
    few = np.minimum(LEAST_IN_PILOT, population)
    few = spread(total, np.ones(len(few)), np.zeros_like(few), few)
    return spread(total, np.sqrt(population) if weights is None else weights, few, population)


def pilot_size(design: Design, strata: int) -> int:
    """Enough reviews to see roughly where the errors are."""
    if design.target_cv is None:
        size = max(round(PILOT_SHARE * design.budget), LEAST_IN_PILOT * strata)
    else:
        size = max(round(2 / design.target_cv**2), 2 * LEAST_IN_PILOT * strata)
    return min(size, max(design.budget // 3, min(2 * strata, design.budget)))


def shrink(total: int, least: Counts, wanted: Counts) -> Counts:
    """Cut the steps from `least` up to `wanted` in proportion, until the sizes sum to `total`."""
    steps = np.maximum(wanted - least, 0)
    return least + spread(total - int(least.sum()), steps, np.zeros_like(steps), steps)


def _largest_remainders(exact: Floats, total: int) -> Counts:
    sizes = np.floor(exact + 1e-9).astype(np.int64)
    sizes[np.argsort(sizes - exact, kind="stable")[: total - sizes.sum()]] += 1
    return sizes
