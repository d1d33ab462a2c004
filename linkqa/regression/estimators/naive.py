"""Fits that take every link to be right: least squares, GLMs and M-estimators."""

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.regression.equations.families import GAUSSIAN
from linkqa.regression.equations.psi import HUBER, ZERO_SCALE, Psi, PsiName, mad_scale, stages
from linkqa.regression.equations.solving import Fit, bounded, cross, iterate, sandwich, solve
from linkqa.regression.links import Links


def naive(links: Links) -> Fit:
    """Ordinary least squares, or the family's maximum likelihood fit."""
    x, y, family = links.x, links.y, links.family
    identity = np.eye(x.shape[1])
    if family is GAUSSIAN:
        inverse = solve(x.T @ x, identity)
        params = inverse @ (y @ x)
        residuals = y - x @ params
        variance = float((residuals**2).sum()) / links.df
        covariance = links.widen(variance * inverse, x, residuals, inverse)
        return Fit(params, covariance, len(y), variance, df=links.df)

    def step(params: Floats) -> Floats:
        mean = family.mean(x @ params)
        return bounded(solve(cross(x, family.variance(mean)), (y - mean) @ x))

    params = iterate(step, constant_line(links), links.unit)
    mean = family.mean(x @ params)
    inverse = solve(cross(x, family.variance(mean)), identity)
    return Fit(params, links.widen(inverse, x, y - mean, inverse), len(y))


def m_estimator(links: Links, *, psi: PsiName = "biweight") -> Fit:
    """Reweighted least squares on the scale of the median absolute residual.

    Args:
        links: The linked rows, with their rates and blocks.
        psi: "biweight", which gives outliers no weight, or "huber", which bounds it.

    Returns:
        The coefficients, with the rows beyond the tuning constant marked as suspect.

    References:
        Huber, P. J. (1981). Robust Statistics. Wiley. Chapter 7.
    """
    params = naive(links).params
    for function in stages(psi):
        params = _reweight(links, function, params)
    return _m_fit(links, function, params, _scale(links, links.y - links.x @ params))


def penalised(links: Links, *, threshold: float | None = None) -> Fit:
    """Slawski and Ben-David's fit: minimise |y - Xb - e|^2 / 2 + threshold * sum |e|.

    That is Huber's regression with a fixed threshold, by default 1.345 robust scales. A link whose
    e is not zero is suspect. It needs no rates, and so keeps much of the bias.

    Args:
        links: The linked rows, with their rates and blocks.
        threshold: The penalty, in the response's units.

    Returns:
        The coefficients, with the suspect links marked.

    References:
        Slawski, M. and Ben-David, E. (2019). Linear regression with sparsely permuted data.
            Electronic Journal of Statistics, 13(1), 1-36.
    """
    start = m_estimator(links, psi="huber").params
    scale = (
        _scale(links, links.y - links.x @ start) if threshold is None else threshold / HUBER.tuning
    )
    return _m_fit(links, HUBER, _reweight(links, HUBER, start, scale), scale)


def constant_line(links: Links) -> Floats:
    """The coefficients that come nearest to predicting the mean response for every link."""
    line: Floats = links.x.mean(axis=0) * links.family.link(np.asarray(links.y.mean()))
    return line


def _scale(links: Links, residuals: Floats) -> float:
    return max(mad_scale(residuals), links.least_scale)


def _reweight(links: Links, psi: Psi, start: Floats, scale: float | None = None) -> Floats:
    def step(params: Floats) -> Floats:
        residuals = links.y - links.x @ params
        weights = psi.weight(residuals / (scale or _scale(links, residuals)))
        return solve(cross(links.x, weights), (weights * residuals) @ links.x)

    return iterate(step, start, links.unit)


def _m_fit(links: Links, psi: Psi, params: Floats, scale: float) -> Fit:
    """Huber's covariance with its small-sample factor, which is statsmodels' H1."""
    rows, terms = links.x.shape
    u = (links.y - links.x @ params) / scale
    slopes, gram = psi.slope(u), links.x.T @ links.x
    factor = 1 + terms / rows * slopes.var() / slopes.mean() ** 2
    meat = gram * (factor * scale) ** 2 * (psi(u) ** 2).sum() / links.df
    notes = (ZERO_SCALE,) if scale <= links.least_scale else ()
    covariance = sandwich(gram * slopes.mean(), links.widen(meat, links.x, scale * psi(u)))
    return Fit(params, covariance, rows, scale**2, notes=notes, suspect=np.abs(u) > psi.tuning)
