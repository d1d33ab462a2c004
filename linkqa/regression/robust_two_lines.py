"""Two lines that resist outliers.

A bounded psi of the residual from the right links' line gives little weight to outliers, and to
most false links. What pull the false links keep is subtracted, which centres the equation:

    sum x [psi((y - x'b) / s) - (1 - p) E psi((x'g - x'b + s0 Z) / s)] = 0

Here p is a link's chance of being right, Z is standard normal, and the false line g and its scale
s0 come from a Huber fit to the links confirmed false.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from linkqa.regression.core import Array, Fit, cross, iterate, sandwich, solve
from linkqa.regression.links import Links
from linkqa.regression.naive import naive
from linkqa.regression.psi import HUBER, ZERO_SCALE, Psi, PsiName, mad_scale, stages
from linkqa.regression.two_lines import (
    both_lines,
    false_line_prior,
    joint_meat,
    require_precision,
)

_LOG_MAD_VARIANCE = 1.36
"""n times the variance of the log of a normal sample's median absolute residual."""
_SETTLED = 0.01
_SCALE_PASSES = 100


@dataclass(frozen=True)
class _FalseLine:
    """The false links' line, with the pieces of its own estimating equation."""

    params: Array
    scale: float
    bread: Array
    scores: Array
    prior_weight: float


def robust_two_lines(links: Links, *, psi: PsiName = "biweight") -> Fit:
    """Fit the right links' line by a centred M-estimator."""
    require_precision(links)
    false_line = _fit_false_line(links)
    false_means = links.x @ false_line.params
    params = naive(links).params
    scale = _scale(links, params, false_means, false_line.scale)
    for _ in range(_SCALE_PASSES):
        params = params + _step(links, HUBER, params, scale, false_means, false_line.scale)
        before, scale = scale, _scale(links, params, false_means, false_line.scale)
        if abs(scale / before - 1) < _SETTLED:
            break
    function = stages(psi)[-1]
    params = iterate(
        lambda at: _step(links, function, at, scale, false_means, false_line.scale),
        params,
        links.unit,
    )
    covariance = _covariance(links, function, params, scale, false_line)
    fit = both_lines(links, np.r_[params, false_line.params], covariance, scale**2)
    notes = (ZERO_SCALE,) if scale <= links.least_scale else ()
    suspect = np.abs(links.y - links.x @ params) > function.tuning * scale
    return replace(fit, notes=fit.notes + notes, suspect=suspect)


def _fit_false_line(links: Links) -> _FalseLine:
    x, y = links.x[links.rates.false], links.y[links.rates.false]
    prior_line, prior_weight = false_line_prior(links)
    penalty = prior_weight * np.eye(len(prior_line))

    def step(params: Array) -> Array:
        residuals = y - x @ params
        weights = HUBER.weight(residuals / scale) / scale**2
        score = (weights * residuals) @ x - penalty @ (params - prior_line)
        return solve(cross(x, weights) + penalty, score)

    params, scale, spare = prior_line, links.unit, max(len(y) - len(prior_line), 0)
    for _ in range(3):
        params = iterate(step, params, links.unit)
        seen = len(y) * mad_scale(y - x @ params) ** 2 if spare else 0.0
        scale = float(np.sqrt((seen + links.unit**2) / (spare + 1)))
    params = iterate(step, params, links.unit)
    u = (y - x @ params) / scale
    bread = cross(x, HUBER.weight(u)) * (HUBER.slope(u).sum() + 1) / (HUBER.weight(u).sum() + 1)
    bread = bread / scale**2 + penalty
    leverage = np.einsum("ij,ji->i", x, solve(cross(x, HUBER.weight(u)) + penalty * scale**2, x.T))
    scores = x * (HUBER(u) / scale / (1 - leverage * HUBER.weight(u)))[:, None]
    return _FalseLine(params, scale, bread, scores, prior_weight)


def _scale(links: Links, params: Array, false_means: Array, false_scale: float) -> float:
    """The right links' scale, from a quantile of the residuals less the false links' share of it."""
    chance, used = links.rates.right, ~links.rates.false
    means = links.x @ params
    level = float(chance[used].mean()) / 2
    reach = float(np.quantile(np.abs(links.y - means)[used], level))
    gap = false_means - means
    near = ndtr((gap + reach) / false_scale) - ndtr((gap - reach) / false_scale)
    share = 0.5 - float(((1 - chance) * used) @ near / chance.sum())
    return max(reach / float(ndtri((1 + max(share, 0.1)) / 2)), links.least_scale)


def _step(
    links: Links, psi: Psi, params: Array, scale: float, false_means: Array, false_scale: float
) -> Array:
    used = ~links.rates.false
    means = links.x @ params
    u = (links.y - means) / scale
    pull, _ = psi.expected((false_means - means) / scale, false_scale / scale)
    weights = psi.weight(u) * used
    score = (weights * u - (1 - links.rates.right) * used * pull) @ links.x
    return scale * solve(cross(links.x, weights), score)


def _covariance(
    links: Links, psi: Psi, params: Array, scale: float, false_line: _FalseLine
) -> Array:
    """The sandwich of both lines' equations, with the doubt in the rates and in s0."""
    x, rates, terms = links.x, links.rates, len(params)
    used = ~rates.false
    doubt = (1 - rates.right) * used
    u, gap = (links.y - x @ params) / scale, x @ (false_line.params - params) / scale
    pull, pull_slope = psi.expected(gap, false_line.scale / scale)
    coupling = cross(x, doubt * pull_slope) / scale
    own = cross(x, psi.slope(u) * used) / scale - coupling
    bread = np.block([[own, coupling], [np.zeros_like(own), false_line.bread]])

    scores = np.zeros((len(x), 2 * terms), order="F")
    np.multiply(x, (psi(u) * used - doubt * pull)[:, None], out=scores[:, :terms])
    scores[rates.false, terms:] = false_line.scores
    slopes = rates.slopes(x, -pull)
    meat = joint_meat(links, scores, np.hstack([slopes, np.zeros_like(slopes)]))
    meat[terms:, terms:] += false_line.prior_weight * np.eye(terms)

    wider, _ = psi.expected(gap, 1.01 * false_line.scale / scale)
    by_log_scale = (doubt * (wider - pull) / 0.01) @ x
    spare = max(len(false_line.scores) - terms, 0)
    meat[:terms, :terms] += np.outer(by_log_scale, by_log_scale) * _LOG_MAD_VARIANCE / (spare + 1)
    return sandwich(bread, meat)
