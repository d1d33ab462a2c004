"""Two lines that resist outliers.

A bounded psi of the residual from the right links' line gives little weight to outliers, and to
most false links. What pull the false links keep is subtracted, which centres the equation:

    sum x [psi((y - x'b) / s) - (1 - p) E psi((x'g - x'b + s0 Z) / s)] = 0

Here p is a link's chance of being right, Z is standard normal, and the false line g and its scale
s0 come from a Huber fit to the links confirmed false.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr, ndtri

from linkqa.core.arrays import Floats, Mask
from linkqa.regression.equations.psi import HUBER, ZERO_SCALE, Psi, PsiName, mad_scale, stages
from linkqa.regression.equations.solving import Fit, cross, iterate, solve
from linkqa.regression.estimators.naive import naive
from linkqa.regression.estimators.two_lines.variance import (
    JointEquations,
    Reviewed,
    fit_with_variance,
    require_precision,
)
from linkqa.regression.links import Links

_LOG_MAD_VARIANCE = 1.36
"""n times the variance of the log of a normal sample's median absolute residual."""
_SETTLED = 0.01
_SCALE_PASSES = 100
_FALSE_SCALE_PASSES = 3


@dataclass(frozen=True)
class _FalseLine:
    """The false links' line, its residual scale, and its equation's derivative and terms.

    `penalty` is the imaginary link's information. `spare` is the number of confirmed false links
    beyond the number of coefficients.
    """

    params: Floats
    scale: float
    bread: Floats
    scores: Floats
    penalty: Floats
    spare: int


def _fit_false_line(links: Links) -> _FalseLine:
    """Huber's fit to the links confirmed false, on the scale of their median absolute residual.

    One imaginary false link, whose response is unrelated to x, joins them. The line then falls
    back on a constant where they are too few to fix it, and its variance says so.
    """
    x, y = links.x[links.rates.false], links.y[links.rates.false]
    constant = links.x.mean(axis=0) * np.median(links.y)
    penalty, spare = np.eye(len(constant)) / links.unit**2, max(len(y) - len(constant), 0)

    def step(params: Floats) -> Floats:
        residuals = y - x @ params
        weights = HUBER.weight(residuals / scale) / scale**2
        score = (weights * residuals) @ x - penalty @ (params - constant)
        return solve(cross(x, weights) + penalty, score)

    scale = links.unit
    params = iterate(step, constant, links.unit)
    for _ in range(_FALSE_SCALE_PASSES if spare else 0):
        seen = len(y) * mad_scale(y - x @ params) ** 2
        scale = float(np.sqrt((seen + links.unit**2) / (spare + 1)))
        params = iterate(step, params, links.unit)

    u = (y - x @ params) / scale
    weights = HUBER.weight(u)
    information = cross(x, weights) / scale**2
    # With few false links, each pulls the line towards itself and its residual understates it.
    leverage = weights / scale**2 * (x * solve(information + penalty, x.T).T).sum(axis=1)
    scores = x * (HUBER(u) / scale / (1 - leverage))[:, None]
    bread = information * (HUBER.slope(u).sum() + 1) / (weights.sum() + 1) + penalty
    return _FalseLine(params, scale, bread, scores, penalty, spare)


@dataclass(frozen=True)
class _Centred:
    """The equation's fixed parts. `doubt` is 1 - p, and 0 for the links confirmed false."""

    links: Links
    false_line: _FalseLine
    false_means: Floats
    used: Mask
    doubt: Floats

    def scale(self, params: Floats) -> float:
        """The right links' scale: from a quantile of the residuals, less the false links' share."""
        links, chance = self.links, self.links.rates.right
        means = links.x @ params
        level = float(chance[self.used].mean()) / 2
        reach = float(np.quantile(np.abs(links.y - means)[self.used], level))
        gap, sd = self.false_means - means, self.false_line.scale
        near = ndtr((gap + reach) / sd) - ndtr((gap - reach) / sd)
        share = max(0.5 - float(self.doubt @ near / chance.sum()), 0.1)
        return max(reach / float(ndtri((1 + share) / 2)), links.least_scale)

    def step(self, psi: Psi, params: Floats, scale: float) -> Floats:
        x = self.links.x
        means = x @ params
        u = (self.links.y - means) / scale
        kept, _ = psi.expected((self.false_means - means) / scale, self.false_line.scale / scale)
        weights = psi.weight(u) * self.used
        return scale * solve(cross(x, weights), (weights * u - self.doubt * kept) @ x)

    def equations(self, psi: Psi, params: Floats, scale: float) -> JointEquations:
        """Both lines' equations at the root, with the doubt in s0 as extra variance."""
        x, rates, line, terms = self.links.x, self.links.rates, self.false_line, len(params)
        u, gap = (self.links.y - x @ params) / scale, (self.false_means - x @ params) / scale
        kept, slope = psi.expected(gap, line.scale / scale)
        coupling = cross(x, self.doubt * slope) / scale
        own = cross(x, psi.slope(u) * self.used) / scale - coupling
        scores = np.zeros((len(x), 2 * terms), order="F")
        np.multiply(x, (psi(u) * self.used - self.doubt * kept)[:, None], out=scores[:, :terms])
        scores[rates.false, terms:] = line.scores
        wider, _ = psi.expected(gap, 1.01 * line.scale / scale)
        in_log_scale = (self.doubt * (wider - kept) / 0.01) @ x
        from_scale = np.outer(in_log_scale, in_log_scale) * _LOG_MAD_VARIANCE / (line.spare + 1)
        right_only, seen = np.eye(terms, 2 * terms), x[rates.reviewed]
        falls = seen * slope[rates.reviewed, None] / scale
        return JointEquations(
            bread=np.block([[own, coupling], [np.zeros_like(own), line.bread]]),
            scores=scores,
            slopes=rates.slopes(x, -kept) @ right_only,
            reviewed=Reviewed(seen @ right_only, -kept[rates.reviewed], np.hstack([falls, -falls])),
            extra=block_diag(from_scale, line.penalty),
        )


def robust_two_lines(links: Links, *, psi: PsiName = "biweight") -> Fit:
    """Find the scale with Huber's psi, freeze it, and solve the centred equation.

    Args:
        links: The linked rows with their verdicts, those confirmed false included.
        psi: "biweight", which gives outliers no weight, or "huber", which bounds it.

    Returns:
        The right links' line, with the rows beyond the tuning constant marked as suspect.
    """
    require_precision(links)
    function, used = stages(psi)[-1], ~links.rates.false
    false_line = _fit_false_line(links)
    centred = _Centred(
        links, false_line, links.x @ false_line.params, used, (1 - links.rates.right) * used
    )
    params = naive(links).params
    scale = centred.scale(params)
    for _ in range(_SCALE_PASSES):
        params = params + centred.step(HUBER, params, scale)
        before, scale = scale, centred.scale(params)
        if abs(scale / before - 1) < _SETTLED:
            break
    params = iterate(lambda at: centred.step(function, at, scale), params, links.unit)
    both = np.r_[params, false_line.params]
    fit = fit_with_variance(links, both, centred.equations(function, params, scale))
    if scale <= links.least_scale:
        # The fit is exact only to the floor's resolution, and its interval must be no finer.
        covariance = fit.covariance + scale**2 * np.eye(len(params))
        fit = replace(fit, covariance=covariance, notes=(*fit.notes, ZERO_SCALE))
    suspect = np.abs(links.y - links.x @ params) > function.tuning * scale
    return replace(fit, variance=scale**2, suspect=suspect)
