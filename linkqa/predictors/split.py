"""Whether a model's covariates are worth strata of their own, and where to divide.

Under Neyman allocation the reviews needed grow with the square of the sum of N * sqrt(p * (1 - p))
over the strata. More strata also cost reviews, since each must be shown to be clean, so a split
has to promise a good saving before it is made.
"""

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Floats
from linkqa.predictors.logistic import find_cells
from linkqa.predictors.model import DECIMALS, ErrorModel, summed_effects

LEAST_SAVING = 0.25


def best_split(model: ErrorModel, pairs: pd.DataFrame, weights: Floats) -> float | None:
    """The effect above which pairs form a class of higher risk, or None if none saves enough."""
    effects = summed_effects(model.covariates, pairs).round(DECIMALS)
    levels = np.unique(effects)
    bands = _default_strata(model, pairs)
    rates = model.rates(pairs)
    splits = (levels[:-1] + levels[1:]) / 2
    costs = [_cost(2 * bands + (effects >= split), rates, weights) for split in splits]
    if not costs or min(costs) > (1 - LEAST_SAVING) * _cost(bands, rates, weights):
        return None
    return float(splits[np.argmin(costs)])


def _default_strata(model: ErrorModel, pairs: pd.DataFrame) -> Codes:
    """As near as the model can tell them: bands of the ranking, and passes that have no score."""
    ranking = [term.codes(pairs) for term in model.terms if term.ranking]
    known = pairs.reindex(columns=["margin", "domain:pass"])
    passes, _ = pd.factorize(known["domain:pass"].where(known["margin"].isna()))
    return find_cells([*ranking, passes + 1], len(pairs))[1]


def _cost(strata: Codes, rates: Floats, weights: Floats) -> float:
    errors = np.bincount(strata, weights * rates)
    correct = np.bincount(strata, weights * (1 - rates))
    return float(np.sqrt(errors * correct).sum() ** 2)
