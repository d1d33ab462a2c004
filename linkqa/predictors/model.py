"""A fitted model of one side's errors, in the form that a release keeps for the next."""

import numpy as np
import pandas as pd
from scipy.special import expit

from linkqa.core.arrays import Floats
from linkqa.core.pairs import Side
from linkqa.core.saved import Saved
from linkqa.predictors.variables import Variable

ERROR_NAMES: dict[Side, str] = {"link": "false_links", "non_link": "missed_matches"}
DECIMALS = 6
"""Log odds are rounded, so that the last digits of one machine's arithmetic decide nothing."""


class Term(Variable):
    """A variable, and what each of its categories adds to the log odds of error."""

    effects: tuple[float, ...]

    def of(self, pairs: pd.DataFrame) -> Floats:
        """The effect of each pair's category."""
        return np.array(self.effects)[self.codes(pairs)]


class ErrorModel(Saved):
    """Log odds of error, and whether they are worth new strata.

    Pairs whose covariates add `split` or more to the log odds get strata of their own. It is None
    where that would save too little.
    """

    intercept: float
    terms: tuple[Term, ...]
    split: float | None = None

    @property
    def covariates(self) -> tuple[Term, ...]:
        """The terms that the default strata do not already follow."""
        return tuple(term for term in self.terms if not term.ranking)

    def rates(self, pairs: pd.DataFrame) -> Floats:
        """Each pair's chance of being an error.

        Args:
            pairs: Pairs of the side that was fitted, with a sample's columns. A column that is
                lacking counts as missing.

        Returns:
            A probability for each row.
        """
        return np.asarray(expit(self.intercept + summed_effects(self.terms, pairs)))


def summed_effects(terms: tuple[Term, ...], pairs: pd.DataFrame) -> Floats:
    """What these terms add to each pair's log odds of error."""
    return sum((term.of(pairs) for term in terms), np.zeros(len(pairs)))
