"""Each area's mean and its mean squared error, predicted from the mixed model."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.psi import HUBER
from linkqa.regression.equations.solving import Fit, iterate, solve
from linkqa.regression.estimators.exchangeable.linear import exchange
from linkqa.regression.estimators.small_areas.mixed_model import Areas, Mixed, fit_mixed, mixed_at
from linkqa.regression.links import Links

_CALIBRATIONS = 2
_CALIBRATION_DRAWS = 25


@dataclass(frozen=True)
class AreaFit:
    """The fixed part, the variance of the areas' effects, and each area's mean with its MSE."""

    fit: Fit
    effect_variance: float
    means: Floats
    mse: Floats


def eblup(links: Links, areas: Areas) -> AreaFit:
    """The corrected empirical best linear unbiased predictor, with Prasad and Rao's MSE.

    Args:
        links: The linked rows, with their rates and blocks.
        areas: Each link's area, and the areas' mean covariates.

    Returns:
        Each area's mean and MSE, with the fixed part of the model.

    References:
        Prasad, N. G. N. and Rao, J. N. K. (1990). The estimation of the mean squared error of
            small-area estimators. Journal of the American Statistical Association, 85, 163-171.
    """
    at = fit_mixed(exchange(links), areas, robust=False)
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
    within_areas = at.whiten(at.residuals)
    clustered = links.widen(model_covariance, model.expected_x, within_areas, model_covariance)
    mse += ((distance @ (clustered - model_covariance)) * distance).sum(axis=1)
    fit = Fit(at.params, clustered + audit, len(links.y), at.variance)
    return AreaFit(fit, at.effect, means, mse)


def robust_eblup(
    links: Links, areas: Areas, *, replicates: int, rng: np.random.Generator
) -> AreaFit:
    """The predictor under Huber's psi. Its MSE is from a bootstrap of the whole chain.

    Args:
        links: The linked rows, with their rates and blocks.
        areas: Each link's area, and the areas' mean covariates.
        replicates: The size of the bootstrap.
        rng: Its source of randomness.

    Returns:
        Each area's mean and MSE, with the fixed part of the model.

    References:
        Sinha, S. K. and Rao, J. N. K. (2009). Robust small area estimation. Canadian Journal of
            Statistics, 37(3), 381-399.
    """
    at = fit_mixed(exchange(links), areas, robust=True)
    source = at
    # False links give the residuals heavy tails, so the robust variances run low and b is biased.
    # The bootstrap draws from the values that would have given the estimates seen.
    for _ in range(_CALIBRATIONS):
        refits = [refit for refit, _ in _bootstrap(source, _CALIBRATION_DRAWS, rng)]
        state = source.state + at.state - np.mean([refit.state for refit in refits], axis=0)
        state[-2:] = np.maximum(state[-2:], at.state[-2:])
        source = mixed_at(at.model, areas, state)
    draws = _bootstrap(source, replicates, rng)
    mse = np.mean([(_robust_means(refit) - truth) ** 2 for refit, truth in draws], axis=0)
    # As in Prasad and Rao's formula, an MSE taken at estimated variances falls short by this much.
    mse += source.variance_error()
    shifts = np.array([refit.params - source.params for refit, _ in draws])
    fit = Fit(at.params, shifts.T @ shifts / len(shifts), len(links.y), at.variance)
    return AreaFit(fit, at.effect, _robust_means(at), mse)


def _bootstrap(
    source: Mixed, replicates: int, rng: np.random.Generator
) -> list[tuple[Mixed, Floats]]:
    """Robust fits to samples drawn from `source`, each with its areas' true means."""
    draws = []
    for _ in range(replicates):
        links, truth = _draw(source, rng)
        with suppress(InputError):
            draws.append(
                (fit_mixed(exchange(links), source.areas, robust=True, start=source), truth)
            )
    if len(draws) < max(0.8 * replicates, 2):
        raise InputError(
            "The bootstrap for the MSE failed too often: the rates or their audits are too low "
            "to correct, or there are too few replicates."
        )
    return draws


def _robust_means(at: Mixed) -> Floats:
    """Each effect solves sum sqrt(w) psi(sqrt(w) (r - u)) = psi(u / su) / su."""
    areas = at.areas

    def step(effects: Floats) -> Floats:
        residuals = at.residuals - effects[areas.code]
        weights = at.weights * HUBER.weight(residuals * np.sqrt(at.weights))
        prior = HUBER.weight(effects / np.sqrt(at.effect)) / at.effect
        return (areas.total(weights * residuals) - prior * effects) / (areas.total(weights) + prior)

    start = at.pull * areas.total(at.weights * at.residuals)
    return areas.mean @ at.params + iterate(step, start, 1e3 * at.model.links.unit)


def _draw(at: Mixed, rng: np.random.Generator) -> tuple[Links, Floats]:
    """New effects, errors, false links and audits, and the areas' true means under them."""
    model, links, rates = at.model, at.model.links, at.model.links.rates
    rows = len(links.y)
    effects = rng.normal(0, np.sqrt(at.effect), len(at.total))
    donor = np.sqrt(model.spread(at.params, at.deviations)) * rng.standard_normal(rows)
    own = np.where(rng.random(rows) < model.kept, 0, donor - at.deviations)
    y = links.x @ at.params + own + effects[at.areas.code]
    y += rng.normal(0, np.sqrt(at.variance), rows)
    misjudged = rng.normal(0, np.sqrt(rates.variance))[rates.stratum] * ~rates.reviewed
    audited = replace(rates, right=np.clip(rates.right + misjudged, 0, 1))
    return replace(links, y=y, rates=audited), at.areas.mean @ at.params + effects
