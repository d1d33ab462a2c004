"""A fitted regression, with the attributes that users of statsmodels expect."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from linkqa.regression.core import Fit
from linkqa.regression.design import Design
from linkqa.regression.families import Family

DROP_CAUSES = {
    "missing": "a missing value",
    "undefined": "an undefined value, such as the log of zero",
    "rare_category": "a category too rare to show",
}
_CLAIMS = {"unrelated": "are unrelated to the terms", "harmless": "follow the right links' line"}


@dataclass(frozen=True, repr=False)
class Results:
    """Coefficients whose standard errors include the uncertainty of the audited rates."""

    estimator: str
    _fit: Fit
    _design: Design
    _family: Family
    _index: "pd.Index[Any]"

    @property
    def params(self) -> "pd.Series[float]":
        coding = self._design.coding
        return pd.Series(coding.basis @ self._fit.params, index=list(coding.names))

    def cov_params(self) -> pd.DataFrame:
        basis, names = self._design.coding.basis, list(self._design.coding.names)
        return pd.DataFrame(basis @ self._fit.covariance @ basis.T, index=names, columns=names)

    @property
    def bse(self) -> "pd.Series[float]":
        covariance = self.cov_params()
        return pd.Series(np.sqrt(np.maximum(np.diag(covariance), 0)), index=covariance.index)

    @property
    def tvalues(self) -> "pd.Series[float]":
        return self.params / self.bse

    @property
    def pvalues(self) -> "pd.Series[float]":
        ratios = self.tvalues
        return pd.Series(2 * stats.t.sf(ratios.abs(), self._fit.df), index=ratios.index)

    @property
    def nobs(self) -> int:
        return self._fit.rows

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows could not be used, by cause."""
        return dict(self._design.dropped)

    @property
    def scale(self) -> float | None:
        """The residual variance of right links, where the estimator has one."""
        return self._fit.scale

    @property
    def notes(self) -> tuple[str, ...]:
        return self._fit.notes

    @property
    def diagnostic(self) -> dict[str, Any]:
        """The estimator's tests of what it assumes about false links."""
        return dict(self._fit.diagnostic)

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
        """Lower limits in column 0 and upper limits in column 1."""
        margin = self.bse * float(stats.t.ppf(1 - alpha / 2, self._fit.df))
        return pd.DataFrame({0: self.params - margin, 1: self.params + margin})

    def predict(self, data: pd.DataFrame | None = None) -> "pd.Series[float]":
        """The mean response of a right link, for the fitted rows or for those of `data`."""
        x = self._design.x if data is None else self._design.coding.encode(data)
        index = self._index[self._design.kept] if data is None else data.index
        return pd.Series(self._family.mean(x @ self._fit.params), index=index)

    def table(self, alpha: float = 0.05) -> pd.DataFrame:
        """One row a term: estimate, se, low and high."""
        limits = self.conf_int(alpha)
        columns = {"estimate": self.params, "se": self.bse, "low": limits[0], "high": limits[1]}
        return pd.DataFrame(columns)

    def to_dict(self) -> dict[str, dict[str, float | None]]:
        """The table as strict JSON."""
        return {
            str(term): {str(k): float(v) if np.isfinite(v) else None for k, v in row.items()}
            for term, row in self.table().iterrows()
        }

    def summary(self, alpha: float = 0.05) -> str:
        """The fit as text, with the rows that were dropped and any caveats."""
        table = self.table(alpha).assign(p=self.pvalues.map("{:.3f}".format))
        lines = [
            f"{self.estimator}: {self._design.coding.formula.text}",
            describe_rows(self.nobs, self.dropped),
            table.to_string(float_format="{:.6g}".format),
            *self.notes,
            *describe_tests(self.diagnostic),
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def describe_rows(rows: int, dropped: dict[str, int]) -> str:
    """A sentence on the rows that were fitted and dropped."""
    causes = [f"{n:,} dropped for {DROP_CAUSES[cause]}" for cause, n in dropped.items() if n]
    return "; ".join([f"{rows:,} links fitted", *causes]) + "."


def describe_tests(diagnostic: dict[str, Any]) -> list[str]:
    """A line for each test of how false links behave."""
    return [
        f"Test that false links {claim}: p = {diagnostic[name]['p_value']:.3g}"
        for name, claim in _CLAIMS.items()
        if diagnostic.get(name, {}).get("p_value") is not None
    ]
