"""A robust fit of the line that false links follow, from those that the audit confirmed.

One imaginary false link, whose response is unrelated to x, joins them. The line then falls back on
a constant where they are too few to fix it, and its variance says so.
"""

from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.regression.equations import cross, iterate, solve
from linkqa.regression.links import Links
from linkqa.regression.psi import HUBER, mad_scale

_SCALE_PASSES = 3


@dataclass(frozen=True)
class FalseLine:
    """The line, its residual scale, and its equation's derivative and terms.

    `penalty` is the imaginary link's information. `spare` is the number of confirmed false links
    beyond the number of coefficients.
    """

    params: Floats
    scale: float
    bread: Floats
    scores: Floats
    penalty: Floats
    spare: int


def fit_false_line(links: Links) -> FalseLine:
    """Huber's fit, on the scale of the median absolute residual."""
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
    for _ in range(_SCALE_PASSES if spare else 0):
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
    return FalseLine(params, scale, bread, scores, penalty, spare)
