"""The mixed model behind small-area means: y = x'b + u + e, with one effect u an area.

False links must stay inside cells of one area and one block, whose moments stand for the blocks'.
With w = 1 / (s^2 + v) for each link and W their sum in an area, that area's inverse covariance is

    (V^-1 r)_i = w_i (r_i - gamma sum(w r) / W),   gamma = su^2 W / (1 + su^2 W),

so no matrix larger than the coefficients' is built. Sampling fractions must be small.
"""

from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Codes, Floats
from linkqa.regression.equations.psi import HUBER
from linkqa.regression.equations.solving import group_sums, iterate, solve
from linkqa.regression.estimators.exchangeable.linear import Exchange

_MEAN_SQUARE_PSI = 0.7102
"""The mean square of Huber's psi of a standard normal variable."""
_LEAST_EFFECT = 1e-4
"""The least variance of the areas' effects, as a share of the residual variance."""


@dataclass(frozen=True)
class Areas:
    """Each link's area as a number, and each area's mean covariates in the working basis."""

    code: Codes
    mean: Floats

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.code, values, len(self.mean)).astype(np.float64, copy=False)

    def sums(self, rows: Floats, weights: Floats | float) -> Floats:
        return group_sums(rows, weights, self.code, len(self.mean))


@dataclass(frozen=True)
class Mixed:
    """The mixed model at one value of b, su^2 and s^2."""

    model: Exchange
    areas: Areas
    params: Floats
    effect: float
    variance: float
    residuals: Floats
    deviations: Floats
    weights: Floats
    total: Floats

    @property
    def state(self) -> Floats:
        """b, su and s in one vector."""
        return np.append(self.params, np.sqrt([self.effect, self.variance]))

    @property
    def shrinkage(self) -> Floats:
        return self.effect * self.total / (1 + self.effect * self.total)

    @property
    def pull(self) -> Floats:
        """gamma / W, which is defined in an area with no sample too."""
        return self.effect / (1 + self.effect * self.total)

    def whiten(self, values: Floats) -> Floats:
        """V^-1 values."""
        shared = self.pull * self.areas.total(self.weights * values)
        return self.weights * (values - shared[self.areas.code])

    def instruments(self) -> Floats:
        return np.column_stack([self.whiten(column) for column in self.model.expected_x.T])

    def information(self) -> Floats:
        """The expected information about (su^2, s^2): trace(V^-1 V_j V^-1 V_k) / 2."""
        squares, cubes = (self.areas.total(self.weights**power) for power in (2, 3))
        left = 1 - self.shrinkage
        mixed = (squares * left**2).sum()
        own = (squares - 2 * self.pull * cubes + (self.pull * squares) ** 2).sum()
        return np.array([[((self.total * left) ** 2).sum() / 2, mixed / 2], [mixed / 2, own / 2]])

    def variance_error(self) -> Floats:
        """What estimating the two variances adds to each area's MSE."""
        gradient = np.column_stack([self.total, -self.effect * self.areas.total(self.weights**2)])
        gradient /= ((1 + self.effect * self.total) ** 2)[:, None]
        spread = ((gradient @ solve(self.information(), np.eye(2))) * gradient).sum(axis=1)
        error: Floats = spread * (self.effect + 1 / np.where(self.total > 0, self.total, np.inf))
        return error


def mixed_at(model: Exchange, areas: Areas, state: Floats) -> Mixed:
    """The model at the b, su and s that `state` holds."""
    params, (effect, variance) = state[:-2], state[-2:] ** 2
    deviations = model.deviations(params)
    weights = 1 / (variance + model.added_variance(deviations, model.spread(params, deviations)))
    residuals = model.links.y - model.expected_x @ params
    return Mixed(
        model, areas, params, effect, variance, residuals, deviations, weights, areas.total(weights)
    )


def fit_mixed(model: Exchange, areas: Areas, *, robust: bool, start: Mixed | None = None) -> Mixed:
    """Alternate generalised least squares with Fisher scoring for the two variances."""
    links, expected = model.links, model.expected_x
    kappa = _MEAN_SQUARE_PSI if robust else 1.0

    def step(state: Floats) -> Floats:
        at = mixed_at(model, areas, state)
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
        effect, variance = np.array([at.effect, at.variance]) + solve(information, score)
        if effect < _LEAST_EFFECT * at.variance:
            effect, variance = (
                _LEAST_EFFECT * at.variance,
                at.variance + score[1] / information[1, 1],
            )
        sds = np.sqrt([effect, max(variance, at.variance / 4, links.least_scale**2)])
        return np.append(solve(instruments.T @ expected, residuals @ instruments), sds - state[-2:])

    if start is None:
        params = model.lahiri_larsen()
        sd = max(float((links.y - expected @ params).std()), links.least_scale)
        state = np.r_[params, sd / 2, sd]
    else:
        state = start.state
    return mixed_at(model, areas, iterate(step, state, 100 * links.unit))
