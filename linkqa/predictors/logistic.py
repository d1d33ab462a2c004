"""Logistic regression on categories, which stays finite when a category has no errors."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from linkqa.core.arrays import Codes, Floats, Mask


@dataclass(frozen=True)
class Factor:
    """Each pair's level, out of `levels`. Level 0 is the reference."""

    codes: Codes
    levels: int


@dataclass(frozen=True)
class Logistic:
    """Log odds of error: the intercept, plus for each factor the effect of the pair's level."""

    intercept: float
    effects: tuple[Floats, ...]
    deviance: float

    def log_odds(self, factors: Sequence[Factor], size: int) -> Floats:
        """The log odds of error for `size` pairs with these levels."""
        total = np.full(size, self.intercept)
        for effects, factor in zip(self.effects, factors, strict=True):
            total += effects[factor.codes]
        return total


def fit_logistic(factors: Sequence[Factor], errors: Mask) -> Logistic:
    """Fit with a log-F(1, 1) penalty on each effect, added as half an error and half a success.

    The penalty is Greenland and Mansournia's (2015) remedy for separation. The intercept has
    none, and the deviance is that of the real pairs alone. Both outcomes must occur.
    """
    # Only a fit pays for this import: most runs just read a saved model.
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.tools.sm_exceptions import PerfectSeparationWarning

    first, cell = find_cells([factor.codes for factor in factors], len(errors))
    dummies = [np.eye(factor.levels)[factor.codes[first], 1:] for factor in factors]
    design = np.column_stack([np.ones(len(first)), *dummies])
    counts = np.column_stack([np.bincount(cell, errors), np.bincount(cell, ~errors)])
    penalty = np.eye(design.shape[1])[1:]
    with warnings.catch_warnings(), np.errstate(divide="ignore", invalid="ignore"):
        # statsmodels takes any exact fit of the cells' rates for separation.
        warnings.simplefilter("ignore", PerfectSeparationWarning)
        model = GLM(
            np.vstack([counts, np.full((len(penalty), 2), 0.5)]),
            np.vstack([design, penalty]),
            family=Binomial(),
            hasconst=True,
        )
        coefficients = np.asarray(model.fit(tol=1e-6).params)
    log_odds = design @ coefficients
    log_likelihood = counts[:, 0] @ log_expit(log_odds) + counts[:, 1] @ log_expit(-log_odds)
    ends = np.cumsum([1, *(factor.levels - 1 for factor in factors)])
    return Logistic(
        intercept=float(coefficients[0]),
        effects=tuple(np.append(0.0, part) for part in np.split(coefficients, ends)[1:-1]),
        deviance=-2 * float(log_likelihood),
    )


def find_cells(codes: Sequence[Codes], size: int) -> tuple[Codes, Codes]:
    """For the distinct combinations of codes: the first row of each, and each row's."""
    first, cell = np.zeros(1, np.intp), np.zeros(size, np.intp)
    for column in codes:
        crossed = cell * (column.max() + 1) + column
        _, first, cell = np.unique(crossed, return_index=True, return_inverse=True)
    return first, cell
