"""How well a model tells errors from correct pairs that it was not fitted to."""

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.predictors.select import Labelled, select_model

FOLDS = 5


def weighted_auc(scores: Floats, errors: Mask, weights: Floats) -> float:
    """The chance that an error outscores a correct pair, both drawn by weight. Ties count half.

    >>> weighted_auc(np.array([1.0, 2, 3]), np.array([False, True, False]), np.array([3.0, 1, 1]))
    0.75
    """
    _, rank = np.unique(scores, return_inverse=True)
    wrong, right = np.bincount(rank, weights * errors), np.bincount(rank, weights * ~errors)
    return float(wrong @ (right.cumsum() - right / 2) / (wrong.sum() * right.sum()))


def held_out_log_odds(pairs: Labelled, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each pair's log odds from the other folds: by the ranking alone, and by the final model.

    Merging and selection are redone in each fold, or they would have seen the held-out outcomes.
    One balanced sample a fold keeps this quick.
    """
    folds = np.empty(len(pairs), np.intp)
    folds[np.lexsort((rng.random(len(pairs)), pairs.errors))] = np.arange(len(pairs)) % FOLDS
    by_ranking, by_final = np.empty(len(pairs)), np.empty(len(pairs))
    for fold in range(FOLDS):
        held = folds == fold
        selection = select_model(pairs.take(~held), rng, samples=1)
        by_ranking[held] = selection.ranking.log_odds(pairs.take(held))
        by_final[held] = selection.final.log_odds(pairs.take(held))
    return by_ranking, by_final
