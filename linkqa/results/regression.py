"""Regressions on the linked data, in a form that is safe to publish."""

import math
from typing import Literal

from typing_extensions import TypedDict

from linkqa.core.saved import Number, Omitted, Saved
from linkqa.results.estimates import Interval

Corrects = Literal["nothing", "false_links", "errors_among_candidates", "all_errors"]
"""The linker's errors that a fit allows for. The last two add missed matches to false links."""
_LARGEST_LOG = 700
_LIMITS = {"false_links": " (false links only)", "errors_among_candidates": " (among candidates)"}


class Coefficient(Saved):
    """A term's estimate, standard error and 95% limits."""

    estimate: float
    se: float
    low: float
    high: float

    def ratio(self) -> Interval:
        """The exponential of the estimate and of its limits. One too large to hold is missing."""
        logs = self.estimate, self.low, self.high
        estimate, low, high = (math.exp(log) if log < _LARGEST_LOG else None for log in logs)
        return Interval(estimate=estimate, low=low, high=high)


Fits = dict[str, dict[str, Coefficient]]
"""Each fit of one model, such as "naive" or "corrected", with its coefficients by term."""


class WaldTest(TypedDict):
    """A test of a hypothesis. It has no statistic where nothing varies."""

    statistic: Number
    df: int
    p_value: Number


class FalseLinkTests(TypedDict, total=False):
    """Tests that false links are `unrelated` to the covariates, and that they are `harmless`."""

    confirmed_false: int
    unrelated: WaldTest
    harmless: WaldTest


class Diagnostic(Saved):
    """The tests of a release's false links, with their reading and the false links' own line."""

    confirmed_false: int
    unrelated: Omitted[WaldTest] = None
    harmless: Omitted[WaldTest] = None
    reading: str
    false_line: Omitted[dict[str, Coefficient]] = None


class AtPrecision(Saved):
    """The corrected coefficients if precision had this value."""

    precision: float
    estimates: dict[str, float]


class FitDetails(Saved):
    """What stands beside any regression's coefficients.

    `dropped` counts rows by reason, and `corrects` says which errors each fit allows for.
    `every_record` is true where records with no partner were fitted too.
    """

    formula: str
    family: str
    rows: int
    dropped: dict[str, int]
    withheld_terms: int
    notes: dict[str, list[str]]
    corrects: Omitted[dict[str, Corrects]] = None
    every_record: Omitted[bool] = None

    def errors_corrected(self, fit: str) -> Corrects:
        """What a fit allows for. linkqa 0.1.0 did not record it, and corrected false links only."""
        if self.corrects is not None:
            return self.corrects[fit]
        return "false_links" if fit in ("corrected", "robust") else "nothing"

    def title(self, fit: str) -> str:
        """A fit's label, with the errors that it corrects wherever it leaves some."""
        return fit + _LIMITS.get(self.errors_corrected(fit), "")

    @property
    def unit(self) -> str:
        """What `rows` counts."""
        return "records" if self.every_record else "links"


class RegressionDetails(FitDetails):
    """The details of a release's regression. `review_status` counts the fitted links.

    `weights` names the file, in the revision's folder, that has its rows for other software.
    """

    review_status: dict[str, int]
    refusals: dict[str, str]
    diagnostic: Diagnostic | None
    sensitivity: list[AtPrecision]
    weights: Omitted[str] = None


class FileRegression(FitDetails):
    """What `linkqa regress --json` prints. `estimators` names the estimator behind each fit."""

    refusals: dict[str, str]
    fits: Fits
    estimators: dict[str, str]
    diagnostics: dict[str, FalseLinkTests]


class FailedRegression(Saved):
    """Why a regression has no fit at all."""

    error: str
