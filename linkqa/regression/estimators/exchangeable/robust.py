"""The robust best linear estimator: sum (x* / s) (psi(u) - a) = 0, with u = (y - x*'b) / s.

Chambers and others take a = 0. That is inconsistent: false links skew u, so down-weighting them and
using x* correct the same error twice. The centred form takes a = E psi(u), from normal errors.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.special import ndtr

from linkqa.core.arrays import Floats
from linkqa.regression.equations.psi import HUBER, ZERO_SCALE, Psi, PsiName, stages
from linkqa.regression.equations.solving import MAX_PASSES, Fit, cross, iterate, sandwich, solve
from linkqa.regression.estimators.exchangeable.linear import Exchange, exchange
from linkqa.regression.links import Links

_SCALE_PASSES = 4
_SETTLED = 0.9
_SCALE_ROWS = 100_000


@dataclass(frozen=True)
class RobustEquations:
    """The equations at a fixed residual scale."""

    model: Exchange
    psi: Psi
    scale: float
    centred: bool

    def step(self, params: Floats) -> Floats:
        weight, score = self.working(params)
        return solve(weight, score)

    def working(self, params: Floats) -> tuple[Floats, Floats]:
        """The matrix and score of a step of reweighted least squares."""
        expected = self.model.expected_x
        u, sd, deviations, spread = self._standardise(params)
        weights = self.psi.weight(u)
        pull = weights * u
        if self.centred:
            (right, _), (false, _) = self._expected(sd, deviations, spread)
            pull -= false + self.model.kept * (right - false)
        return cross(expected, weights / sd**2), (pull / sd) @ expected

    def pieces(self, params: Floats) -> tuple[Floats, Floats, Floats]:
        """A, B, and each stratum's slope in its rate."""
        model, links, expected = self.model, self.model.links, self.model.expected_x
        u, sd, deviations, spread = self._standardise(params)
        pull = self.psi(u)
        if self.centred:
            (right, right_slope), (false, false_slope) = self._expected(sd, deviations, spread)
            pull -= false + model.kept * (right - false)
            bread = cross(expected, model.kept * right_slope / sd**2, links.x)
            by_block = links.blocks.sums(expected, (1 - model.kept) * false_slope / sd**2)
            bread += by_block.T @ links.blocks.mean
            in_rate = (right - false) / sd
        else:
            slope = self.psi.slope(u) / sd**2
            bread, in_rate = cross(expected, slope), slope * deviations
        meat = cross(expected, (pull / sd) ** 2) * len(u) / links.df
        meat = links.widen(meat, expected, pull / sd)
        return bread, meat, links.rates.slopes(expected, model.others * in_rate)

    def _standardise(self, params: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        model = self.model
        deviations = model.deviations(params)
        spread = model.spread(params, deviations)
        sd = np.sqrt(self.scale**2 + model.added_variance(deviations, spread))
        return (model.links.y - model.expected_x @ params) / sd, sd, deviations, spread

    def _expected(
        self, sd: Floats, deviations: Floats, spread: Floats
    ) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
        """E psi(u) and E psi'(u), for a right link and for a false one."""
        kept = self.model.kept
        right = self.psi.expected((1 - kept) * deviations / sd, self.scale / sd)
        false = self.psi.expected(-kept * deviations / sd, np.sqrt(self.scale**2 + spread) / sd)
        return right, false


def robust_best_linear(links: Links, *, psi: PsiName = "biweight", centred: bool = True) -> Fit:
    """Correct for exchangeable errors while resisting outliers in the response.

    Args:
        links: The linked rows, with their rates and blocks.
        psi: "biweight", which gives outliers no weight, or "huber", which bounds it.
        centred: Whether to subtract the mean of psi. False gives the published form. That is biased
            where false links are common.

    Returns:
        The coefficients, with a covariance that includes the audit's part.

    References:
        Chambers, R., Fabrizi, E., Ranalli, M. G., Salvati, N. and Wang, S. (2023). Robust
            regression using probabilistically linked data. WIREs Computational Statistics, 15(2),
            e1596. The formulas here were derived from the authors' slides.
    """
    equations, params = solve_robust(exchange(links), psi, centred=centred)
    links = equations.model.links
    bread, meat, slopes = equations.pieces(params)
    covariance = sandwich(bread, meat + links.rates.audit_term(slopes))
    notes = (ZERO_SCALE,) if equations.scale <= links.least_scale else ()
    return Fit(params, covariance, len(links.y), equations.scale**2, notes=notes)


def solve_robust(model: Exchange, psi: PsiName, *, centred: bool) -> tuple[RobustEquations, Floats]:
    """From Lahiri and Larsen's estimate, find the scale with Huber's psi, then freeze it."""
    params, last = model.lahiri_larsen(), stages(psi)[-1]
    before = np.inf
    for done in range(1, MAX_PASSES):
        equations = RobustEquations(model, HUBER, mixture_scale(model, params), centred)
        params = params + equations.step(params)
        # One wild response can put the start so far off that the scale is still falling fast.
        if done >= _SCALE_PASSES and equations.scale > _SETTLED * before:
            break
        before = equations.scale
    equations = replace(equations, psi=last)
    return equations, iterate(equations.step, params, model.links.unit)


def mixture_scale(model: Exchange, params: Floats) -> float:
    """The scale at which right and false links together would give the median |y - x'b| seen."""
    links = model.links
    median = float(np.median(np.abs(links.y - links.x @ params)))
    deviations = model.deviations(params)
    # The false links' share is a smooth mean, which an even subset gives to many digits.
    some = slice(None, None, max(len(deviations) // _SCALE_ROWS, 1))
    spread, deviations = model.spread(params, deviations)[some], deviations[some]
    lost, kept = 1 - model.kept[some], float(model.kept.mean())

    def excess(scale: float) -> float:
        sd = np.sqrt(scale**2 + spread)
        false = ndtr((deviations + median) / sd) - ndtr((deviations - median) / sd)
        return float(kept * (2 * ndtr(median / scale) - 1) + (lost * false).mean() - 0.5)

    least = links.least_scale
    if median <= least or excess(least) <= 0:
        return least
    return optimize.brentq(excess, least, 10 * median, xtol=least * 1e-3, rtol=1e-10)
