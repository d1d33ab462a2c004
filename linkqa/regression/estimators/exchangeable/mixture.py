"""The mixture model: each response is normal about x'b, or else a draw from its block.

The density is D = c f + (1 - c) f0, where f0 is fixed at the best linear fit. It is the most
efficient correction when errors are normal, but skewed errors bias its intercept.
"""

import numpy as np
from scipy.special import expit

from linkqa.core.arrays import Floats
from linkqa.regression.equations.psi import ZERO_SCALE
from linkqa.regression.equations.solving import Fit, cross, iterate, sandwich, solve
from linkqa.regression.estimators.exchangeable.linear import exchange, linear_correction
from linkqa.regression.estimators.exchangeable.robust import mixture_scale
from linkqa.regression.links import Links


def mixture(links: Links) -> Fit:
    """Fit by EM from the best linear estimate. A link more likely false than right is suspect.

    Args:
        links: The linked rows, with their rates and blocks.

    Returns:
        The coefficients, with a covariance that includes the audit's part.

    References:
        Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum likelihood from incomplete
            data via the EM algorithm. Journal of the Royal Statistical Society, B, 39(1), 1-38.
    """
    start, model = linear_correction(links, "best_linear"), exchange(links)
    x, y, kept = model.links.x, model.links.y, model.kept
    deviations = model.deviations(start.params)
    # EM cannot leave a scale of zero, which is where a floored best linear fit would start it.
    scale = max(np.sqrt(start.variance or 0), mixture_scale(model, start.params) / 2)
    donor_variance = scale**2 + model.spread(start.params, deviations)
    log_donor = _log_density(y - x @ start.params + deviations, donor_variance)
    prior_odds = np.log(kept) - np.log1p(-kept) - log_donor

    def chances(state: Floats) -> tuple[Floats, Floats]:
        residuals = y - x @ state[:-1]
        return expit(prior_odds + _log_density(residuals, state[-1] ** 2)), residuals

    def step(state: Floats) -> Floats:
        right, residuals = chances(state)
        change = solve(cross(x, right), (right * residuals) @ x)
        sd = np.sqrt(right @ (residuals - x @ change) ** 2 / right.sum())
        return np.append(change, max(sd, links.least_scale) - state[-1])

    state = iterate(step, np.r_[start.params, scale], links.unit)
    (right, residuals), sd = chances(state), float(state[-1])
    u = residuals / sd
    scores = np.column_stack([x * u[:, None], u**2 - 1]) / sd
    mixed = 2 * (right * u) @ x
    curvature = np.block([[cross(x, right), mixed[:, None]], [mixed, right @ (3 * u**2 - 1)]])
    bread = curvature / sd**2 - cross(scores, right * (1 - right))
    # Where the audit found no false link, c is 1 and the slope in it is unbounded: the slope is
    # taken one standard error below.
    rates = model.links.rates
    lower = np.minimum(kept, 1 - np.minimum(np.sqrt(rates.variance)[rates.stratum], 0.5) - 1e-12)
    near = expit(np.log(lower / (1 - lower)) - log_donor + _log_density(residuals, sd**2))
    in_rate = model.others * near * (1 - near) / (lower * (1 - lower))
    meat = model.links.widen(cross(scores, right**2), scores, right)
    meat += rates.audit_term(rates.slopes(scores, in_rate))

    suspect = links.rates.false.copy()
    suspect[~links.rates.false] = right < 0.5
    notes = (ZERO_SCALE,) if sd <= links.least_scale * 1.01 else ()
    covariance = sandwich(bread, meat)[:-1, :-1]
    return Fit(state[:-1], covariance, len(y), sd**2, notes=notes, suspect=suspect)


def _log_density(residuals: Floats, variance: Floats | float) -> Floats:
    return -0.5 * (residuals**2 / variance + np.log(variance))
