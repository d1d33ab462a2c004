"""Bias, RMSE and coverage of fits whose true coefficients are known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from linkqa.results.regression import Coefficient


def score(name: str, fit: Mapping[str, Coefficient], truth: Mapping[str, float]) -> list:
    """One row for each term of one fit."""
    return [
        (name, term, fit[term].estimate - value, fit[term].low <= value <= fit[term].high)
        for term, value in truth.items()
    ]


def summarise(rows: list) -> pd.DataFrame:
    """By fit and term. `sd` and `rmse_sd` over root n are Monte Carlo errors of bias and RMSE."""
    table = pd.DataFrame(rows, columns=["fit", "term", "error", "covered"])
    table = table.assign(square=table["error"] ** 2, distance=table["error"].abs())
    found = table.groupby(["fit", "term"], sort=False).agg(
        bias=("error", "mean"),
        sd=("error", "std"),
        distance=("distance", "mean"),
        rmse=("square", "mean"),
        rmse_sd=("square", "std"),
        coverage=("covered", "mean"),
    )
    rmse = np.sqrt(found["rmse"])
    return found.assign(rmse=rmse, rmse_sd=found["rmse_sd"] / (2 * rmse))
