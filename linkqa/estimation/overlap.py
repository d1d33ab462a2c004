"""How closely two estimates go together, when their samples follow one draw order."""

import math

import numpy as np

from linkqa.core.arrays import Floats


def correlation(weights: Floats, errors: Floats, influence: Floats) -> float:
    """Estimate the correlation of two weighted totals whose units keep their random numbers.

    A unit with the weights v and w is in both samples with the chance 1 / max(v, w). So it adds
    max(v, w) (min(v, w) - 1) times the product of its two values to the estimated covariance.
    Every unit is also credited with an equal part of one more error, so that strata which look
    clean have their say.

    Args:
        weights: A row for each unit of either sample, and a column for each sample. A weight is 0
            where that sample lacks the unit. One that was drawn by two random numbers has two rows.
        errors: The errors that each sample found on it.
        influence: What an error on each unit adds to the totals.

    Returns:
        The correlation, from 0 to 1. It is 0 if either sample is a census.

    References:
        Brewer, K. R. W., Early, L. J. and Joyce, S. F. (1972). Selecting several samples from a
        single population. Australian Journal of Statistics, 14(3), 231-239.

    Examples:
        Two samples have ten errors each, of which nine are the same pairs:

        >>> weights = np.array([[20.0, 20]] * 9 + [[20, 0], [0, 20]])
        >>> round(correlation(weights, np.ones((11, 2)), np.ones(11)), 2)
        0.9
    """

    def covariance(first: int, second: int) -> float:
        one, other = weights[:, first], weights[:, second]
        factor = np.maximum(one, other) * np.maximum(np.minimum(one, other) - 1, 0)
        products = errors[:, first] * errors[:, second] + 1 / len(weights)
        return float(factor @ (influence**2 * products))

    scale = math.sqrt(covariance(0, 0) * covariance(1, 1)) if len(weights) else 0
    return min(covariance(0, 1) / scale, 1) if scale else 0.0
