"""Corrections for exchangeable errors: a false link's response is any other in its block.

In a block of N records with precision p, let k = N / (N - 1) and c = 1 - k (1 - p). With xbar the
block's mean, d = (x - xbar)'b and S the block's variance of x'b, the linked response has

    mean x*'b, where x* = c x + (1 - c) xbar,   and variance s^2 + (1 - c) (c d^2 + S).

Each estimator solves sum g (y - x*'b) = 0, with g = x for the ratio estimator, x* for Lahiri and
Larsen's, and x* over the variance for the best linear one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import (
    Fit,
    cross,
    iterate,
    residual_variance,
    sandwich,
    solve,
)
from linkqa.regression.links import Links

Weighting = Literal["ratio", "lahiri_larsen", "best_linear"]

FLOORED_VARIANCE = (
    "False links alone would explain all of the scatter, so the residual variance was set to its "
    "floor. The rates may be too low, or false links may resemble right ones."
)


@dataclass(frozen=True)
class Exchange:
    """The links under exchangeable errors. `kept` is c and `others` is k."""

    links: Links
    kept: Floats
    others: Floats

    @cached_property
    def expected_x(self) -> Floats:
        """x*: the mean covariates of the record whose response each link holds."""
        x, blocks, lost = self.links.x, self.links.blocks, 1 - self.kept
        expected = np.empty(x.shape, order="F")
        for term, means in enumerate(blocks.mean.T):
            expected[:, term] = x[:, term] + lost * (means[blocks.code] - x[:, term])
        return expected

    def lahiri_larsen(self) -> Floats:
        """Least squares on x*, from which the iterative fits start."""
        return solve(self.expected_x.T @ self.expected_x, self.links.y @ self.expected_x)

    def deviations(self, params: Floats) -> Floats:
        """d: how far each x'b lies from its block's mean."""
        return self.links.x @ params - (self.links.blocks.mean @ params)[self.links.blocks.code]

    def spread(self, params: Floats, deviations: Floats) -> Floats:
        """S for each link."""
        blocks = self.links.blocks
        if blocks.members is self.links.x and blocks.covariance is None:
            return blocks.average(deviations**2)[blocks.code]
        return blocks.spread(params)[blocks.code]

    def added_variance(self, deviations: Floats, spread: Floats) -> Floats:
        """What false links add to the variance of each linked response."""
        return (1 - self.kept) * (self.kept * deviations**2 + spread)

    def pooled(self) -> "Exchange":
        """The same links with one rate for all that are unreviewed."""
        reviewed = self.links.rates.reviewed
        if reviewed.all():
            return self
        return replace(self, kept=np.where(reviewed, self.kept, self.kept[~reviewed].mean()))


def exchange(links: Links) -> Exchange:
    """Set aside the links confirmed false, and refuse rates that leave nothing to correct from."""
    links = links.without_false()
    size = links.blocks.size
    others = np.where(size > 1, size / np.maximum(size - 1, 1), 0)[links.blocks.code]
    kept = 1 - others * (1 - links.rates.right)
    if low := int((kept <= 1e-12).sum()):
        raise InputError(
            f"A rate is too low to correct: {low:,} links are no more likely to be right than a "
            "random record of their block. Leave them out. Rates are of right links, not false."
        )
    return Exchange(links, kept, others)


def linear_correction(
    links: Links, weighting: Weighting, *, pooled: bool = False, empirical: bool = False
) -> Fit:
    """Solve the equations for a continuous response.

    Args:
        links: The linked rows, with their rates and blocks.
        weighting: Which g the equations use.
        pooled: Compute g from one overall rate, which removes the slight attenuation that small
            audits cause.
        empirical: Take the variance from the residuals rather than the model.

    Returns:
        The coefficients, with a covariance that includes the audit's part.

    References:
        Chambers, R. (2009). Regression analysis of probability-linked data. Official
            Statistics Research Series, 4. Statistics New Zealand.
        Lahiri, P. and Larsen, M. D. (2005). Regression analysis with linked data. Journal of the
            American Statistical Association, 100(469), 222-230.
    """
    model = exchange(links)
    links, expected = model.links, model.expected_x
    source = model.pooled() if pooled else model
    rows = links.x if weighting == "ratio" else source.expected_x
    params = solve(rows.T @ expected, links.y @ rows)
    weights = np.ones(len(rows))

    def state(params: Floats) -> tuple[Floats, Floats, Floats, float]:
        residuals, deviations = links.y - expected @ params, model.deviations(params)
        spread = model.spread(params, deviations)
        added = model.added_variance(deviations, spread)
        variance = residual_variance(residuals**2, added, links.df, links.least_scale**2)
        if weighting == "best_linear":
            weighed = source.added_variance(deviations, spread) if pooled else added
            np.divide(1, variance + weighed, out=weights)
        return residuals, deviations, added, variance

    def step(params: Floats) -> Floats:
        residuals = state(params)[0]
        return solve(cross(rows, weights, expected), (weights * residuals) @ rows)

    if weighting == "best_linear":
        params = iterate(step, params, links.unit)
    residuals, deviations, added, variance = state(params)
    squares = residuals**2 * len(rows) / links.df if empirical else variance + added
    slopes = links.rates.slopes(rows, weights * model.others * deviations)
    meat = links.widen(cross(rows, weights**2 * squares), rows, weights * residuals)
    meat += links.rates.audit_term(slopes)
    notes = (FLOORED_VARIANCE,) if variance <= links.least_scale**2 and added.any() else ()
    covariance = sandwich(cross(rows, weights, expected), meat)
    return Fit(params, covariance, len(rows), variance, notes=notes)
