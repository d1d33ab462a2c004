"""A fitted regression, with the attributes that users of statsmodels expect."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.families import COX, Family
from linkqa.regression.equations.solving import Fit
from linkqa.regression.formulas.design import Design
from linkqa.results.regression import Coefficient, Corrects, FalseLinkTests

DROP_CAUSES = {
    "missing": "a missing value",
    "undefined": "an undefined value, such as the log of zero or an exit before entry",
    "rare_category": "a category too rare to show",
    "unlisted": "being in a cluster too large to list",
}
_SCOPES: dict[Corrects, str] = {
    "false_links": "It corrects false links only. It does not allow for missed matches, which "
    "bias it if being linked is related to the response.",
    "errors_among_candidates": "It corrects false links, and missed matches among the candidate "
    "pairs. No search of records measured the matches that blocking lost.",
}


@dataclass(frozen=True, repr=False)
class Results:
    """Coefficients whose standard errors include the uncertainty of the audited rates."""

    estimator: str
    _fit: Fit
    _design: Design
    _family: Family
    _index: "pd.Index[Any]"
    corrects: Corrects

    @property
    def params(self) -> "pd.Series[float]":
        """The coefficients, by term."""
        return pd.Series(self._basis @ self._fit.params, index=self._terms)

    def cov_params(self) -> pd.DataFrame:
        """The coefficients' covariance matrix, the audit's part included."""
        basis = self._basis
        return pd.DataFrame(basis @ self._fit.covariance @ basis.T, self._terms, self._terms)

    @property
    def bse(self) -> "pd.Series[float]":
        """Their standard errors."""
        return self.table()["se"].rename(None)

    @property
    def tvalues(self) -> "pd.Series[float]":
        """Each coefficient over its standard error."""
        return self.params / self.bse

    @property
    def pvalues(self) -> "pd.Series[float]":
        """Two-sided p-values for a coefficient of zero, from the standard error alone."""
        ratios = self.tvalues
        return pd.Series(2 * stats.t.sf(ratios.abs(), self._fit.df), index=ratios.index)

    @property
    def nobs(self) -> int:
        """The number of rows fitted."""
        return self._fit.rows

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows could not be used, by cause."""
        return dict(self._design.dropped)

    @property
    def scale(self) -> float | None:
        """The residual variance of right links, if any, under statsmodels' name for it."""
        return self._fit.variance

    @property
    def notes(self) -> tuple[str, ...]:
        """Any caveats, as sentences."""
        return self._fit.notes

    @property
    def diagnostic(self) -> FalseLinkTests:
        """The estimator's tests of what it assumes about false links."""
        return self._fit.diagnostic.copy()

    @property
    def false_line(self) -> "Results | None":
        """The false links' own line, if enough were confirmed for two lines to show it."""
        line = self._fit.false_line
        return None if line is None else replace(self, estimator="false links", _fit=line)

    @property
    def suspect(self) -> "pd.Series[bool] | None":
        """For each fitted row, whether a robust estimator took it for an outlier or false link."""
        if self._fit.suspect is None:
            return None
        return pd.Series(self._fit.suspect, index=self._index[self._design.kept])

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Lower limits in column 0 and upper limits in column 1.

        Two lines lengthens an interval on the side where the audit may have missed false links.
        """
        return self.table(alpha)[["low", "high"]].set_axis([0, 1], axis=1)

    def predict(self, data: pd.DataFrame | None = None) -> "pd.Series[float]":
        """The mean response of a right link, for the fitted rows or for those of `data`.

        For a Cox model it is the hazard, relative to that of the average row.
        """
        design, coding = self._design, self._design.coding
        if self._family.tabulates:
            raise InputError("A table has no predictions. Its cells are in table().")
        if data is None:
            index = self._index[design.kept[: len(self._index)]]
            x, offset = design.x, 0.0 if design.offset is None else design.offset
        else:
            index, x, offset = data.index, coding.encode(data), coding.offset(data)
        line = x[:, int(self._family is COX) :] @ self._fit.params + offset
        return pd.Series(self._family.mean(line[: len(index)]), index=index)

    def table(self, alpha: float = 0.05) -> pd.DataFrame:
        """One row a term: estimate, se, and the low and high limits at confidence 1 - `alpha`."""
        if not 0 < alpha < 1:
            raise InputError("alpha lies between 0 and 1: it is 0.05 for a 95% interval.")
        basis, fit = self._basis, self._fit
        estimate = basis @ fit.params
        se = np.sqrt(np.maximum(np.diag(basis @ fit.covariance @ basis.T), 0))
        above = se * stats.t.ppf(1 - alpha / 2, fit.df)
        below = -above
        if fit.audit is not None:
            moves = fit.audit.moves @ basis.T
            skew = fit.audit.third @ (moves / np.where(se > 0, se, np.inf)) ** 3
            limits = stats.pearson3.ppf([[alpha / 2], [1 - alpha / 2]], skew) * se
            low, high = limits + fit.audit.offset @ moves
            below, above = np.minimum(below, low), np.maximum(above, high)
        if fit.centres is not None:
            shifts = fit.centres @ basis.T - estimate
            below, above = (
                below + shifts.min(axis=0, initial=0),
                above + shifts.max(axis=0, initial=0),
            )
        columns = np.column_stack([estimate, se, estimate + below, estimate + above])
        if self._family.tabulates and self._design.y.min() >= 0:
            columns = np.maximum(columns, 0)
        return pd.DataFrame(columns, self._terms, list(Coefficient.model_fields))

    def coefficients(self, terms: Container[str] | None = None) -> dict[str, Coefficient]:
        """The table at 95% as a release saves it, for these `terms` or for all."""
        rows = zip(self._terms, self.table().to_dict("records"), strict=True)
        return {
            t: Coefficient.model_validate(row) for t, row in rows if terms is None or t in terms
        }

    def summary(self, alpha: float = 0.05) -> str:
        """The fit as text, with the rows that were dropped and any caveats."""
        table = self.table(alpha)
        if not self._family.tabulates:
            table = table.assign(p=self.pvalues.map("{:.3f}".format))
        lines = [
            f"{self.estimator}: {self._design.coding.formula.text}",
            describe_rows(self.nobs, self.dropped, "rows"),
            table.to_string(float_format="{:.6g}".format),
            *describe_scope(self.corrects),
            *self.notes,
            *describe_tests(self.diagnostic),
        ]
        return "\n".join(lines)

    def extended(self, fit: Callable[[Fit], Fit], corrects: Corrects) -> "Results":
        """The result of carrying this fit further, so that it `corrects` more."""
        return replace(self, _fit=fit(self._fit), corrects=corrects)

    def with_note(self, note: str) -> "Results":
        """The same fit with one more caveat."""
        return replace(self, _fit=replace(self._fit, notes=(*self.notes, note)))

    def __repr__(self) -> str:
        return self.summary()

    @property
    def _terms(self) -> list[str]:
        return list(self._design.coding.names[self._family is COX :])

    @property
    def _basis(self) -> Floats:
        """A Cox model has no intercept."""
        basis = self._design.coding.basis
        return basis[1:, 1:] if self._family is COX else basis


def describe_rows(rows: int, dropped: dict[str, int], unit: str = "links") -> str:
    """A sentence on the rows that were fitted and dropped."""
    causes = [f"{n:,} dropped for {DROP_CAUSES[cause]}" for cause, n in dropped.items() if n]
    return "; ".join([f"{rows:,} {unit} fitted", *causes]) + "."


def describe_scope(corrects: Corrects) -> list[str]:
    """A line on the errors that a corrected fit leaves uncorrected, if there are any."""
    return [_SCOPES[corrects]] if corrects in _SCOPES else []


def describe_tests(diagnostic: FalseLinkTests) -> list[str]:
    """A line for each test of how false links behave."""
    tests = {
        "are unrelated to the terms": diagnostic.get("unrelated"),
        "follow the right links' line": diagnostic.get("harmless"),
    }
    return [
        f"Test that false links {claim}: p = {test['p_value']:.3g}"
        for claim, test in tests.items()
        if test and test["p_value"] is not None
    ]
