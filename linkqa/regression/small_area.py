"""Small-area means from a linked sample: y = x'b + u + e, with one effect u an area.

False links must stay inside cells of one area and one block, whose moments stand for the blocks'.
With w = 1 / (s^2 + v) for each link and W their sum in an area, that area's inverse covariance is

    (V^-1 r)_i = w_i (r_i - gamma sum(w r) / W),   gamma = su^2 W / (1 + su^2 W),

so no matrix larger than the coefficients' is built. Sampling fractions must be small.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linkqa.errors import InputError
from linkqa.regression.core import (
    Array,
    Codes,
    Fit,
    group_sums,
    iterate,
    solve,
)
from linkqa.regression.exchangeable import Exchange, exchange
from linkqa.regression.links import Links
from linkqa.regression.psi import HUBER

_MEAN_SQUARE_PSI = 0.7102
_CALIBRATIONS = 2
_CALIBRATION_DRAWS = 25
_LEAST_EFFECT = 1e-4
"""The least variance of the areas' effects, as a share of the residual variance."""


@dataclass(frozen=True)
class Areas:
    """Each link's area as a number, and each area's mean covariates in the working basis."""

    code: Codes
    mean: Array

    def total(self, values: Array) -> Array:
        return np.bincount(self.code, values, len(self.mean)).astype(np.float64, copy=False)

    def sums(self, rows: Array, weights: Array | float) -> Array:
        return group_sums(rows, weights, self.code, len(self.mean))


@dataclass(frozen=True)
class AreaFit:
    """The fixed part, the variance of the areas' effects, and each area's mean with its MSE."""

    fit: Fit
    effect_variance: float
    means: Array
    mse: Array


@dataclass(frozen=True)
class _Mixed:
    """The mixed model at one value of b, su^2 and s^2."""

    model: Exchange
    areas: Areas
    params: Array
    effect: float
    scale: float
    residuals: Array
    deviations: Array
    weights: Array
    total: Array

    @property
    def state(self) -> Array:
        """b, su and s in one vector."""
        return np.append(self.params, np.sqrt([self.effect, self.scale]))

    @property
    def shrinkage(self) -> Array:
        return self.effect * self.total / (1 + self.effect * self.total)

    @property
    def pull(self) -> Array:
        """gamma / W, which is defined in an area with no sample too."""
        return self.effect / (1 + self.effect * self.total)

    def whiten(self, values: Array) -> Array:
        """V^-1 values."""
        shared = self.pull * self.areas.total(self.weights * values)
        return self.weights * (values - shared[self.areas.code])

    def instruments(self) -> Array:
        return np.column_stack([self.whiten(column) for column in self.model.expected_x.T])

    def information(self) -> Array:
        """The expected information about (su^2, s^2): trace(V^-1 V_j V^-1 V_k) / 2."""
        squares, cubes = (self.areas.total(self.weights**power) for power in (2, 3))
        left = 1 - self.shrinkage
        mixed = (squares * left**2).sum()
        own = (squares - 2 * self.pull * cubes + (self.pull * squares) ** 2).sum()
        return np.array([[((self.total * left) ** 2).sum() / 2, mixed / 2], [mixed / 2, own / 2]])

    def variance_error(self) -> Array:
        """What estimating the two variances adds to each area's MSE."""
        gradient = np.column_stack([self.total, -self.effect * self.areas.total(self.weights**2)])
        gradient /= ((1 + self.effect * self.total) ** 2)[:, None]
        spread = ((gradient @ solve(self.information(), np.eye(2))) * gradient).sum(axis=1)
        error: Array = spread * (self.effect + 1 / np.where(self.total > 0, self.total, np.inf))
        return error


def eblup(links: Links, areas: Areas) -> AreaFit:
    """The corrected empirical best linear unbiased predictor, with Prasad and Rao's MSE."""
    at = _solve(exchange(links), areas, robust=False)
    model, rates, instruments = at.model, links.rates, at.instruments()
    in_rate = model.others * at.deviations
    bread, slopes = instruments.T @ model.expected_x, rates.slopes(instruments, in_rate)
    model_covariance = solve(bread, np.eye(len(bread)))
    means = areas.mean @ at.params + at.pull * areas.total(at.weights * at.residuals)

    distance = areas.mean - at.pull[:, None] * areas.sums(model.expected_x, at.weights)
    mse = at.effect * (1 - at.shrinkage) + ((distance @ model_covariance) * distance).sum(axis=1)
    mse += 2 * at.variance_error()

    # A rate moves an area's mean through b, and through the residuals of the area's own links.
    moves = slopes @ model_covariance
    own = at.pull[areas.code] * at.weights * in_rate * ~rates.reviewed
    cells = pd.Series(own).groupby([areas.code, rates.stratum]).sum()
    area, stratum = (cells.index.get_level_values(level).to_numpy() for level in (0, 1))
    direct, through = cells.to_numpy(), (distance[area] * moves[stratum]).sum(axis=1)
    audit = rates.audit_term(moves)
    mse += ((distance @ audit) * distance).sum(axis=1)
    mse += np.bincount(area, rates.variance[stratum] * direct * (direct + 2 * through), len(mse))
    fit = Fit(at.params, model_covariance + audit, len(links.y), at.scale)
    return AreaFit(fit, at.effect, means, mse)


def robust_eblup(
    links: Links, areas: Areas, *, replicates: int, rng: np.random.Generator
) -> AreaFit:
    """The predictor under Huber's psi. Its MSE is from a bootstrap of the whole chain."""
    at = _solve(exchange(links), areas, robust=True)
    source = at
    # False links give the residuals heavy tails, so the robust variances run low and b is biased.
    # The bootstrap draws from the values that would have given the estimates seen.
    for _ in range(_CALIBRATIONS):
        refits = [refit for refit, _ in _bootstrap(source, _CALIBRATION_DRAWS, rng)]
        state = source.state + at.state - np.mean([refit.state for refit in refits], axis=0)
        state[-2:] = np.maximum(state[-2:], at.state[-2:])
        source = _mixed(at.model, areas, state)
    draws = _bootstrap(source, replicates, rng)
    mse = np.mean([(_robust_means(refit) - truth) ** 2 for refit, truth in draws], axis=0)
    # As in Prasad and Rao's formula, an MSE taken at estimated variances falls short by this much.
    mse += source.variance_error()
    shifts = np.array([refit.params - source.params for refit, _ in draws])
    fit = Fit(at.params, shifts.T @ shifts / len(shifts), len(links.y), at.scale)
    return AreaFit(fit, at.effect, _robust_means(at), mse)


def _bootstrap(
    source: _Mixed, replicates: int, rng: np.random.Generator
) -> list[tuple[_Mixed, Array]]:
    """Robust fits to samples drawn from `source`, each with its areas' true means."""
    draws = []
    for _ in range(replicates):
        links, truth = _draw(source, rng)
        with suppress(InputError):
            draws.append((_solve(exchange(links), source.areas, robust=True, start=source), truth))
    if len(draws) < max(0.8 * replicates, 2):
        raise InputError(
            "The bootstrap for the MSE failed too often: the rates or their audits are too low "
            "to correct, or there are too few replicates."
        )
    return draws


def _mixed(model: Exchange, areas: Areas, state: Array) -> _Mixed:
    params, (effect, scale) = state[:-2], state[-2:] ** 2
    deviations = model.deviations(params)
    weights = 1 / (scale + model.added_variance(deviations, model.spread(params, deviations)))
    residuals = model.links.y - model.expected_x @ params
    return _Mixed(
        model, areas, params, effect, scale, residuals, deviations, weights, areas.total(weights)
    )


def _solve(model: Exchange, areas: Areas, *, robust: bool, start: _Mixed | None = None) -> _Mixed:
    """Alternate generalised least squares with Fisher scoring for the two variances."""
    links, expected = model.links, model.expected_x
    kappa = _MEAN_SQUARE_PSI if robust else 1.0

    def step(state: Array) -> Array:
        at = _mixed(model, areas, state)
        residuals, instruments = at.residuals, at.instruments()
        if robust:
            residuals = residuals * HUBER.weight(residuals / np.sqrt(at.effect + 1 / at.weights))
        whitened = at.whiten(residuals)
        seen = np.array([(areas.total(whitened) ** 2).sum(), whitened @ whitened]) / kappa
        traces = [
            at.total @ (1 - at.shrinkage),
            at.total.sum() - at.pull @ areas.total(at.weights**2),
        ]
        score, information = (seen - traces) / 2, at.information()
        effect, scale = np.array([at.effect, at.scale]) + solve(information, score)
        if effect < _LEAST_EFFECT * at.scale:
            effect, scale = _LEAST_EFFECT * at.scale, at.scale + score[1] / information[1, 1]
        sds = np.sqrt([effect, max(scale, at.scale / 4, links.least_scale**2)])
        return np.append(solve(instruments.T @ expected, residuals @ instruments), sds - state[-2:])

    if start is None:
        params = solve(expected.T @ expected, links.y @ expected)
        sd = max(float((links.y - expected @ params).std()), links.least_scale)
        state = np.r_[params, sd / 2, sd]
    else:
        state = start.state
    return _mixed(model, areas, iterate(step, state, 100 * links.unit))


def _robust_means(at: _Mixed) -> Array:
    """Each effect solves sum sqrt(w) psi(sqrt(w) (r - u)) = psi(u / su) / su."""
    areas = at.areas

    def step(effects: Array) -> Array:
        residuals = at.residuals - effects[areas.code]
        weights = at.weights * HUBER.weight(residuals * np.sqrt(at.weights))
        prior = HUBER.weight(effects / np.sqrt(at.effect)) / at.effect
        return (areas.total(weights * residuals) - prior * effects) / (areas.total(weights) + prior)

    start = at.pull * areas.total(at.weights * at.residuals)
    return areas.mean @ at.params + iterate(step, start, 1e3 * at.model.links.unit)


def _draw(at: _Mixed, rng: np.random.Generator) -> tuple[Links, Array]:
    """New effects, errors, false links and audits, and the areas' true means under them."""
    model, links, rates = at.model, at.model.links, at.model.links.rates
    rows = len(links.y)
    effects = rng.normal(0, np.sqrt(at.effect), len(at.total))
    donor = np.sqrt(model.spread(at.params, at.deviations)) * rng.standard_normal(rows)
    own = np.where(rng.random(rows) < model.kept, 0, donor - at.deviations)
    y = links.x @ at.params + own + effects[at.areas.code]
    y += rng.normal(0, np.sqrt(at.scale), rows)
    misjudged = rng.normal(0, np.sqrt(rates.variance))[rates.stratum] * ~rates.reviewed
    audited = replace(rates, right=np.clip(rates.right + misjudged, 0, 1))
    return replace(links, y=y, rates=audited), at.areas.mean @ at.params + effects
