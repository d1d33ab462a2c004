"""The audited chance that each link is right, and what doubt in it adds to a fit's variance."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.regression.equations.solving import AuditDoubt, cross, group_sums


@dataclass(frozen=True)
class Rates:
    """For each link, the chance that it is right; for each stratum, that chance's variance.

    `audited` is the size of each stratum's audit, and infinite where the variance was given.
    """

    right: Floats
    reviewed: Mask
    stratum: Codes
    variance: Floats
    audited: Floats

    @property
    def false(self) -> Mask:
        """The links confirmed false."""
        wrong: Mask = self.right == 0
        return self.reviewed & wrong

    def take(self, rows: Mask) -> "Rates":
        return replace(
            self, right=self.right[rows], reviewed=self.reviewed[rows], stratum=self.stratum[rows]
        )

    def slopes(self, rows: Floats, weights: Floats) -> Floats:
        """For each stratum, sum weights * rows over the links that its audited rate stands for."""
        return group_sums(rows, weights * ~self.reviewed, self.stratum, len(self.variance))

    def audit_term(self, slopes: Floats) -> Floats:
        """What the audit adds to the variance of equations with these slopes in the rates."""
        return cross(slopes, self.variance)

    def open_links(self) -> tuple[Floats, Floats]:
        """For each stratum, the number of unreviewed links and their mean chance of being right."""
        strata, waiting = len(self.variance), ~self.reviewed
        sizes = np.bincount(self.stratum, waiting, strata).astype(float)
        return sizes, np.bincount(self.stratum, self.right * waiting, strata) / np.maximum(sizes, 1)

    def doubt(self, moves: Floats) -> AuditDoubt:
        """Each audited rate's Jeffreys posterior, for an estimate with these slopes in them."""
        _, rate = self.open_links()
        known, audited = np.isinf(self.audited), np.nan_to_num(self.audited, posinf=0)
        mean = smoothed_rate(rate, audited)
        third = 2 * mean * (1 - mean) * (1 - 2 * mean) / ((audited + 2) * (audited + 3))
        return AuditDoubt(moves, np.where(known, 0, mean - rate), np.where(known, 0, third))


def smoothed_rate(rate: Floats, audited: Floats) -> Floats:
    """t = (j + 1/2) / (m + 1), for j right links among m."""
    return (rate * audited + 0.5) / (audited + 1)


def rate_variance(rate: Floats, audited: Floats) -> Floats:
    """t (1 - t) / m, so that a clean audit still leaves some doubt."""
    smoothed = smoothed_rate(rate, audited)
    return smoothed * (1 - smoothed) / np.maximum(audited, 1)


def shift_rates(rates: Rates, change: float) -> Rates:
    """The rates with `change` added to the links' overall precision, or as much as can be.

    Reviewed links stay as they are. Each stratum takes a share in proportion to its size and to
    the variance of its rate, which is the likeliest way for the total to be off.
    """
    sizes, rate = rates.open_links()
    pace = sizes * rates.variance
    if not change or not pace.any():
        return rates

    def moves(distance: float) -> Floats:
        return np.clip(rate + distance * pace, 0, 1) - rate

    def shortfall(distance: float) -> float:
        return float(sizes @ moves(distance) / len(rates.right)) - change

    distance = float(np.sign(change) / pace[pace > 0].min())
    if shortfall(distance) * change > 0:
        distance = optimize.brentq(shortfall, 0, distance, xtol=1e-300, rtol=1e-12, maxiter=500)
    right = rates.right + moves(distance)[rates.stratum] * ~rates.reviewed
    return replace(rates, right=np.clip(right, 0, 1))
