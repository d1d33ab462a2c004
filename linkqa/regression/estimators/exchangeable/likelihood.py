"""The Gaussian likelihood estimators, which also use each block's mean response.

If both registers are complete and linked one to one, false links only permute a block's responses,
so its total is free of linkage error. Inverting the joint covariance amounts to the best linear fit
with one more uncorrelated row a block. With w = s^2 / Var(y), and sums over the block's sample,

    response N ybar - sum w y,   covariates N xbar - sum w x*,   variance s^2 (N - sum w).
"""

from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.equations.psi import Psi, PsiName
from linkqa.regression.equations.solving import (
    Fit,
    cross,
    iterate,
    residual_variance,
    sandwich,
    solve,
)
from linkqa.regression.estimators.exchangeable.linear import Exchange, exchange
from linkqa.regression.estimators.exchangeable.robust import mixture_scale, solve_robust
from linkqa.regression.links import Links

_BLOCK_TUNING = {"huber": 3.0, "biweight": 7.0}


@dataclass(frozen=True)
class _BlockRows:
    """Each block's extra row. `precision` is one over its variance, and 0 where it is dropped."""

    x: Floats
    residuals: Floats
    precision: Floats
    sampled_in_part: Mask
    link_variances: Floats
    in_rate: Floats
    """How fast each link's rate lowers its own residual."""

    def slopes(self, model: Exchange, variance: float, weights: Floats | float = 1.0) -> Floats:
        """The rows' part of each stratum's slope in its rate."""
        rows = (self.x * (self.precision * weights)[:, None])[model.links.blocks.code]
        return model.links.rates.slopes(rows, -variance / self.link_variances * self.in_rate)


def maximum_likelihood(links: Links) -> Fit:
    """Alternate generalised least squares and the residual variance.

    Args:
        links: The linked rows, with their rates and blocks. Each block needs its mean response.

    Returns:
        The coefficients, with a covariance that includes the audit's part.

    References:
        Chambers, R., Fabrizi, E., Ranalli, M. G., Salvati, N. and Wang, S. (2023). Robust
            regression using probabilistically linked data. WIREs Computational Statistics, 15(2),
            e1596. The formulas here were derived from the authors' slides.
    """
    model = _complete_registers(links)
    links, expected = model.links, model.expected_x
    params = model.lahiri_larsen()
    # Without a floor, the blocks' means swamp a fit whose residuals are small.
    floor = max(mixture_scale(model, params) / 2, links.least_scale) ** 2

    def step(state: Floats) -> Floats:
        params, variance = state[:-1], state[-1] ** 2
        rows, residuals = _block_rows(model, params, variance), links.y - expected @ params
        score = (residuals / rows.link_variances) @ expected
        score += (rows.precision * rows.residuals) @ rows.x
        counted = rows.sampled_in_part & (rows.precision > 0)
        squares = np.r_[residuals**2, (variance * rows.precision * rows.residuals**2)[counted]]
        added = np.r_[rows.link_variances - variance, np.zeros(counted.sum())]
        variance = residual_variance(squares, added, links.df + counted.sum(), floor)
        return np.append(solve(information(rows), score), np.sqrt(variance) - state[-1])

    def information(rows: _BlockRows) -> Floats:
        return cross(expected, 1 / rows.link_variances) + cross(rows.x, rows.precision)

    state = iterate(step, np.r_[params, 2 * np.sqrt(floor)], links.unit)
    params, variance = state[:-1], float(state[-1] ** 2)
    rows = _block_rows(model, params, variance)
    slopes = links.rates.slopes(expected, rows.in_rate / rows.link_variances)
    audit = links.rates.audit_term(slopes + rows.slopes(model, variance))
    bread = information(rows)
    own = cross(expected, 1 / rows.link_variances)
    pulls = (links.y - expected @ params) / rows.link_variances
    meat = bread + (links.widen(own, expected, pulls) - own)
    return Fit(params, sandwich(bread, meat + audit), len(links.y), variance)


def robust_maximum_likelihood(
    links: Links, *, psi: PsiName = "biweight", centred: bool = True
) -> Fit:
    """The robust best linear equations, plus the blocks' rows under a gentler psi.

    Args:
        links: The linked rows, with their rates and blocks. Each block needs its mean response.
        psi: "biweight", which gives outliers no weight, or "huber", which bounds it.
        centred: Whether to subtract the mean of psi. False gives the published form.

    Returns:
        The coefficients, with a covariance that includes the audit's part.

    References:
        Chambers, R., Fabrizi, E., Ranalli, M. G., Salvati, N. and Wang, S. (2023). Robust
            regression using probabilistically linked data. WIREs Computational Statistics, 15(2),
            e1596. The formulas here were derived from the authors' slides.
    """
    model = _complete_registers(links)
    equations, params = solve_robust(model, psi, centred=centred)
    links, variance, block_psi = model.links, equations.scale**2, Psi(psi, _BLOCK_TUNING[psi])

    def step(params: Floats) -> Floats:
        matrix, score = equations.working(params)
        rows = _block_rows(model, params, variance)
        weights = rows.precision * block_psi.weight(rows.residuals * np.sqrt(rows.precision))
        return solve(matrix + cross(rows.x, weights), score + (weights * rows.residuals) @ rows.x)

    params = iterate(step, params, links.unit)
    bread, meat, slopes = equations.pieces(params)
    rows = _block_rows(model, params, variance)
    u, used = rows.residuals * np.sqrt(rows.precision), rows.precision > 0
    if used.any():
        information, spare = cross(rows.x, rows.precision), int(used.sum()) - len(params)
        bread += block_psi.slope(u[used]).mean() * information
        # With too few blocks to measure it, the mean square of psi takes its upper value under
        # the model.
        meat += information * ((block_psi(u[used]) ** 2).sum() / spare if spare > 0 else 1.0)
        slopes += rows.slopes(model, variance, block_psi.slope(u))
    covariance = sandwich(bread, meat + links.rates.audit_term(slopes))
    return Fit(params, covariance, len(links.y), variance)


def _complete_registers(links: Links) -> Exchange:
    if links.blocks.response_mean is None:
        raise InputError(
            "The likelihood estimators need each block's mean response. Add it to the population."
        )
    return exchange(links)


def _block_rows(model: Exchange, params: Floats, variance: float) -> _BlockRows:
    links, blocks = model.links, model.links.blocks
    deviations = model.deviations(params)
    link_variances = variance + model.added_variance(deviations, model.spread(params, deviations))
    weights = variance / link_variances
    remainder = blocks.size - blocks.total(weights)
    x = blocks.size[:, None] * blocks.mean - blocks.sums(model.expected_x, weights)
    y = blocks.size * np.asarray(blocks.response_mean) - blocks.total(weights * links.y)
    # A block that is wholly sampled and surely right says nothing new.
    regular = remainder >= 1e-8 * blocks.size
    precision = regular / (variance * np.where(regular, remainder, 1))
    in_part = blocks.total(np.ones(len(weights))) < blocks.size
    in_rate = model.others * deviations
    return _BlockRows(x, y - x @ params, precision, in_part, link_variances, in_rate)
