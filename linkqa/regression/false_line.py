"""The line that false links follow, from those that the audit confirmed.

One imaginary false link, whose response is unrelated to x, joins them. The line then falls back on
a constant where they are too few to fix it, and its variance says so.
"""

from dataclasses import dataclass

import numpy as np

from linkqa.regression.core import Array, cross, iterate, solve
from linkqa.regression.links import Links
from linkqa.regression.naive import bounded, constant_line
from linkqa.regression.psi import HUBER, mad_scale

_SCALE_PASSES = 3


@dataclass(frozen=True)
class FalseLine:
    """The line, its residual scale, and its equation's derivative and terms.

    `prior_weight` is the imaginary link's information about each coefficient. `spare` is the
    effective number of confirmed false links, less the number of coefficients.
    """

    params: Array
    scale: float
    bread: Array
    scores: Array
    prior_weight: float
    spare: float


def fit_false_line(links: Links, *, robust: bool) -> FalseLine:
    """By least squares, or the family's likelihood, or Huber's psi."""
    family, false = links.family, links.rates.false
    x, y, shares = links.x[false], links.y[false], _shares(links)
    if robust:
        prior_line, prior_sd = links.x.mean(axis=0) * np.median(links.y), links.unit
    else:
        slope = family.variance(np.asarray(links.y.mean()))
        prior_line, prior_sd = constant_line(links), float(links.y.std() / slope)
    prior_weight, gaussian = prior_sd**-2, family.name == "gaussian"
    penalty = prior_weight * np.eye(len(prior_line))
    spare = max(float(shares.sum()) - len(prior_line), 0)

    def weigh(params: Array) -> tuple[Array, Array, Array]:
        mean = family.mean(x @ params)
        weights = shares / scale**2 * (HUBER.weight((y - mean) / scale) if robust else 1)
        return y - mean, weights, weights * family.variance(mean)

    def step(params: Array) -> Array:
        residuals, weights, curvature = weigh(params)
        score = (weights * residuals) @ x - penalty @ (params - prior_line)
        change = solve(cross(x, curvature) + penalty, score)
        return change if gaussian else bounded(change)

    scale = prior_sd if gaussian else 1.0
    params = iterate(step, prior_line, links.unit)
    for _ in range(_SCALE_PASSES if spare and gaussian else 0):
        residuals = y - x @ params
        seen = shares.sum() * mad_scale(residuals) ** 2 if robust else shares @ residuals**2
        scale = float(np.sqrt((seen + prior_sd**2) / (spare + 1)))
        params = iterate(step, params, links.unit)

    residuals, weights, curvature = weigh(params)
    information = cross(x, curvature)
    # With few false links each pulls the line towards itself, and its residual understates it.
    leverage = curvature * np.einsum("ij,ji->i", x, solve(information + penalty, x.T))
    scores = x * (weights * residuals / (1 - leverage))[:, None]
    if robust:
        u = residuals / scale
        information *= (HUBER.slope(u).sum() + 1) / (HUBER.weight(u).sum() + 1)
    return FalseLine(params, scale, information + penalty, scores, prior_weight, spare)


def _shares(links: Links) -> Array:
    """Each confirmed false link's sampling weight, scaled to sum to their effective number."""
    rates = links.rates
    sizes, reviewed = np.bincount(rates.stratum), np.bincount(rates.stratum, rates.reviewed)
    stratum = rates.stratum[rates.false]
    weights = sizes[stratum] / reviewed[stratum]
    return weights * weights.sum() / max(weights @ weights, 1)
