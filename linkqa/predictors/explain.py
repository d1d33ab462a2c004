"""What predicted a finished release's errors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkqa.core.json_object import Json
from linkqa.core.pairs import Outcome, Side
from linkqa.predictors.fit import Fit, fit_predictors
from linkqa.predictors.model import ERROR_NAMES
from linkqa.study.model import Study

MODEL_VERSION = 1


@dataclass(frozen=True)
class Explanation:
    """A fit for each side that had reviews, and the settings that the fits depend on."""

    fits: Mapping[Side, Fit]
    settings: Json

    def summary(self) -> Json:
        sides = {ERROR_NAMES[side]: fit.summary for side, fit in self.fits.items()}
        notes = [side_note(side, fit) for side, fit in self.fits.items()]
        return {"message": " ".join(notes) or "There were no verdicts to learn from.", **sides}

    def to_dict(self) -> Json:
        return {
            "fitted_under": self.settings,
            "models": {side: fit.model.to_dict() for side, fit in self.fits.items() if fit.model},
        }


def explain(sample: pd.DataFrame, study: Study, seed: int) -> Explanation:
    """Fit both sides of a release's sample. Its own estimates never use the result."""
    pairs = decided_pairs(sample)
    sides = [side for side in ERROR_NAMES if (pairs["side"] == side).any()]
    fits = {side: fit_side(pairs, side, study, seed) for side in sides}
    return Explanation(fits, fitted_under(study))


def fitted_under(study: Study) -> Json:
    """What must be unchanged for a kept model to serve."""
    return {
        "model_version": MODEL_VERSION,
        "covariates": sorted(study.predictors.covariates(study.report.subgroups)),
        "minimum_cell": study.report.minimum_cell,
    }


def decided_pairs(sample: pd.DataFrame) -> pd.DataFrame:
    """The pairs whose verdicts are settled, with `error`. An unsure pair teaches nothing."""
    pairs = sample[sample["outcome"].isin([Outcome.CORRECT, Outcome.ERROR])]
    pairs = pairs.sort_values(["stratum", "position"], ignore_index=True)
    return pairs.assign(error=pairs["outcome"] == Outcome.ERROR)


def fit_side(pairs: pd.DataFrame, side: Side, study: Study, seed: int) -> Fit:
    return fit_predictors(
        pairs[pairs["side"] == side].reset_index(drop=True),
        study.predictors.covariates(study.report.subgroups),
        minimum_cell=study.report.minimum_cell,
        rng=np.random.default_rng([seed, side == "link"]),
    )


def side_note(side: Side, fit: Fit) -> str:
    """A fit's note, headed by the errors that it is about."""
    return f"{ERROR_NAMES[side].replace('_', ' ').capitalize()}: {fit.summary['note']}"
