"""Limits for a count of rare errors, from a gamma distribution for those that were not reviewed.

Most of a population sits in strata where the sample finds no error, so an interval built on the
standard error is far too short. These limits adapt the interval of Fay and Feuer to finite
populations: the upper one allows for one more error of the largest weight.

Fay, M. P. and Feuer, E. J. (1997). Confidence intervals for directly standardized rates: a method
based on the gamma distribution. Statistics in Medicine, 16(7), 791-801.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv, ndtri

from linkqa.core.arrays import Counts, Floats

UNSEEN_IN_WEIGHTS = 3.7
"""Where a sample shows no error, the 95% upper limit is this many times its largest weight."""

_NEARLY_ZERO = 1e-12


@dataclass(frozen=True, eq=False)
class Gamma:
    """A total of errors, of which some were found and the rest are inferred.

    Attributes:
        found: The errors among the reviewed units.
        mean, variance: Of the errors among the rest.
        weight: The most unreviewed units that one review stands for.
    """

    found: Floats
    mean: Floats
    variance: Floats
    weight: Floats

    @classmethod
    def of_strata(
        cls, population: Floats | Counts, reviewed: Floats, sums: Floats, squares: Floats
    ) -> Self:
        """The total over the strata that have reviews, which lie along the last axis.

        Args:
            population, reviewed: The units in each stratum, and those of them that were reviewed.
            sums, squares: The sums of the reviewed units' errors, and of their squares. A pair has
                one error or none, so for pairs the two are equal.
        """
        unseen = np.where(reviewed > 0, population - reviewed, 0) / np.maximum(reviewed, 1)
        # The 3 keeps the variance above zero where every reviewed unit has an error.
        variances = unseen * (unseen + 1) * (squares - sums**2 / (reviewed + 3))
        found, mean, variance = (part.sum(axis=-1) for part in (sums, unseen * sums, variances))
        return cls(found, mean, variance, unseen.max(axis=-1, initial=0))

    def __add__(self, other: Self) -> Self:
        """The sum of two independent totals, which allows for one unseen error between them."""
        return type(self)(
            self.found + other.found,
            self.mean + other.mean,
            self.variance + other.variance,
            np.maximum(self.weight, other.weight),
        )

    def times(self, factor: float) -> Self:
        """The total with each error counted `factor` times."""
        return type(self)(
            factor * self.found, factor * self.mean, factor**2 * self.variance, factor * self.weight
        )

    def low(self, tail: float) -> float:
        """The whole number below which the total lies with a chance of `tail` at most."""
        return float(self.found + math.floor(_quantile(tail, self.mean, self.variance)))

    def high(self, tail: float, *, errors: float = 1) -> float:
        """The upper limit, which allows for one more unit with this many `errors`."""
        unseen = max(1, math.ceil(_quantile(1 - tail, *self._with_one_more(errors))))
        return float(self.found + (unseen if self.weight else 0))

    def quantile(self, probability: float, *, one_more: float = 0) -> float:
        """A limit for errors that need not be whole, allowing for a unit with `one_more`."""
        return float(self.found + _quantile(probability, *self._with_one_more(one_more)))

    def distances(self, tail: float) -> tuple[Floats, Floats]:
        """About how far below and above the estimate the limits lie, for many samples at once."""
        z, rounding = -float(ndtri(tail)), 0.5 * (self.weight > 0)
        low = _rough_quantile(-z, self.mean, self.variance) - rounding
        high = _rough_quantile(z, *self._with_one_more(1)) + rounding
        return self.mean - low, high - self.mean

    def _with_one_more(self, errors: float) -> tuple[Floats, Floats]:
        extra = self.weight * errors
        return self.mean + extra, self.variance + extra * (extra + errors)


def _quantile(probability: float, mean: Floats, variance: Floats) -> float:
    centre = max(float(mean), _NEARLY_ZERO)
    scale = max(float(variance), _NEARLY_ZERO) / centre
    return float(gammaincinv(centre / scale, probability) * scale)


def _rough_quantile(z: float, mean: Floats, variance: Floats) -> Floats:
    """Wilson and Hilferty's approximation, which is close enough to plan with and far quicker."""
    root_variance = variance / (9 * np.maximum(mean, 1e-9) ** 2)
    quantile: Floats = mean * np.maximum(1 - root_variance + z * np.sqrt(root_variance), 0) ** 3
    return quantile
