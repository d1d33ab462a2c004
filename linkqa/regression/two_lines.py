"""Two lines: one for right links and one for false links. The default after a clerical audit.

Real false links join similar records, so their response follows x too, and a correction that takes
them for random overshoots. With p a link's chance of being right (1 or 0 once it is reviewed),

    E(y) = p mean(x'b) + (1 - p) mean(x'g).

The links confirmed false show what g is. One imaginary false link whose response is unrelated to x
joins them, so that g falls back on a constant where they are too few to fix it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linkqa.errors import InputError
from linkqa.regression.core import (
    Array,
    Fit,
    cross,
    group_sums,
    iterate,
    sandwich,
    solve,
    wald_test,
)
from linkqa.regression.links import Links
from linkqa.regression.naive import bounded, constant_line, naive

LEAST_PRECISION = 0.5
NO_FALSE_LINKS = (
    "No fitted link was confirmed false, so nothing shows how false links behave. "
    "The interval allows for some that the audit missed, taken as unrelated to the terms."
)

_VARIANCE_FLOOR = 0.02
_WEIGHT_PASSES = 3


@dataclass(frozen=True)
class _Lines:
    """Both lines at one estimate. `right` and `false` are E(y)'s derivatives in x'b and x'g."""

    residuals: Array
    gap: Array
    right: Array
    false: Array
    right_variance: Array
    false_variance: Array


def two_lines(links: Links) -> Fit:
    """Fit b and g together, weighting each link by the inverse of its variance."""
    require_precision(links)
    x, terms = links.x, links.x.shape[1]
    prior_line, prior_weight = false_line_prior(links)
    penalty = np.repeat([0.0, prior_weight], terms)
    centre = np.tile(prior_line, 2)

    def bread(lines: _Lines) -> Array:
        mixed = cross(x, weights * lines.right * lines.false)
        own = [cross(x, weights * part**2) for part in (lines.right, lines.false)]
        return np.block([[own[0], mixed], [mixed, own[1]]]) + np.diag(penalty)

    def step(params: Array) -> Array:
        lines = _lines(links, params)
        weighted = weights * lines.residuals
        score = np.r_[(weighted * lines.right) @ x, (weighted * lines.false) @ x]
        change = solve(bread(lines), score - penalty * (params - centre))
        return change if links.family.name == "gaussian" else bounded(change)

    params = np.r_[naive(links).params, prior_line]
    for _ in range(_WEIGHT_PASSES):
        weights, scale = _weights(links, _lines(links, params))
        params = iterate(step, params, links.unit)

    lines = _lines(links, params)
    information = bread(lines)
    scores = np.hstack([x * (weights * part)[:, None] for part in (lines.right, lines.false)])
    slopes = links.rates.slopes(scores, lines.gap)
    false = links.rates.false
    leverage = np.einsum("ij,ji->i", scores[false], solve(information, scores[false].T))
    scores *= lines.residuals[:, None]
    scores[false] /= 1 - (leverage / weights[false])[:, None]
    meat = joint_meat(links, scores, slopes) + np.diag(penalty)
    return both_lines(links, params, sandwich(information, meat), scale)


def require_precision(links: Links) -> None:
    """Where most links are false, the false line's errors swamp the true one."""
    precision = float(links.rates.right.mean())
    if precision < LEAST_PRECISION:
        raise InputError(
            f"The rate is too low to correct: precision is {precision:.2f} among the fitted "
            "links, and under one half the corrected fit stays biased. Raise the threshold."
        )


def false_line_prior(links: Links) -> tuple[Array, float]:
    """The constant line, and the information of one link about each of its coefficients."""
    slope = links.family.variance(np.asarray(links.y.mean()))
    return constant_line(links), float(slope**2 / links.y.var())


def joint_meat(links: Links, scores: Array, slopes: Array) -> Array:
    """The variance of the equations, when the reviewed links also supplied the rates.

    A reviewed link moves the equations twice: by its own score, and by its verdict's pull on its
    stratum's rate. `slopes` is how fast the equations fall as each stratum's rate rises.
    """
    rates, strata = links.rates, len(links.rates.variance)
    stratum, verdicts = rates.stratum[rates.reviewed], rates.right[rates.reviewed]
    seen = np.maximum(np.bincount(stratum, minlength=strata), 1)
    rate = np.bincount(stratum, verdicts, strata) / seen
    pull = (verdicts - rate[stratum]) / np.maximum(rates.audited, seen)[stratum]
    shared = group_sums(scores[rates.reviewed], pull, stratum, strata).T @ slopes
    own = scores.T @ scores * len(scores) / links.df + links.shared_record_term(scores)
    return own + rates.audit_term(slopes) - shared - shared.T


def both_lines(links: Links, params: Array, covariance: Array, scale: float | None) -> Fit:
    """The right links' line, with the false links' line tested against it and against no slope."""
    terms, confirmed = links.x.shape[1], int(links.rates.false.sum())
    fit = Fit(params[:terms], covariance[:terms, :terms], len(links.y), scale)
    diagnostic: dict[str, Any] = {"confirmed_false": confirmed}
    if confirmed < terms + 2:
        few = (
            f"Only {confirmed} fitted links were confirmed false, too few to show their own line. "
            "It is drawn towards a constant, and the interval allows for that."
        )
        return replace(fit, notes=(few if confirmed else NO_FALSE_LINKS,), diagnostic=diagnostic)
    df, directions = confirmed - terms, links.slope_directions()
    contrasts = {
        "unrelated": np.hstack([np.zeros_like(directions), directions]),
        "harmless": np.hstack([-np.eye(terms), np.eye(terms)]),
    }
    for name, contrast in contrasts.items():
        diagnostic[name] = wald_test(contrast @ params, contrast @ covariance @ contrast.T, df)
    false_line = Fit(params[terms:], covariance[terms:, terms:], confirmed, df=df)
    return replace(fit, diagnostic=diagnostic, false_line=false_line)


def _lines(links: Links, params: Array) -> _Lines:
    chance, family = links.rates.right, links.family
    right, false = (family.mean(links.x @ line) for line in np.split(params, 2))
    right_variance, false_variance = family.variance(right), family.variance(false)
    return _Lines(
        links.y - false - chance * (right - false),
        right - false,
        chance * right_variance,
        (1 - chance) * false_variance,
        right_variance,
        false_variance,
    )


def _weights(links: Links, lines: _Lines) -> tuple[Array, float | None]:
    """1 / (p s^2 + (1 - p) s0^2 + p (1 - p) gap^2), and s^2."""
    rates = links.rates
    chance, false, squares = rates.right, rates.false, lines.residuals**2
    right_variance, false_variance = lines.right_variance, lines.false_variance
    scale = None
    if links.family.name == "gaussian":
        false_scale = (squares[false].sum() + links.unit**2) / (false.sum() + 1)
        mixing = (1 - chance) * (false_scale + chance * lines.gap**2)
        scale = max(float(chance @ (squares - mixing) / (chance @ chance)), 0.0)
        floor = _VARIANCE_FLOOR * (false_scale + (lines.gap**2).mean())
        right_variance = right_variance * max(scale, floor)
        false_variance = false_variance * max(false_scale, floor)
    if not false.any():
        return 1 / right_variance, scale
    mixed = chance * (right_variance + (1 - chance) * lines.gap**2) + (1 - chance) * false_variance
    return 1 / mixed, scale
