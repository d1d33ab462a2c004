"""Weights that are never negative, since R's and Stata's model commands refuse any that are."""

import numpy as np

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import cross, group_sums, sandwich
from linkqa.regression.signed.analysis import Analysis

_MOST_STEPS = 50
_TOLERANCE = 1e-7


def analyst_weights(analysis: Analysis, paired: Mask) -> Floats:
    """Replace signed weights by positive ones that give the same fit.

    A row for an error that was found keeps its weight if that is positive. What the negative rows
    take off is taken from the rows that no review touched, by raking. Those with a partner and
    those without then each have the signed weights' totals of every term, and the scores add up
    to zero where the signed ones do.

    Args:
        analysis: A regression on every record of one file.
        paired: The rows in which the record has a partner.

    Returns:
        A weight for each row, which is zero for a row to leave out.

    References:
        Deville, J.-C. and Särndal, C.-E. (1992). Calibration estimators in survey sampling.
            Journal of the American Statistical Association, 87(418), 376-382.
    """
    rows, x = analysis.rows, analysis.design.x
    weights = np.maximum(rows.weights, 0)
    if (rows.weights >= 0).all():
        return weights
    scores = np.asarray(analysis.corrected_root.scores())
    scores = scores / np.maximum(scores.std(axis=0), 1e-300)
    margins = np.hstack([x * paired[:, None], x * ~paired[:, None], scores])
    untouched = (rows.as_linked == 1) & (rows.weights == 1)
    target = (rows.weights - weights * ~untouched) @ margins
    weights[untouched] = _rake(margins[untouched], target)
    return weights


def variance_factor(analysis: Analysis, weights: Floats, cluster: Codes) -> float:
    """What the sandwich variances of a fit under `weights` must be multiplied by.

    They count the doubt in the rows that were added, but not that in the rows taken off. The factor
    is the largest ratio, over the coefficients, of the whole variance to theirs, and at least one.
    """
    root, basis = analysis.corrected_root, analysis.design.coding.basis
    basis = basis[-len(root.params) :, -len(root.params) :]
    sums = group_sums(np.asarray(root.scores()), weights, cluster, 0)
    whole, seen = (
        np.diag(basis @ sandwich(root.information, meat) @ basis.T)
        for meat in (analysis.score_variance(), sums.T @ sums)
    )
    return float((whole[seen > 0] / seen[seen > 0]).max(initial=1))


def _rake(margins: Floats, target: Floats) -> Floats:
    """The weights exp(z'l) at which the rows z add up to `target`, by Newton's method."""
    line = np.zeros(len(margins))
    for _ in range(_MOST_STEPS):
        weights = np.exp(line)
        gap = target - weights @ margins
        if np.abs(gap).max() <= _TOLERANCE * len(margins):
            return weights
        step = margins @ np.linalg.lstsq(cross(margins, weights), gap, rcond=1e-11)[0]
        line += step / max(1.0, float(step.max(initial=0)))
    raise InputError(
        "No weights were written: in some group the errors found stand for more records than "
        "positive weights can take off."
    )
