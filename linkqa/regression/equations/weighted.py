"""Estimating equations whose rows have weights of either sign."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.families import GAUSSIAN, Family
from linkqa.regression.equations.solving import TOLERANCE, bounded, cross, solve

_MOST_STEPS = 60
_VANISHED = 1e-10


@dataclass(frozen=True)
class Root:
    """Where a weighted sum of scores is zero.

    `information` is minus the sum's derivative, and `meat` is its variance under the model.
    `scores` gives each row's term at a weight of one. It is a function, since only some fits
    need so large an array.
    """

    params: Floats
    information: Floats
    meat: Floats
    scores: Callable[[], "Floats | csr_array[np.float64]"]
    variance: float | None = None
    notes: tuple[str, ...] = ()


def newton(evaluate: Callable[[Floats], tuple[Floats, Floats]], start: Floats) -> Floats:
    """The maximum of a likelihood, from a function that gives its score and information."""
    params, least = start, 0.0
    for _ in range(_MOST_STEPS):
        score, information = evaluate(params)
        if not _is_positive(information - least * np.eye(len(params))):
            break
        # A coefficient on its way to infinity loses all of its information.
        least = least or _VANISHED * float(np.linalg.eigvalsh(information)[0])
        step = solve(information, score)
        params = params + bounded(step)
        if np.abs(step).max() <= TOLERANCE:
            return params
    raise InputError(
        "No convergence. A term may predict the response perfectly, as a group with no event "
        "does. Group its categories, or try a simpler formula."
    )


def solve_glm(
    x: Floats, y: Floats, offset: Floats | None, family: Family, weights: Floats, start: Floats
) -> Root:
    """Fit a generalised linear model with its canonical link.

    Args:
        x: The covariates.
        y: The response.
        offset: A term whose coefficient is one, if there is any.
        family: The kind of response.
        weights: How many records each row stands for. Some may be negative.
        start: Coefficients near the root.

    Returns:
        The root. Its variance is that of a sample as large as the sum of the weights.

    References:
        McCullagh, P. and Nelder, J. A. (1989). Generalized Linear Models, second edition. Chapman
            and Hall.
    """

    def means(params: Floats) -> Floats:
        return family.mean(x @ params if offset is None else x @ params + offset)

    def evaluate(params: Floats) -> tuple[Floats, Floats]:
        mean = means(params)
        return (weights * (y - mean)) @ x, cross(x, weights * family.variance(mean))

    if family is GAUSSIAN:
        score, information = evaluate(start)
        params = start + solve(information, score)
    else:
        params = newton(evaluate, start)
        information = evaluate(params)[1]
    if not _is_positive(information):
        raise InputError("The weights of a group of rows add up to less than nothing.")
    residuals = y - means(params)

    def scores() -> Floats:
        return x * residuals[:, None]

    if family is not GAUSSIAN:
        return Root(params, information, information, scores)
    df = max(float(weights.sum()) - len(params), 1)
    variance = float(weights @ residuals**2) / df
    if variance <= 0:
        variance = float(np.maximum(weights, 0) @ residuals**2) / df
    return Root(params, information, variance * information, scores, variance)


def _is_positive(matrix: Floats) -> bool:
    return bool(np.isfinite(matrix).all() and np.linalg.eigvalsh(matrix)[0] > 0)
