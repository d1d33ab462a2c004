"""Sharing a number of reviews among strata, within each stratum's least and most."""

import numpy as np
from numpy.typing import ArrayLike

from linkqa.sampling.tally import Counts, Floats

LEAST_IN_PILOT = 5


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


def pilot(total: int, population: Counts, least: Counts) -> Counts:
    """A first sample in proportion to the root of each stratum's size, with a few pairs in each."""
    few = spread(total, np.ones(len(least)), least, np.clip(LEAST_IN_PILOT, least, population))
    return spread(total, np.sqrt(population), few, population)


def _largest_remainders(exact: Floats, total: int) -> Counts:
    sizes = np.floor(exact + 1e-9).astype(np.int64)
    sizes[np.argsort(sizes - exact, kind="stable")[: total - sizes.sum()]] += 1
    return sizes
