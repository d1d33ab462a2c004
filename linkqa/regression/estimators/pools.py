"""Corrections in which a false link's response comes from a pool of donors, unrelated to x.

With m and T the mean and variance of the pool that belongs to a link's block, and d = x'b - m,

    E(y) = p x'b + (1 - p) m,   Var(y) = p s^2 + (1 - p) (p d^2 + T).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import (
    Fit,
    cross,
    iterate,
    residual_variance,
    sandwich,
    solve,
    wald_test,
)
from linkqa.regression.formulas.formula import MAX_COEFFICIENTS
from linkqa.regression.links import Links

_LEAST_RATE_SPREAD = 1e-3


@dataclass(frozen=True)
class _Solution:
    """A solved equation, with each link's influence on b and b's slope in each stratum's rate."""

    params: Floats
    influence: Floats
    slopes: Floats
    variance: float | None = None

    def covariance(self, links: Links) -> Floats:
        own = self.influence.T @ self.influence * len(links.y) / links.df
        return links.widen(own, self.influence) + links.rates.audit_term(self.slopes)


def donor_pool(links: Links, *, pools: pd.DataFrame | None = None) -> Fit:
    """Correct with pools of donors whose responses' mean and variance are known.

    Args:
        links: The linked rows, with their rates and blocks.
        pools: A row for each block, with `mean` and `variance`. Under one-to-one linkage a pool is
            the block's unlinked records, and their `count` adds the uncertainty of their mean.

    Returns:
        The coefficients, with a covariance that includes the audit's part.
    """
    links = links.without_false()
    if pools is None or not pools.index.is_unique or not {"mean", "variance"} <= set(pools):
        raise InputError("donor_pool needs pools: one row a block, with its mean and variance.")
    table = pools.reindex(links.blocks.labels)
    if table.isna().any(axis=None):
        raise InputError("pools lacks a block, or has a missing value.")
    mean, pool_variance = (table[name].to_numpy(dtype=float) for name in ("mean", "variance"))
    chance = links.rates.right
    none_free = np.empty((len(chance), 0))
    rows, weights, variance, params = _weighted(links, none_free, mean, pool_variance)
    solution = _solution(links, rows, weights, params, mean[links.blocks.code], variance)
    covariance = solution.covariance(links)
    if "count" in table:
        by_pool = links.blocks.sums(rows, weights * (1 - chance))
        counts = np.maximum(table["count"].to_numpy(dtype=float), 1)
        covariance += sandwich(cross(rows, weights), cross(by_pool, pool_variance / counts))
    return Fit(params, covariance, len(chance), variance)


def free_pool(links: Links) -> Fit:
    """Estimate each block's pool mean from how the response varies with the rate."""
    links = links.without_false()
    solution = _free_pool(links)
    return Fit(solution.params, solution.covariance(links), len(links.y), solution.variance)


def pseudo_ols(links: Links) -> Fit:
    """Zhang and Tuoto's estimator: least squares slopes over the overall precision.

    It needs false links' responses to be unrelated to x. The diagnostic, which is not their
    statistic, tests its slopes against those of `free_pool`.

    Args:
        links: The linked rows, with their rates and blocks.

    Returns:
        The coefficients, with a covariance that includes the audit's part.

    References:
        Zhang, L.-C. and Tuoto, T. (2021). Linkage-data linear regression. Journal of the Royal
            Statistical Society, Series A, 184(2), 522-547.
    """
    links = links.without_false()
    x, y, chance = links.x, links.y, links.rates.right
    precision, centre, directions = float(chance.mean()), x.mean(axis=0), links.slope_directions()
    if len(directions) == x.shape[1]:
        raise InputError("pseudo_ols needs a formula with an intercept.")
    if precision <= 0:
        raise InputError("The rate is too low to correct: no link is right.")
    gram = x.T @ x
    inverse = solve(
        precision * gram + (1 - precision) * len(y) * np.outer(centre, centre), np.eye(len(gram))
    )
    params = inverse @ (y @ x)
    deviations = x @ params - centre @ params
    residuals = y - centre @ params - precision * deviations
    # The overall precision and the mean of x are themselves sums over the links.
    in_precision = deviations @ x / len(y)
    scores = x * residuals[:, None] - np.outer((1 - precision) * deviations, centre)
    scores -= np.outer(chance - precision, in_precision)
    slopes = links.rates.slopes(np.ones((len(y), 1)), np.ones(len(y))) * in_precision
    own = _Solution(params, scores @ inverse.T, slopes @ inverse.T)
    try:
        free = _free_pool(links)
    except InputError as reason:
        return Fit(params, own.covariance(links), len(y), notes=(f"No diagnostic. {reason}",))
    gap = _Solution(params - free.params, own.influence - free.influence, own.slopes - free.slopes)
    test = wald_test(directions @ gap.params, directions @ gap.covariance(links) @ directions.T)
    return Fit(params, own.covariance(links), len(y), diagnostic={"unrelated": test})


def _free_pool(links: Links) -> _Solution:
    blocks, lost, terms = links.blocks, 1 - links.rates.right, links.x.shape[1]
    doubtful = np.flatnonzero(blocks.total(lost) > 0)
    counts = np.maximum(blocks.total(np.ones(len(lost))), 1)

    def within_blocks(values: Floats) -> Floats:
        return values - (blocks.total(values) / counts)[blocks.code]

    if len(doubtful) == len(counts) and within_blocks(lost).std() < _LEAST_RATE_SPREAD:
        raise InputError("A free pool needs rates that differ within a block, and these do not.")
    if len(doubtful) > min(MAX_COEFFICIENTS, links.df - 2):
        raise InputError(f"A free pool needs a few large blocks, and there are {len(doubtful):,}.")
    indicators = blocks.code[:, None] == doubtful
    pool_variance = blocks.total(within_blocks(links.y) ** 2) / counts
    free, no_mean = indicators * lost[:, None], np.zeros(len(counts))
    rows, weights, variance, params = _weighted(links, free, no_mean, pool_variance)
    return _solution(links, rows, weights, params, indicators @ params[terms:], variance)


def _weighted(
    links: Links, free: Floats, mean: Floats, pool_variance: Floats
) -> tuple[Floats, Floats, float, Floats]:
    """Regress y - (1 - p) m on p x and on the `free` columns, which are (1 - p) for their pools.

    Returns the regressors, their weights, the right links' residual variance and the coefficients.
    """
    chance, code, terms = links.rates.right, links.blocks.code, links.x.shape[1]
    if (chance <= 0).any():
        raise InputError("A rate is too low to correct: some links have no chance of being right.")
    rows = np.hstack([links.x * chance[:, None], free])
    y, df = links.y - (1 - chance) * mean[code], len(chance) - rows.shape[1]

    def weigh(params: Floats) -> tuple[Floats, float]:
        gap = links.x @ params[:terms] - mean[code] - (free > 0) @ params[terms:]
        added = (1 - chance) * (chance * gap**2 + pool_variance[code])
        squares = (y - rows @ params) ** 2
        variance = residual_variance(squares, added, df, links.least_scale**2, chance)
        return 1 / (chance * variance + added), variance

    def step(params: Floats) -> Floats:
        weights, _ = weigh(params)
        return solve(cross(rows, weights), (weights * (y - rows @ params)) @ rows)

    params = iterate(step, solve(rows.T @ rows, y @ rows), links.unit)
    return rows, *weigh(params), params


def _solution(
    links: Links, rows: Floats, weights: Floats, params: Floats, pool_means: Floats, variance: float
) -> _Solution:
    terms = links.x.shape[1]
    gap = links.x @ params[:terms] - pool_means
    residuals = links.y - pool_means - links.rates.right * gap
    pull = rows @ solve(cross(rows, weights), np.eye(len(params)))[:, :terms]
    influence = pull * (weights * residuals)[:, None]
    return _Solution(params[:terms], influence, links.rates.slopes(pull, weights * gap), variance)
