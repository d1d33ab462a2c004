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

from linkqa.regression.core import Array, Fit, Mask, cross, iterate, solve
from linkqa.regression.false_line import FalseLine, fit_false_line
from linkqa.regression.links import Links
from linkqa.regression.naive import naive
from linkqa.regression.psi import HUBER, ZERO_SCALE, Psi, PsiName, stages
from linkqa.regression.tilt import measure_tilt
from linkqa.regression.two_lines import RightEquation, both_lines, require_precision

_LOG_MAD_VARIANCE = 1.36
"""n times the variance of the log of a normal sample's median absolute residual."""
_SETTLED = 0.01
_SCALE_PASSES = 100


@dataclass(frozen=True)
class _Centred:
    """The equation's fixed parts. `doubt` is 1 - p, and 0 for the links confirmed false."""

    links: Links
    false_line: FalseLine
    false_means: Array
    used: Mask
    doubt: Array

    def scale(self, params: Array) -> float:
        """The right links' scale: from a quantile of the residuals, less the false links' share."""
        links, chance = self.links, self.links.rates.right
        means = links.x @ params
        level = float(chance[self.used].mean()) / 2
        reach = float(np.quantile(np.abs(links.y - means)[self.used], level))
        gap, sd = self.false_means - means, self.false_line.scale
        near = ndtr((gap + reach) / sd) - ndtr((gap - reach) / sd)
        share = max(0.5 - float(self.doubt @ near / chance.sum()), 0.1)
        return max(reach / float(ndtri((1 + share) / 2)), links.least_scale)

    def step(self, psi: Psi, params: Array, scale: float) -> Array:
        x = self.links.x
        means = x @ params
        u = (self.links.y - means) / scale
        kept, _ = psi.expected((self.false_means - means) / scale, self.false_line.scale / scale)
        weights = psi.weight(u) * self.used
        return scale * solve(cross(x, weights), (weights * u - self.doubt * kept) @ x)

    def equation(self, psi: Psi, params: Array, scale: float) -> RightEquation:
        """At the root, with the doubt in s0 as extra variance."""
        x, sd = self.links.x, self.false_line.scale / scale
        u, gap = (self.links.y - x @ params) / scale, (self.false_means - x @ params) / scale
        kept, slope = psi.expected(gap, sd)
        in_log_scale = (self.doubt * (psi.expected(gap, 1.01 * sd)[0] - kept) / 0.01) @ x
        log_scale_variance = _LOG_MAD_VARIANCE / (self.false_line.spare + 1)
        return RightEquation(
            pull=psi(u) * self.used - (self.used - self.links.rates.right) * kept,
            in_right=(psi.slope(u) * self.used - self.doubt * slope) / scale,
            in_false=self.doubt * slope / scale,
            in_rate=-kept,
            extra=np.outer(in_log_scale, in_log_scale) * log_scale_variance,
        )


def robust_two_lines(links: Links, *, psi: PsiName = "biweight") -> Fit:
    """Find the scale with Huber's psi, freeze it, and solve the centred equation."""
    require_precision(links)
    function, used = stages(psi)[-1], ~links.rates.false
    false_line = fit_false_line(links, robust=True)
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
    equation = centred.equation(function, params, scale)
    tilt = measure_tilt(links, equation.in_rate)
    if tilt.change.any():
        tilted = replace(centred, doubt=centred.doubt - tilt.change)
        params = iterate(lambda at: tilted.step(function, at, scale), params, links.unit)
        equation = tilted.equation(function, params, scale)
    equation = replace(equation, extra=equation.extra + tilt.variance)
    fit = both_lines(links, params, equation, false_line)
    return replace(
        fit,
        scale=scale**2,
        notes=fit.notes + ((ZERO_SCALE,) if scale <= links.least_scale else ()),
        suspect=np.abs(links.y - links.x @ params) > function.tuning * scale,
    )
