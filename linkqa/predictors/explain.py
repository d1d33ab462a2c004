"""What predicted a finished release's errors."""

import numpy as np
import pandas as pd

from linkqa.core.pairs import Outcome, Side
from linkqa.core.saved import Saved
from linkqa.predictors.fit import Fit, fit_predictors
from linkqa.predictors.model import ERROR_NAMES, ErrorModel
from linkqa.results.predictors import Learned
from linkqa.study.model import Study

MODEL_VERSION = 1


class FitSettings(Saved):
    """What must be unchanged for a kept model to serve a later release."""

    model_version: int
    covariates: list[str]
    minimum_cell: int


class KeptModels(Saved):
    """predictors.json: the models that a release leaves for the next."""

    fitted_under: FitSettings
    models: dict[Side, ErrorModel]


def explain(sample: pd.DataFrame, study: Study, seed: int) -> tuple[Learned, KeptModels]:
    """Fit both sides of a release's sample, for its report and for the next release.

    The release's own estimates never use the result.
    """
    fits = fit_sides(decided_pairs(sample), study, seed)
    notes = " ".join(side_note(side, fit) for side, fit in fits.items())
    results = {ERROR_NAMES[side]: fit.result for side, fit in fits.items()}
    learned = Learned(message=notes or "There were no verdicts to learn from.", **results)
    models = {side: fit.model for side, fit in fits.items() if fit.model}
    return learned, KeptModels(fitted_under=fitted_under(study), models=models)


def fitted_under(study: Study) -> FitSettings:
    """The settings of a study that its models depend on."""
    covariates = sorted(study.predictors.covariates(study.report.subgroups))
    cell = study.report.minimum_cell
    return FitSettings(model_version=MODEL_VERSION, covariates=covariates, minimum_cell=cell)


def decided_pairs(sample: pd.DataFrame) -> pd.DataFrame:
    """The pairs of a sample whose verdicts are settled. An unsure pair teaches nothing.

    Args:
        sample: A revision's sample.parquet.

    Returns:
        Its settled pairs, by stratum and in draw order, with `error` true where the linker erred.

    Examples:
        The second pair is unsure, and is left out:

        >>> sample = pd.DataFrame({"stratum": 0, "position": [0, 1, 2], "outcome": [1, 2, 0]})
        >>> decided_pairs(sample)["error"].tolist()
        [True, False]
    """
    pairs = sample[sample["outcome"].isin([Outcome.CORRECT, Outcome.ERROR])]
    if "sampling_weight" in pairs:
        # A follow-up that only checked a link, or whose link was right after all, stands for none.
        pairs = pairs[pairs["sampling_weight"] > 0]
    if "follows" in pairs:
        # A search names matches alone, so its finds would make faint pairs look full of them.
        pairs = pairs[pairs["follows"].isna() | pairs["follows"].isin(sample["unit"])]
    pairs = pairs.sort_values(["stratum", "position"], ignore_index=True)
    return pairs.assign(error=pairs["outcome"] == Outcome.ERROR)


def fit_sides(pairs: pd.DataFrame, study: Study, seed: int) -> dict[Side, Fit]:
    """A fit for each side that has any of these decided pairs."""
    return {
        side: fit_predictors(
            own.reset_index(drop=True),
            study.predictors.covariates(study.report.subgroups),
            minimum_cell=study.report.minimum_cell,
            rng=np.random.default_rng([seed, side == "link"]),
        )
        for side in ERROR_NAMES
        if len(own := pairs[pairs["side"] == side])
    }


def side_note(side: Side, fit: Fit) -> str:
    """A fit's note, headed by the errors that it is about."""
    return f"{ERROR_NAMES[side].replace('_', ' ').capitalize()}: {fit.result.note}"
