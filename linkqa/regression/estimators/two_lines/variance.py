"""What the plain and robust two-line fits share: the variance, and the tests of the false line."""

from dataclasses import dataclass, replace

import numpy as np

from linkqa.core.arrays import Codes, Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import Fit, cross, group_sums, sandwich, solve, wald_test
from linkqa.regression.links import Links
from linkqa.results.regression import FalseLinkTests, WaldTest

LEAST_PRECISION = 0.5


@dataclass(frozen=True)
class Reviewed:
    """The reviewed links, as they would enter the equations without their verdicts.

    A link's term would fall by `instruments` * `gap` as its rate rose. `gap_slopes` is the gap's
    derivative in b and g.
    """

    instruments: Floats
    gap: Floats
    gap_slopes: Floats


@dataclass(frozen=True)
class JointEquations:
    """The equations for b and g at their root.

    `scores` are the links' terms, and `slopes` is how fast their sum falls in each stratum's rate.
    `extra` is any variance beyond that of the links and the audit.
    """

    bread: Floats
    scores: Floats
    slopes: Floats
    reviewed: Reviewed
    extra: Floats


def require_precision(links: Links) -> None:
    """Where most links are false, the false line's errors swamp the true one."""
    precision = float(links.rates.right.mean())
    if precision < LEAST_PRECISION:
        raise InputError(
            f"The rate is too low to correct: precision is {precision:.2f} among the fitted "
            "links, and under one half the corrected fit stays biased. Raise the threshold."
        )


def fit_with_variance(links: Links, params: Floats, equations: JointEquations) -> Fit:
    """The right links' line, with the sandwich variance of both lines and the audit together."""
    rates, scores, slopes = links.rates, equations.scores, equations.slopes
    stratum, verdicts = rates.stratum[rates.reviewed], rates.right[rates.reviewed]
    terms, strata = len(params) // 2, len(slopes)
    seen = np.maximum(np.bincount(stratum, minlength=strata), 1)
    surprise = verdicts - (np.bincount(stratum, verdicts, strata) / seen)[stratum]

    # A reviewed link moves the equations twice: by its own term, and through its stratum's rate.
    pull = surprise / np.maximum(rates.audited, seen)[stratum]
    shared = group_sums(scores[rates.reviewed], pull, stratum, strata).T @ slopes
    meat = links.widen(scores.T @ scores * len(scores) / links.df, scores)
    meat += rates.audit_term(slopes) - shared - shared.T + equations.extra

    weights = surprise * (rates.open_links()[0] / seen)[stratum]
    bias, crowding = _crowding(equations, weights, stratum)
    params, covariance = params - bias, sandwich(equations.bread, meat + crowding)
    audit = rates.doubt(-solve(equations.bread, slopes.T)[:terms].T)
    fit = Fit(params[:terms], covariance[:terms, :terms], len(links.y), audit=audit)
    return _diagnose(links, fit, params, covariance)


def _crowding(equations: JointEquations, weights: Floats, stratum: Codes) -> tuple[Floats, Floats]:
    """The bias if false links crowd at some values of x within a stratum, and what it adds to B.

    The audit is random, so its verdicts measure that bias with no model. The measure is noisy, so
    only the share that stands above its noise is taken, as by James and Stein. That share tends to
    one as the audit grows. All of its variance is counted, for the bias that is left meanwhile.

    References:
        James, W. and Stein, C. (1961). Estimation with quadratic loss. Proceedings of the Fourth
            Berkeley Symposium on Mathematical Statistics and Probability, 1, 361-379.
    """
    reviewed, strata = equations.reviewed, len(equations.slopes)
    effects = reviewed.instruments * reviewed.gap[:, None]
    seen = np.maximum(np.bincount(stratum, minlength=strata), 1)
    effects -= (group_sums(effects, 1.0, stratum, strata) / seen[:, None])[stratum]
    effects *= weights[:, None]
    moves = solve(equations.bread, effects.T)[: effects.shape[1] // 2]
    test = wald_test(moves.sum(axis=1), moves @ moves.T)
    share = max(1 - test["df"] / test["statistic"], 0) if test["statistic"] else 0
    bread = equations.bread + share * cross(reviewed.instruments, weights, reviewed.gap_slopes)
    return solve(bread, share * effects.sum(axis=0)), effects.T @ effects


def _diagnose(links: Links, fit: Fit, both: Floats, covariance: Floats) -> Fit:
    """Test the false links' line against no slope, and against the right links' line."""
    terms, confirmed = len(fit.params), int(links.rates.false.sum())
    diagnostic: FalseLinkTests = {"confirmed_false": confirmed}
    if (df := confirmed - terms) < 2:
        note = (
            f"Too few fitted links ({confirmed}) were confirmed false to fix their own line. "
            "It is drawn towards a constant, and the interval allows for that."
            if confirmed
            else "No fitted link was confirmed false. The interval allows for any that remain."
        )
        return replace(fit, notes=(note,), diagnostic=diagnostic)

    def test(contrasts: Floats) -> WaldTest:
        return wald_test(contrasts @ both, contrasts @ covariance @ contrasts.T, df)

    directions = links.slope_directions()
    diagnostic["unrelated"] = test(np.hstack([np.zeros_like(directions), directions]))
    diagnostic["harmless"] = test(np.hstack([-np.eye(terms), np.eye(terms)]))
    line = Fit(both[terms:], covariance[terms:, terms:], confirmed, df=df)
    return replace(fit, diagnostic=diagnostic, false_line=line)
