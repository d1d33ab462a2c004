"""The number of errors in a stratified population, from a sample of each stratum.

Errors are rare, and most of the population sits in strata where the sample finds none, so an
interval built on the standard error is far too short. The limits here adapt the gamma interval of
Fay and Feuer to finite populations: they allow for one more error of the largest weight.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv

from linkqa.core.arrays import Counts, Floats
from linkqa.core.json_object import Json
from linkqa.estimation.tally import Tally

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2
"""The chance that a published interval leaves beyond each limit."""
_NEARLY_ZERO = 1e-12


@dataclass(frozen=True)
class Total:
    """An estimated count. `estimate` and `variance` are NaN while a stratum has no review.

    `best_case` and `worst_case` count every unsure or waiting pair as correct, and as an error.
    They are None where no pair is in doubt. `low_is_found` says that the lower limit is just the
    errors found, where the truth may well lie exactly.
    """

    estimate: float
    low: float
    high: float
    variance: float
    best_case: float | None = None
    worst_case: float | None = None
    low_is_found: bool = False

    @property
    def cases(self) -> tuple[float, float]:
        """The best and the worst case."""
        return (
            self.estimate if self.best_case is None else self.best_case,
            self.estimate if self.worst_case is None else self.worst_case,
        )

    def complement(self, size: int) -> "Total":
        """The correct pairs, if these are the errors among `size`. Its best case is the most."""
        best_case, worst_case = (size - case for case in self.cases)
        low, high = size - self.high, size - self.low
        return Total(size - self.estimate, low, high, self.variance, best_case, worst_case)

    def to_dict(self) -> Json:
        se = math.sqrt(self.variance)
        best_case, worst_case = self.cases
        return known_numbers(
            estimate=self.estimate,
            low=self.low,
            high=self.high,
            se=se,
            cv=ratio(se, self.estimate),
            best_case=best_case,
            worst_case=worst_case,
        )


def ratio(numerator: float, denominator: float) -> float:
    """A quotient that is NaN when there is nothing to divide by."""
    return numerator / denominator if denominator > 0 else math.nan


def known_numbers(**numbers: float) -> Json:
    """Plain floats for JSON, with None for what is not known."""
    return {name: float(value) if math.isfinite(value) else None for name, value in numbers.items()}


def estimate_total(
    population: ArrayLike,
    reviewed: ArrayLike,
    errors: ArrayLike,
    unsure: ArrayLike = 0,
    *,
    pending_errors: ArrayLike = 0,
    pending_correct: ArrayLike = 0,
    confidence: float = CONFIDENCE,
    most: float = math.inf,
) -> Total:
    """Estimate the errors in all strata together, from one count for each stratum.

    A single number stands for the same count in every stratum.

    `reviewed` includes the unsure pairs. The estimate takes them at their stratum's decided rate,
    the lower limit as correct and the upper limit as errors. Pairs that wait for a repeat keep
    their first verdict in the estimate, so `errors` includes `pending_errors`, and are unsure in
    the limits. For a domain, pass the strata that hold its members, count only its errors, and give
    its size as `most`.

    >>> total = estimate_total([200, 1800, 48000], [50, 100, 350], [20, 5, 0])
    >>> total.estimate, total.low, total.high
    (170.0, 102.0, 647.0)
    """
    given = (population, reviewed, errors, unsure, pending_errors, pending_correct)
    counts = np.array(np.broadcast_arrays(*map(np.atleast_1d, given)), dtype=np.float64)
    if counts.ndim != 2 or (counts < 0).any() or (counts % 1 != 0).any():
        raise ValueError("expected whole counts of 0 or more, one for each stratum")
    size, seen, found, undecided, waiting_errors, waiting_correct = counts
    fewest_found = found - waiting_errors
    most_found = found + undecided + waiting_correct
    if not ((fewest_found >= 0) & (most_found <= seen) & (seen <= size)).all():
        raise ValueError("expected 0 <= errors + unsure <= reviewed <= population in each stratum")
    if not 0 < confidence < 1:
        raise ValueError("confidence must be between 0 and 1")

    tail = (1 - confidence) / 2
    never_seen = float(size[seen == 0].sum())
    low = min(_lower_limit(size, seen, fewest_found, tail), most)
    high = min(_upper_limit(size, seen, most_found, tail) + never_seen, most)
    if never_seen:
        return Total(math.nan, low, high, math.nan)

    decided = seen - undecided
    rates = decided_rates(decided, found)
    estimate = min(float((found + (size - decided) * rates).sum()), most)
    variance = float(_stratum_variances(size, decided, rates).sum())
    total = Total(estimate, low, high, variance, low_is_found=bool(low <= fewest_found.sum()))
    if (fewest_found == most_found).all():
        return total
    weights = size / np.maximum(seen, 1)
    best_case, worst_case = (min(float(weights @ x), most) for x in (fewest_found, most_found))
    return replace(total, best_case=best_case, worst_case=worst_case)


def tally_total(tally: Tally, *, confidence: float = CONFIDENCE) -> Total:
    """Estimate the errors in the strata of a tally."""
    return estimate_total(
        tally.population,
        tally.reviewed,
        tally.errors,
        tally.unsure,
        pending_errors=tally.pending_errors,
        pending_correct=tally.pending_correct,
        confidence=confidence,
    )


def add_totals(first: Total, second: Total) -> Total:
    """The sum of two independent estimates. Distances to the limits add in quadrature."""
    estimate = first.estimate + second.estimate
    if math.isnan(estimate):
        return Total(math.nan, first.low + second.low, first.high + second.high, math.nan)
    both_found = first.low_is_found and second.low_is_found
    below = math.hypot(first.estimate - first.low, second.estimate - second.low)
    return Total(
        estimate,
        first.low + second.low if both_found else estimate - below,
        estimate + math.hypot(first.high - first.estimate, second.high - second.estimate),
        first.variance + second.variance,
        first.cases[0] + second.cases[0],
        first.cases[1] + second.cases[1],
        low_is_found=both_found,
    )


def decided_rates(decided: ArrayLike, errors: ArrayLike) -> Floats:
    """The error rate among decided pairs. With none decided, it is midway between the cases."""
    count = np.asarray(decided, dtype=np.float64)
    return np.where(count > 0, np.asarray(errors) / np.maximum(count, 1), 0.5)


def _stratum_variances(population: Floats, decided: Floats, rates: Floats) -> Floats:
    """The variance of each stratum's total. One review cannot show it, so it is overstated."""
    per_pair = np.where(decided > 1, rates * (1 - rates) / np.maximum(decided - 1, 1), rates)
    return population * (population - decided) * per_pair


def gamma_quantile(probability: float, mean: ArrayLike, variance: ArrayLike) -> Floats:
    """The quantile of the gamma distribution with this mean and variance; 0 where the mean is 0."""
    centre = np.maximum(mean, _NEARLY_ZERO)
    scale = np.maximum(variance, _NEARLY_ZERO) / centre
    quantile: Floats = gammaincinv(centre / scale, probability) * scale
    return quantile


def unseen_moments(
    population: Floats | Counts, reviewed: Floats, errors: Floats
) -> tuple[Floats, Floats, Floats]:
    """The mean and variance of the errors not reviewed, and the most pairs one review stands for.

    Strata lie along the last axis. The 3 keeps the variance up where nearly all pairs are errors.
    """
    unseen = np.where(reviewed > 0, population - reviewed, 0) / np.maximum(reviewed, 1)
    expected = unseen * errors
    variance = expected * (unseen + 1) * (reviewed - errors + 3) / (reviewed + 3)
    return expected.sum(axis=-1), variance.sum(axis=-1), unseen.max(axis=-1, initial=0)


def _lower_limit(population: Floats, reviewed: Floats, errors: Floats, tail: float) -> float:
    mean, variance, _ = unseen_moments(population, reviewed, errors)
    return float(errors.sum() + np.floor(gamma_quantile(tail, mean, variance)))


def _upper_limit(population: Floats, reviewed: Floats, errors: Floats, tail: float) -> float:
    mean, variance, weight = unseen_moments(population, reviewed, errors)
    quantile = gamma_quantile(1 - tail, mean + weight, variance + weight * (weight + 1))
    not_reviewed = (population - reviewed)[reviewed > 0].sum()
    return float(errors.sum() + min(not_reviewed, max(1, math.ceil(quantile))))
