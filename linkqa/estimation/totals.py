"""The number of errors in a stratified population, from a random sample of each stratum."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from linkqa.core.arrays import Counts, Floats, Mask
from linkqa.estimation.estimate import CONFIDENCE, Estimate, at_any_confidence, derived
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.sample import Sample
from linkqa.estimation.tally import Tally


@dataclass(frozen=True)
class Total(Estimate):
    """An estimated count.

    `low_is_found` says that the lower limit is just the errors found, where the truth may well lie
    exactly. `overlooked` is the part of the upper limit that allows for faint pairs which a search
    missed. The same search misses lost matches, so in a sum that part is added in full.
    """

    low_is_found: bool = False
    overlooked: float = 0.0

    def complement(self, size: int) -> "Total":
        """The correct pairs, if these are the errors among `size`. Its best case is the most."""
        return derived(partial(_complement, size), self)


NO_ERRORS = Total(0.0, 0.0, 0.0, 0.0, low_is_found=True)


@dataclass(frozen=True, eq=False)
class ErrorSum:
    """A count of errors before its limits are taken, so that it can be weighted and added to.

    Attributes:
        estimate, variance: NaN while a stratum has no review.
        fewest, most: With every pair that is in doubt taken as correct, and as an error.
        possible: The errors if every pair that is not known to be correct were one.
        unknown: Errors that no review speaks for. They are added to the upper limit in full.
        overlooked: Those of them that a search may have missed.
    """

    estimate: float
    variance: float
    fewest: Gamma
    most: Gamma
    possible: float
    unknown: float = 0.0
    overlooked: float = 0.0

    def __add__(self, other: Self) -> Self:
        mine, others = vars(self).values(), vars(other).values()
        return type(self)(*(one + another for one, another in zip(mine, others, strict=True)))

    def times(self, factor: float) -> Self:
        """The count with each error counted `factor` times."""
        return type(self)(
            factor * self.estimate,
            factor**2 * self.variance,
            self.fewest.times(factor),
            self.most.times(factor),
            factor * self.possible,
            factor * self.unknown,
            factor * self.overlooked,
        )

    def allowing(self, weight: float) -> Self:
        """With an upper limit that allows for an unseen error of at least this weight."""
        return replace(self, most=replace(self.most, weight=np.maximum(self.most.weight, weight)))

    def with_variance(self, more: float) -> Self:
        """With a further variance, such as twice the covariance of its parts."""
        fewest, most = (replace(g, variance=g.variance + more) for g in (self.fewest, self.most))
        return replace(self, variance=self.variance + more, fewest=fewest, most=most)

    def total(self, *, confidence: float = CONFIDENCE, most: float = math.inf) -> Total:
        """The estimate with its limits, none of which exceeds `most`."""
        if not 0 < confidence < 1:
            raise ValueError("confidence must be between 0 and 1")
        best_case = worst_case = None
        if self.fewest.found < self.most.found:
            both = (self.fewest, self.most)
            best_case, worst_case = (min(float(one.found + one.mean), most) for one in both)

        def total_at(confidence: float) -> Total:
            tail = (1 - confidence) / 2
            low = min(self.fewest.low(tail), most)
            high = min(self.most.high(tail) + math.ceil(self.unknown), self.possible, most)
            if math.isnan(self.estimate):
                return Total(math.nan, low, high, math.nan)
            estimate, is_found = min(self.estimate, most), bool(low <= self.fewest.found)
            overlooked = min(self.overlooked, max(high - estimate, 0))
            return Total(
                estimate, low, high, self.variance, best_case, worst_case, is_found, overlooked
            )

        return at_any_confidence(total_at, confidence)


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
    """Estimate the errors in all strata together, from the counts in each stratum.

    A single number stands for the same count in every stratum.

    Args:
        population: The pairs in each stratum.
        reviewed: Those that have a verdict, the unsure ones included.
        errors: Those on which the linker was wrong, `pending_errors` included.
        unsure: Those that the clerks could not decide. The estimate takes them at their stratum's
            rate among decided pairs, the lower limit as correct, and the upper limit as errors.
        pending_errors, pending_correct: Those that wait for a repeat review. They keep their first
            verdict in the estimate, and are unsure in the limits.
        confidence: The confidence of `low` and `high`.
        most: A bound on every figure. For a domain, pass the strata that hold its members, count
            only its errors, and give its size here.

    Returns:
        A `Total`, with `estimate`, `low`, `high`, `se` and `interval(confidence)`. While a stratum
        has no review there are limits, but the estimate is NaN.

    References:
        Cochran, W. G. (1977). Sampling Techniques, 3rd edition, chapter 5. Wiley.

        Fay, M. P. and Feuer, E. J. (1997). Confidence intervals for directly standardized rates: a
        method based on the gamma distribution. Statistics in Medicine, 16(7), 791-801.

    Examples:
        The first two strata give 80 and 90 errors. The third shows none, but each of its reviews
        stands for 137 pairs, so the upper limit is far above the estimate:

        >>> total = estimate_total([200, 1800, 48000], reviewed=[50, 100, 350], errors=[20, 5, 0])
        >>> total.estimate, total.low, total.high
        (170.0, 102.0, 647.0)
    """
    given = (population, reviewed, errors, unsure, pending_errors, pending_correct)
    counts = np.array(np.broadcast_arrays(*map(np.atleast_1d, given)), dtype=np.float64)
    if counts.ndim != 2 or (counts < 0).any() or (counts % 1 != 0).any():
        raise ValueError("expected whole counts of 0 or more, one for each stratum")
    size, seen, found, undecided, waiting_errors, waiting_correct = counts
    in_order = (waiting_errors <= found) & (found + undecided + waiting_correct <= seen)
    if not (in_order & (seen <= size)).all():
        raise ValueError("expected 0 <= errors + unsure <= reviewed <= population in each stratum")
    return error_sum(*counts).total(confidence=confidence, most=most)


def error_sum(*counts: Counts | Floats) -> ErrorSum:
    """The errors in some strata, from the six counts that `estimate_total` takes, in its order."""
    size, seen, found, undecided, waiting_errors, waiting_correct = np.array(counts, np.float64)
    fewest, most = found - waiting_errors, found + undecided + waiting_correct
    never_seen, decided = float(size[seen == 0].sum()), seen - undecided
    rates = decided_rates(decided, found)
    return ErrorSum(
        math.nan if never_seen else float((found + (size - decided) * rates).sum()),
        math.nan if never_seen else float(_stratum_variances(size, decided, rates).sum()),
        fewest=Gamma.of_strata(size, seen, fewest, fewest),
        most=Gamma.of_strata(size, seen, most, most),
        possible=float((size - seen + most).sum()),
        unknown=never_seen,
    )


def tally_sum(tally: Tally) -> ErrorSum:
    """The errors in the strata of a tally."""
    waiting = tally.pending_errors, tally.pending_correct
    return error_sum(tally.population, tally.reviewed, tally.errors, tally.unsure, *waiting)


def tally_total(tally: Tally) -> Total:
    """Estimate the errors in the strata of a tally."""
    return tally_sum(tally).total()


def stratified_total(sample: Sample, strata: Mask) -> Total:
    """The errors in some of a sample's strata, with all rounds pooled."""
    return tally_total(sample.tally.select(strata))


def stratified_rates(sample: Sample) -> Floats:
    """Each stratum's error rate among its decided pairs; NaN where it has no review."""
    tally = sample.tally
    return np.where(tally.reviewed > 0, decided_rates(tally.decided, tally.errors), np.nan)


def add_totals(first: Total, second: Total) -> Total:
    """The sum of two independent estimates. Distances to the limits add in quadrature."""
    return derived(_sum, first, second)


def no_more_than(total: Total, most: float) -> Total:
    """A total that is known not to exceed `most`, with none of its figures above that."""

    def capped(total: Total) -> Total:
        figures = np.minimum([total.estimate, total.low, total.high, *total.cases], most)
        estimate, low, high, best, worst = figures.tolist()
        overlooked = float(np.fmin(total.overlooked, high - estimate))
        return Total(
            estimate, low, high, total.variance, best, worst, total.low_is_found, overlooked
        )

    return derived(capped, total) if most else NO_ERRORS


def decided_rates(decided: ArrayLike, errors: ArrayLike) -> Floats:
    """The error rate among decided pairs. With none decided, it is midway between the cases."""
    count = np.asarray(decided, dtype=np.float64)
    return np.where(count > 0, np.asarray(errors) / np.maximum(count, 1), 0.5)


def _complement(size: int, errors: Total) -> Total:
    best_case, worst_case = (size - case for case in errors.cases)
    low, high = size - errors.high, size - errors.low
    return Total(size - errors.estimate, low, high, errors.variance, best_case, worst_case)


def _sum(first: Total, second: Total) -> Total:
    estimate = first.estimate + second.estimate
    if math.isnan(estimate):
        return Total(math.nan, first.low + second.low, first.high + second.high, math.nan)
    both_found = first.low_is_found and second.low_is_found
    below = math.hypot(first.estimate - first.low, second.estimate - second.low)
    above = math.hypot(*(one.high - one.estimate - one.overlooked for one in (first, second)))
    overlooked = first.overlooked + second.overlooked
    return Total(
        estimate,
        first.low + second.low if both_found else estimate - below,
        estimate + above + overlooked,
        first.variance + second.variance,
        first.cases[0] + second.cases[0],
        first.cases[1] + second.cases[1],
        low_is_found=both_found,
        overlooked=overlooked,
    )


def _stratum_variances(population: Floats, decided: Floats, rates: Floats) -> Floats:
    """The variance of each stratum's total. One review cannot show it, so it is overstated."""
    per_pair = np.where(decided > 1, rates * (1 - rates) / np.maximum(decided - 1, 1), rates)
    return population * (population - decided) * per_pair
