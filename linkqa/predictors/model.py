"""A fitted model of one side's errors, in the form that a release keeps for the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from linkqa.core.arrays import Floats
from linkqa.core.json_object import Json
from linkqa.core.pairs import Side
from linkqa.predictors.variables import Variable

ERROR_NAMES: dict[Side, str] = {"link": "false_links", "non_link": "missed_matches"}
DECIMALS = 6
"""Log odds are rounded, so that the last digits of one machine's arithmetic decide nothing."""


@dataclass(frozen=True)
class Term:
    """A variable, and what each of its categories adds to the log odds of error."""

    variable: Variable
    effects: tuple[float, ...]

    def of(self, pairs: pd.DataFrame) -> Floats:
        return np.array(self.effects)[self.variable.codes(pairs)]


@dataclass(frozen=True)
class ErrorModel:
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
        return tuple(term for term in self.terms if not term.variable.ranking)

    def rates(self, pairs: pd.DataFrame) -> Floats:
        """Each pair's chance of being an error."""
        return np.asarray(expit(self.intercept + summed_effects(self.terms, pairs)))

    def to_dict(self) -> Json:
        terms = [term.variable.to_dict() | {"effects": list(term.effects)} for term in self.terms]
        return {"intercept": self.intercept, "terms": terms, "split": self.split}

    @classmethod
    def from_dict(cls, saved: Json) -> Self:
        terms = []
        for term in map(dict, saved["terms"]):
            effects = tuple(term.pop("effects"))
            terms.append(Term(Variable.from_dict(term), effects))
        return cls(saved["intercept"], tuple(terms), saved["split"])


def summed_effects(terms: tuple[Term, ...], pairs: pd.DataFrame) -> Floats:
    return sum((term.of(pairs) for term in terms), np.zeros(len(pairs)))
