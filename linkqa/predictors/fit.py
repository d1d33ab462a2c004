"""What predicts one side's errors, from reviewed pairs and their design weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from linkqa.core.arrays import Floats, Mask
from linkqa.predictors.auc import held_out_log_odds, weighted_auc
from linkqa.predictors.describe import conflicts, describe_variables, findings
from linkqa.predictors.model import DECIMALS, ErrorModel, Term
from linkqa.predictors.select import BALANCED_SAMPLES, Fitted, Labelled, select_model
from linkqa.predictors.split import best_split
from linkqa.predictors.variables import find_variables
from linkqa.results.predictors import ErrorFit

FEWEST_OF_EACH = 10


@dataclass(frozen=True)
class Fit:
    """The model, or None if there was too little to fit, and a `result` that is safe to publish."""

    model: ErrorModel | None
    result: ErrorFit

    @property
    def summary(self) -> dict[str, Any]:
        """`result` as results.json holds it."""
        return self.result.as_json()


def fit_predictors(
    pairs: pd.DataFrame,
    covariates: tuple[str, ...] = (),
    *,
    minimum_cell: int = 10,
    rng: np.random.Generator,
) -> Fit:
    """Fit one side: links for false links, or non-links for missed matches.

    Effects are fitted without the weights, which is sound because a pair's chance of review
    depends on its score and covariates and not on its outcome, and is far less noisy. The weights
    then set the intercept, so that the model predicts as many errors as the sample estimates.

    Args:
        pairs: Reviewed pairs of one side, as `decided_pairs` gives them: a sample's columns, with
            `error` true or false and a positive `sampling_weight`.
        covariates: The fields to try besides the score, the pass and the blocking rule. The sample
            has those that the study named in `predictors.columns`.
        minimum_cell: A category with fewer records is pooled, so that its label appears nowhere.
        rng: Draws the balanced samples and the folds.

    Returns:
        The `model`, which is None with fewer than 10 errors or 10 correct pairs, and the findings:
        typed in `result`, and as a dict in `summary`.

    References:
        Smith, Gammon, Cummins, Chatzoglou and Heasman. Sampling Procedures for Assessing Accuracy
        of Record Linkage, section 2.

    Examples:
        Half of the links in the north are false, and one in twenty in the south. The model finds
        the region, and gives the first link, which is in the north, a chance of a half:

        >>> row = np.arange(400)
        >>> links = pd.DataFrame({"id_l": row, "id_r": row, "stratum": 0, "sampling_weight": 5.0})
        >>> links["covariate:region"] = np.where(row < 200, "north", "south")
        >>> links["error"] = row % np.where(row < 200, 2, 20) == 0
        >>> fit = fit_predictors(links, ("region",), rng=np.random.default_rng(0))
        >>> fit.result.note, round(float(fit.model.rates(links)[0]), 2)
        ('Predicted by region.', 0.5)
    """
    errors, weights = pairs["error"].to_numpy(bool), pairs["sampling_weight"].to_numpy(float)
    variables = find_variables(pairs, covariates, minimum_cell=minimum_cell)
    wrong, right = int(errors.sum()), int((~errors).sum())
    result = ErrorFit(
        fitted=False,
        note=f"No model was fitted: it takes {FEWEST_OF_EACH} errors and {FEWEST_OF_EACH} "
        f"correct pairs, and the reviews found {wrong:,} and {right:,}.",
        reviewed=len(pairs),
        errors=wrong,
        auc=None,
        auc_of_score=None,
        samples=BALANCED_SAMPLES,
        variables=[],
        conflicts=conflicts(pairs, covariates, minimum_cell=minimum_cell),
    )
    if min(wrong, right) < FEWEST_OF_EACH:
        return Fit(None, result)

    codes = np.array([variable.codes(pairs) for variable in variables], np.intp)
    labelled = Labelled(
        variables, codes.reshape(-1, len(pairs)), errors, pairs["stratum"].to_numpy()
    )
    selection = select_model(labelled, rng)
    model = _calibrated(selection.final, labelled, weights)
    model = model.model_copy(update={"split": best_split(model, pairs, weights)})
    by_score, by_model = held_out_log_odds(labelled, rng)
    found = {
        "fitted": True,
        "note": findings(model, wrong),
        "auc": round(weighted_auc(by_model.round(DECIMALS), errors, weights), 4),
        "auc_of_score": round(weighted_auc(by_score.round(DECIMALS), errors, weights), 4),
        "variables": describe_variables(selection, labelled, weights, minimum_cell=minimum_cell),
    }
    return Fit(model, result.model_copy(update=found))


def _calibrated(fitted: Fitted, pairs: Labelled, weights: Floats) -> ErrorModel:
    """The model with the intercept at which it predicts the sample's weighted errors."""
    shift = _shift_to_total(fitted.log_odds(pairs), pairs.errors, weights)
    terms = tuple(
        Term(
            **dict(pairs.variables[number]),
            effects=tuple(effects[grouping.group_of].round(DECIMALS)),
        )
        for (number, grouping), effects in zip(
            fitted.groupings.items(), fitted.logistic.effects, strict=True
        )
    )
    return ErrorModel(intercept=round(fitted.logistic.intercept + shift, DECIMALS), terms=terms)


def _shift_to_total(log_odds: Floats, errors: Mask, weights: Floats) -> float:
    reach = 40 + float(np.abs(log_odds).max())
    return float(brentq(lambda shift: weights @ (expit(log_odds + shift) - errors), -reach, reach))
