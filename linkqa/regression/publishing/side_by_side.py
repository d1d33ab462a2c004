"""The naive, corrected and robust fits of one model side by side, in a form safe to publish."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from linkqa.core.errors import InputError
from linkqa.regression.equations.families import GAUSSIAN
from linkqa.regression.model import Model
from linkqa.regression.results import Results, describe_scope
from linkqa.results.regression import FitDetails, Fits


@dataclass(frozen=True)
class SideBySide:
    """A model's fits by label, with the estimator behind each label and each refusal's reason."""

    model: Model
    estimators: dict[str, str]
    results: dict[str, Results]
    refusals: dict[str, str]

    def fits(self, shown: list[str]) -> Fits:
        """Each fit's coefficients, for the terms that may be `shown`."""
        return {label: fit.coefficients(shown) for label, fit in self.results.items()}

    def details(self, shown: list[str]) -> FitDetails:
        """What stands beside the coefficients of any regression."""
        design, naive = self.model.design, self.results["naive"]
        notes = {
            label: [*fit.notes, *describe_scope(fit.corrects)]
            for label, fit in self.results.items()
        }
        analysis = self.model.analysis if self.model.by_signed_rows else None
        return FitDetails(
            formula=design.coding.formula.text,
            family=self.model.family.name,
            rows=naive.nobs if analysis else len(design.y),
            dropped=dict(design.dropped),
            withheld_terms=len(set(naive.params.index) - set(shown)),
            notes={label: sentences for label, sentences in notes.items() if sentences},
            corrects={label: fit.corrects for label, fit in self.results.items()},
            every_record=bool(analysis and analysis.rows.every_record),
        )


def standard_fits(model: Model) -> dict[str, str]:
    """The estimators behind `naive`, `corrected` and, for a plain linear model, `robust`."""
    corrected = model.default_estimator()
    has_robust = model.family is GAUSSIAN and not model.by_signed_rows
    robust = {"robust": f"robust_{corrected}"} if has_robust else {}
    return {"naive": "naive", "corrected": corrected} | robust


def fit_side_by_side(
    model: Model, others: Iterable[str], fit: Callable[[str], Results]
) -> SideBySide:
    """Make the standard fits and any others. A refusal of any but `naive` leaves the rest standing.

    Args:
        model: The formula, the rows and their linkage.
        others: More estimators, each of which is its own label.
        fit: Makes a fit from an estimator's name, or raises InputError.
    """
    estimators = standard_fits(model)
    estimators |= {name: name for name in others if name not in estimators}
    results, refusals = {}, {}
    for label, estimator in estimators.items():
        try:
            results[label] = fit(estimator)
        except InputError as refusal:
            if label == "naive":
                raise
            refusals[label] = str(refusal)
    return SideBySide(model, estimators, results, refusals)
