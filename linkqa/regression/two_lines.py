"""Two lines: one for right links and one for false links. The default after a clerical audit.

Real false links join similar records, so their response follows x too, and a correction that takes
them for random overshoots. With p a link's chance of being right (1 once it is confirmed),

    E(y) = p mean(x'b) + (1 - p) mean(x'g).

The links confirmed false give g. The others give b, by sum x (y - E(y)) = 0. That sum has no
weights on purpose. Inverse-variance weights would favour the strata whose audits were lucky, which
biases b, and would change what b estimates wherever strata differ.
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
from linkqa.regression.false_line import FalseLine, fit_false_line
from linkqa.regression.links import Links
from linkqa.regression.naive import bounded, constant_line
from linkqa.regression.tilt import measure_tilt

LEAST_PRECISION = 0.5
NO_FALSE_LINKS = (
    "No fitted link was confirmed false, so nothing shows how false links behave. "
    "The interval allows for those that may remain."
)


@dataclass(frozen=True)
class RightEquation:
    """sum x * pull = 0 at its root: how fast each link's pull falls in x'b, x'g and its rate.

    `extra` is any variance of the sum beyond that of the links, the false line and the audit.
    """

    pull: Array
    in_right: Array
    in_false: Array
    in_rate: Array
    extra: Array


def two_lines(links: Links) -> Fit:
    """Estimate the fit that the right links alone would give."""
    require_precision(links)
    x, family, chance, used = links.x, links.family, links.rates.right, ~links.rates.false
    false_line = fit_false_line(links, robust=False)
    false_means = family.mean(x @ false_line.params)

    def fit(chance: Array, start: Array) -> tuple[Array, Array]:
        response = links.y * used - (used - chance) * false_means

        def step(params: Array) -> Array:
            means = family.mean(x @ params)
            slope = cross(x, chance * family.variance(means))
            change = solve(slope, (response - chance * means) @ x)
            return change if family.name == "gaussian" else bounded(change)

        params = iterate(step, start, links.unit)
        return params, family.mean(x @ params)

    params, means = fit(chance, constant_line(links))
    tilt = measure_tilt(links, means - false_means)
    if tilt.change.any():
        chance = chance + tilt.change
        params, means = fit(chance, params)
    equation = RightEquation(
        pull=(links.y - false_means) * used - links.rates.right * (means - false_means),
        in_right=chance * family.variance(means),
        in_false=(used - chance) * family.variance(false_means),
        in_rate=means - false_means,
        extra=tilt.variance,
    )
    return both_lines(links, params, equation, false_line)


def require_precision(links: Links) -> None:
    """Where most links are false, the false line's errors swamp the true one."""
    precision = float(links.rates.right.mean())
    if precision < LEAST_PRECISION:
        raise InputError(
            f"The rate is too low to correct: precision is {precision:.2f} among the fitted "
            "links, and under one half the corrected fit stays biased. Raise the threshold."
        )


def both_lines(links: Links, params: Array, equation: RightEquation, false_line: FalseLine) -> Fit:
    """The right links' line, with the sandwich variance of both lines' equations together."""
    x, rates, terms = links.x, links.rates, len(params)
    own, coupling = cross(x, equation.in_right), cross(x, equation.in_false)
    bread = np.block([[own, coupling], [np.zeros_like(own), false_line.bread]])
    scores = np.zeros((len(x), 2 * terms), order="F")
    np.multiply(x, equation.pull[:, None], out=scores[:, :terms])
    scores[rates.false, terms:] = false_line.scores
    slopes = rates.slopes(x, equation.in_rate)
    meat = _joint_meat(links, scores, np.hstack([slopes, np.zeros_like(slopes)]))
    meat[:terms, :terms] += equation.extra
    meat[terms:, terms:] += false_line.prior_weight * np.eye(terms)
    covariance = sandwich(bread, meat)
    audit = rates.doubt(-solve(own, slopes.T).T)
    fit = Fit(params, covariance[:terms, :terms], int((~rates.false).sum()), audit=audit)
    return _diagnose(links, fit, false_line, covariance)


def _joint_meat(links: Links, scores: Array, slopes: Array) -> Array:
    """The variance of the equations, when the reviewed links also supplied the rates.

    A reviewed link moves the equations twice: by its own score, and by its verdict's pull on its
    stratum's rate.
    """
    rates, strata = links.rates, len(links.rates.variance)
    stratum, verdicts = rates.stratum[rates.reviewed], rates.right[rates.reviewed]
    seen = np.maximum(np.bincount(stratum, minlength=strata), 1)
    rate = np.bincount(stratum, verdicts, strata) / seen
    pull = (verdicts - rate[stratum]) / np.maximum(rates.audited, seen)[stratum]
    shared = group_sums(scores[rates.reviewed], pull, stratum, strata).T @ slopes
    own = scores.T @ scores * len(scores) / links.df + links.shared_record_term(scores)
    return own + rates.audit_term(slopes) - shared - shared.T


def _diagnose(links: Links, fit: Fit, false_line: FalseLine, covariance: Array) -> Fit:
    """Test the false links' line against no slope, and against the right links' line."""
    terms, confirmed = len(fit.params), len(false_line.scores)
    diagnostic: dict[str, Any] = {"confirmed_false": confirmed}
    if false_line.spare < 2:
        few = (
            f"Too few fitted links ({confirmed}) were confirmed false to fix their own line. "
            "It is drawn towards a constant, and the interval allows for that."
        )
        return replace(fit, notes=(few if confirmed else NO_FALSE_LINKS,), diagnostic=diagnostic)
    both, directions = np.r_[fit.params, false_line.params], links.slope_directions()
    contrasts = {
        "unrelated": np.hstack([np.zeros_like(directions), directions]),
        "harmless": np.hstack([-np.eye(terms), np.eye(terms)]),
    }
    for name, rows in contrasts.items():
        diagnostic[name] = wald_test(rows @ both, rows @ covariance @ rows.T, false_line.spare)
    line = Fit(false_line.params, covariance[terms:, terms:], confirmed, df=false_line.spare)
    return replace(fit, diagnostic=diagnostic, false_line=line)
