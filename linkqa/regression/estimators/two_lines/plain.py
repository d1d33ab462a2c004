"""Two lines: one for right links and one for false links. The default after a clerical audit.

Real false links join similar records, so their response follows x too, and a correction that takes
them for random overshoots. With p a link's chance of being right (1 or 0 once it is reviewed),

    E(y) = p mean(x'b) + (1 - p) mean(x'g).

b and g are fitted together by generalised least squares. An audited rate is itself in error, and
that error is shared by a whole stratum, so it enters the covariance as a random effect. Each pass
predicts those errors and builds the next weights from the mended rates. Weights from the audited
rates alone would favour the strata whose audits were lucky, and bias b towards the naive fit.
"""

from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.regression.equations.families import GAUSSIAN
from linkqa.regression.equations.solving import Fit, bounded, cross, iterate, solve
from linkqa.regression.estimators.naive import constant_line, naive
from linkqa.regression.estimators.two_lines.variance import (
    JointEquations,
    Reviewed,
    fit_with_variance,
    require_precision,
)
from linkqa.regression.links import Links
from linkqa.regression.rates import rate_variance, smoothed_rate

_PASSES = 5
_VARIANCE_FLOOR = 0.02
"""A right link's least variance, as a share of a false link's. Many right links agree exactly."""


@dataclass(frozen=True)
class _Lines:
    """Both lines' means at one estimate, and their derivatives in x'b and x'g."""

    false: Floats
    gap: Floats
    right_slope: Floats
    false_slope: Floats

    def residuals(self, y: Floats, chance: Floats) -> Floats:
        return y - self.false - chance * self.gap

    def take(self, rows: Mask) -> "_Lines":
        return _Lines(
            self.false[rows], self.gap[rows], self.right_slope[rows], self.false_slope[rows]
        )


@dataclass(frozen=True)
class _Weighting:
    """The equations' instruments at one prediction of the rates' errors.

    A stratum's `gain` times the sum of `leverage` * residual predicts its rate's error.
    """

    chance: Floats
    instruments: Floats
    reviewed: Reviewed
    leverage: Floats
    gain: Floats


def two_lines(links: Links) -> Fit:
    """Fit both lines. One imaginary false link, unrelated to x, holds g where few were seen.

    Args:
        links: The linked rows with their verdicts, those confirmed false included.

    Returns:
        The right links' line, with the false links' line and the tests of it.
    """
    require_precision(links)
    x, y, rates, terms = links.x, links.y, links.rates, links.x.shape[1]
    slope = links.family.variance(np.asarray(y.mean()))
    penalty = np.repeat([0.0, float(slope**2 / y.var())], terms)
    centre = np.tile(constant_line(links), 2)
    linear = links.family is GAUSSIAN

    def bread(lines: _Lines) -> Floats:
        parts = (rates.right * lines.right_slope, (1 - rates.right) * lines.false_slope)
        blocks = [cross(weighting.instruments, part, x) for part in parts]
        return np.hstack(blocks) + np.diag(penalty)

    def step(params: Floats) -> Floats:
        lines = _lines(links, params)
        score = lines.residuals(y, rates.right) @ weighting.instruments
        change = solve(bread(lines), score - penalty * (params - centre))
        return change if linear else bounded(change)

    params, errors = np.r_[naive(links).params, centre[:terms]], np.zeros(len(rates.variance))
    lines = _lines(links, params)
    for _ in range(_PASSES):
        weighting = _weigh(links, lines, errors)
        params = params + step(params) if linear else iterate(step, params, links.unit)
        lines = _lines(links, params)
        pulls = weighting.leverage * lines.residuals(y, rates.right)
        errors = weighting.gain * np.bincount(rates.stratum, pulls, len(errors))

    information, scores, false = bread(lines), weighting.instruments, rates.false
    slopes = rates.slopes(scores, lines.gap)
    # With few false links, each pulls g towards itself and its residual understates it.
    through = solve(information, scores[false].T)[terms:].T
    leverage = (through * x[false]).sum(axis=1) * lines.false_slope[false]
    scores *= lines.residuals(y, weighting.chance)[:, None]
    scores[false] /= 1 - np.clip(leverage, 0, 0.99)[:, None]
    equations = JointEquations(information, scores, slopes, weighting.reviewed, np.diag(penalty))
    return fit_with_variance(links, params, equations)


def _lines(links: Links, params: Floats) -> _Lines:
    right, false = (links.family.mean(links.x @ line) for line in np.split(params, 2))
    return _Lines(false, right - false, links.family.variance(right), links.family.variance(false))


def _weigh(links: Links, lines: _Lines, errors: Floats) -> _Weighting:
    """Inverse-variance instruments, at the audited rates mended by their predicted `errors`."""
    rates, reviewed, stratum = links.rates, links.rates.reviewed, links.rates.stratum
    _, audited_rate = rates.open_links()
    rate = np.clip(audited_rate + errors, 0, 1)
    known, audited = np.isinf(rates.audited), np.nan_to_num(rates.audited, posinf=0)
    variance = np.where(known, rates.variance, rate_variance(rate, audited))
    cautious = np.where(known, rate, smoothed_rate(rate, audited))
    if (rates.right == 1).all():
        # With no sign of a false link, the fit is the naive one.
        variance, cautious = np.zeros(len(rate)), np.ones(len(rate))

    def moved_to(target: Floats) -> Floats:
        moved = np.clip(rates.right + (target - audited_rate)[stratum], 0, 1)
        return np.where(reviewed, rates.right, moved)

    chance = moved_to(rate)
    variances = _variances(links, lines, chance)
    weights = _weights(lines, variances, moved_to(cautious))
    instruments = _derivatives(links.x, lines, chance, weights)
    leverage = weights * lines.gap * ~reviewed
    gain = variance / (1 + variance * np.bincount(stratum, leverage * lines.gap, len(rate)))
    shared = rates.slopes(instruments, lines.gap) * gain[:, None]
    for column, by_stratum in zip(instruments.T, shared.T, strict=True):
        column -= leverage * by_stratum[stratum]

    # The check for crowding needs the reviewed links as they would enter without their verdicts.
    seen, own = lines.take(reviewed), stratum[reviewed]
    as_open = _weights(seen, variances, cautious[own])
    unreviewed = _derivatives(links.x[reviewed], seen, rate[own], as_open)
    unreviewed -= (as_open * seen.gap)[:, None] * shared[own]
    slopes = [links.x[reviewed] * part[:, None] for part in (seen.right_slope, -seen.false_slope)]
    as_unreviewed = Reviewed(unreviewed, seen.gap, np.hstack(slopes))
    return _Weighting(chance, instruments, as_unreviewed, leverage, gain)


def _derivatives(x: Floats, lines: _Lines, chance: Floats, weights: Floats) -> Floats:
    """The weighted derivatives of E(y) in b and g."""
    rows, terms = np.empty((len(x), 2 * x.shape[1]), order="F"), x.shape[1]
    np.multiply(x, (weights * chance * lines.right_slope)[:, None], out=rows[:, :terms])
    np.multiply(x, (weights * (1 - chance) * lines.false_slope)[:, None], out=rows[:, terms:])
    return rows


def _variances(links: Links, lines: _Lines, chance: Floats) -> tuple[float, float]:
    """The residual variances of right links and of false links, as multiples of the family's."""
    if links.family is not GAUSSIAN:
        return 1.0, 1.0
    false, squares = links.rates.false, lines.residuals(links.y, chance) ** 2
    false_variance = float((squares[false].sum() + links.y.var()) / (false.sum() + 1))
    from_false = (1 - chance) * (false_variance + chance * lines.gap**2)
    floor = _VARIANCE_FLOOR * (false_variance + float((lines.gap**2).mean()))
    return max(float(chance @ (squares - from_false) / (chance @ chance)), floor), false_variance


def _weights(lines: _Lines, variances: tuple[float, float], chance: Floats) -> Floats:
    right = variances[0] * lines.right_slope + (1 - chance) * lines.gap**2
    return 1 / (chance * right + (1 - chance) * variances[1] * lines.false_slope)
