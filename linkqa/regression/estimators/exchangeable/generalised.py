"""Logistic and Poisson regression under exchangeable errors.

With mean m, variance function F, averages over the whole block, and d = m - avg(m):

    E(y) = c m + (1 - c) avg(m),   whose derivative is J = c F x + (1 - c) avg(F x)
    Var(y) = c F + (1 - c) avg(F) + (1 - c) (c d^2 + avg(d^2))
"""

from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import (
    Fit,
    bounded,
    cross,
    group_sums,
    iterate,
    sandwich,
    solve,
)
from linkqa.regression.estimators.exchangeable.linear import Exchange, Weighting, exchange
from linkqa.regression.estimators.naive import naive
from linkqa.regression.links import Links


@dataclass(frozen=True)
class _Moments:
    residuals: Floats
    deviations: Floats
    jacobian: Floats
    variances: Floats
    instruments: Floats


def generalised_correction(links: Links, weighting: Weighting) -> Fit:
    """Fisher scoring, with g = x, x* or J / Var(y).

    Args:
        links: The linked rows, with their rates and blocks. Every record of a block is needed.
        weighting: Which g the equations use.

    Returns:
        The coefficients, with a covariance that includes the audit's part.

    References:
        Chambers, R. (2009). Regression analysis of probability-linked data. Official
            Statistics Research Series, 4. Statistics New Zealand.
    """
    if not links.blocks.complete:
        raise InputError(
            f"A corrected {links.family.name} fit needs the covariates of every record in the "
            "blocks, not only their means. Give the register as the population."
        )
    model = exchange(links)
    links = model.links

    def step(params: Floats) -> Floats:
        at = _moments(model, params, weighting)
        return bounded(solve(at.instruments.T @ at.jacobian, at.residuals @ at.instruments))

    params = iterate(step, naive(links).params, links.unit)
    at = _moments(model, params, weighting)
    slopes = links.rates.slopes(at.instruments, model.others * at.deviations)
    meat = links.widen(cross(at.instruments, at.variances), at.instruments, at.residuals)
    meat += links.rates.audit_term(slopes)
    return Fit(params, sandwich(at.instruments.T @ at.jacobian, meat), len(links.y))


def _moments(model: Exchange, params: Floats, weighting: Weighting) -> _Moments:
    links, kept, lost = model.links, model.kept, 1 - model.kept
    blocks, family, code = links.blocks, links.family, links.blocks.code
    all_means = family.mean(blocks.members @ params)
    all_variances = family.variance(all_means)
    block_mean = blocks.average(all_means)
    block_variance = blocks.average(
        all_variances + (all_means - block_mean[blocks.member_block]) ** 2
    )
    block_slope = group_sums(blocks.members, all_variances, blocks.member_block, len(blocks.size))
    block_slope /= blocks.size[:, None]

    means = family.mean(links.x @ params)
    own, deviations = kept * family.variance(means), means - block_mean[code]
    jacobian = own[:, None] * links.x + lost[:, None] * block_slope[code]
    variances = own + lost * (block_variance[code] + kept * deviations**2)
    if weighting == "best_linear":
        instruments = jacobian / variances[:, None]
    else:
        instruments = links.x if weighting == "ratio" else model.expected_x
    residuals = np.subtract(links.y, means - lost * deviations)
    return _Moments(residuals, deviations, jacobian, variances, instruments)
