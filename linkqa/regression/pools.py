"""Corrections in which a false link's response comes from a pool of donors, unrelated to x.

With m and T the mean and variance of the pool that belongs to a link's block, and d = x'b - m,

    E(y) = p x'b + (1 - p) m,   Var(y) = p s^2 + (1 - p) (p d^2 + T).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkqa.errors import InputError
from linkqa.regression.core import (
    Array,
    Fit,
    cross,
    iterate,
    residual_variance,
    sandwich,
    solve,
    wald_test,
)
from linkqa.regression.formula import MAX_COEFFICIENTS
from linkqa.regression.links import Links

_LEAST_RATE_SPREAD = 1e-3


@dataclass(frozen=True)
class _Solution:
    """A solved equation, with each link's influence on b and b's slope in each stratum's rate."""

    params: Array
    influence: Array
    slopes: Array
    scale: float | None = None

    def covariance(self, links: Links) -> Array:
        own = self.influence.T @ self.influence * len(links.y) / links.df
        return own + links.shared_record_term(self.influence) + links.rates.audit_term(self.slopes)


def donor_pool(links: Links, *, pools: pd.DataFrame | None = None) -> Fit:
    """Correct with known pools: `pools` has a row for each block, with `mean` and `variance`.

    Under one-to-one linkage a pool is the block's records that were left unlinked. Their `count`
    then adds the uncertainty of their mean.
    """
    links = links.without_false()
    if pools is None or not pools.index.is_unique or not {"mean", "variance"} <= set(pools):
        raise InputError("donor_pool needs pools: one row a block, with its mean and variance.")
    table = pools.reindex(links.blocks.labels)
    if table.isna().any(axis=None):
        raise InputError("pools lacks a block, or has a missing value.")
    mean, variance = (table[name].to_numpy(dtype=float) for name in ("mean", "variance"))
    chance = links.rates.right
    rows, weights, scale, params = _weighted(links, np.empty((len(chance), 0)), mean, variance)
    solution = _solution(links, rows, weights, params, mean[links.blocks.code], scale)
    covariance = solution.covariance(links)
    if "count" in table:
        by_pool = links.blocks.sums(rows, weights * (1 - chance))
        counts = np.maximum(table["count"].to_numpy(dtype=float), 1)
        covariance += sandwich(cross(rows, weights), cross(by_pool, variance / counts))
    return Fit(params, covariance, len(chance), scale)


def free_pool(links: Links) -> Fit:
    """Estimate each block's pool mean from how the response varies with the rate."""
    links = links.without_false()
    solution = _free_pool(links)
    return Fit(solution.params, solution.covariance(links), len(links.y), solution.scale)


def pseudo_ols(links: Links) -> Fit:
    """Zhang and Tuoto's estimator: least squares slopes over the overall precision.

    It needs false links' responses to be unrelated to x. The diagnostic, which is not their
    statistic, tests its slopes against those of `free_pool`.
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
    spread = (lost - (blocks.total(lost) / counts)[blocks.code]).std()
    if len(doubtful) == len(counts) and spread < _LEAST_RATE_SPREAD:
        raise InputError("A free pool needs rates that differ within a block, and these do not.")
    if len(doubtful) > min(MAX_COEFFICIENTS, links.df - 2):
        raise InputError(f"A free pool needs a few large blocks, and there are {len(doubtful):,}.")
    indicators = blocks.code[:, None] == doubtful
    variance = blocks.total((links.y - (blocks.total(links.y) / counts)[blocks.code]) ** 2) / counts
    known = np.zeros(len(counts))
    rows, weights, scale, params = _weighted(links, indicators * lost[:, None], known, variance)
    return _solution(links, rows, weights, params, indicators @ params[terms:], scale)


def _weighted(
    links: Links, free: Array, mean: Array, variance: Array
) -> tuple[Array, Array, float, Array]:
    """Regress y - (1 - p) m on p x and on the `free` columns, which are (1 - p) for their pools."""
    chance, code, terms = links.rates.right, links.blocks.code, links.x.shape[1]
    if (chance <= 0).any():
        raise InputError("A rate is too low to correct: some links have no chance of being right.")
    rows = np.hstack([links.x * chance[:, None], free])
    y, df = links.y - (1 - chance) * mean[code], len(chance) - rows.shape[1]

    def weigh(params: Array) -> tuple[Array, float]:
        gap = links.x @ params[:terms] - mean[code] - (free > 0) @ params[terms:]
        added = (1 - chance) * (chance * gap**2 + variance[code])
        squares = (y - rows @ params) ** 2
        scale = residual_variance(squares, added, df, links.least_scale**2, chance)
        return 1 / (chance * scale + added), scale

    def step(params: Array) -> Array:
        weights, _ = weigh(params)
        return solve(cross(rows, weights), (weights * (y - rows @ params)) @ rows)

    params = iterate(step, solve(rows.T @ rows, y @ rows), links.unit)
    return rows, *weigh(params), params


def _solution(
    links: Links, rows: Array, weights: Array, params: Array, pool_means: Array, scale: float
) -> _Solution:
    terms = links.x.shape[1]
    gap = links.x @ params[:terms] - pool_means
    residuals = links.y - pool_means - links.rates.right * gap
    pull = rows @ solve(cross(rows, weights), np.eye(len(params)))[:, :terms]
    influence = pull * (weights * residuals)[:, None]
    return _Solution(params[:terms], influence, links.rates.slopes(pull, weights * gap), scale)
