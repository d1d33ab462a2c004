"""A regression on linked data, ready to be fitted by any estimator."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.blocks import BlockMeans, read_blocks
from linkqa.regression.clusters import Clusters, join_clusters
from linkqa.regression.equations.cox import Ties
from linkqa.regression.equations.families import COX, FAMILIES, GAUSSIAN, RATE, TOTAL, Family
from linkqa.regression.equations.solving import Fit
from linkqa.regression.estimators.registry import (
    ANY_FAMILY,
    ESTIMATORS,
    IGNORE_LINKAGE,
    SIGNED_ROWS,
    estimator_name,
)
from linkqa.regression.formulas.design import build_design
from linkqa.regression.formulas.formula import Formula, find_column, parse_formula
from linkqa.regression.linkage import Linkage, group_codes, read_rates, record_codes
from linkqa.regression.links import Links
from linkqa.regression.results import Results
from linkqa.regression.signed.analysis import Analysis
from linkqa.regression.signed.from_rates import rows_from_rates
from linkqa.regression.signed.rows import LINKED, SignedRows
from linkqa.results.regression import Corrects

_ALL_RIGHT = Linkage(precision=1.0, variance=0.0)


class Model:
    """A formula, the linked rows, and what is known of their linkage.

    Args:
        formula: The model in R's notation, such as "y ~ x + C(group)".
        data: One row a link, or one a record if the linkage names a `linked` column.
        linkage: How often links are right. Without it, only fits that ignore linkage are offered.
        family: "gaussian", "logistic", "poisson" or "cox" for a regression, and "total", "mean" or
            "rate" for a table.
        population: The whole register or its BlockMeans, if the rows are a sample of their blocks.
        minimum_cell: Categories with fewer rows are pooled.
        cluster: A column whose rows are not independent, as those of one person are not.
        ties: For a Cox model, "breslow" as in statsmodels and Stata, or "efron" as in R.
        signed: For a release, the weights that its audit gives the rows.

    References:
        Chambers, R. (2009). Regression analysis of probability-linked data. Official
            Statistics Research Series, 4. Statistics New Zealand.

    Examples:
        The true slope is 3, but one link in ten is false, which flattens the naive line. An audit
        of 300 links restores it.

        >>> rng = np.random.default_rng(0)
        >>> x, right = rng.normal(10, 4, 5000), rng.random(5000) < 0.9
        >>> y = rng.normal(3 * np.where(right, x, rng.permutation(x)))
        >>> checked = np.where(np.arange(5000) < 300, right, np.nan)
        >>> links = pd.DataFrame({"x": x, "y": y, "checked": checked})
        >>> model = Model("y ~ x", links, Linkage(verdict="checked"))
        >>> print(model.fit("naive").params["x"].round(1), model.fit().params["x"].round(1))
        2.7 3.0
    """

    def __init__(
        self,
        formula: str,
        data: pd.DataFrame,
        linkage: Linkage | None = None,
        *,
        family: str = "gaussian",
        population: pd.DataFrame | BlockMeans | None = None,
        minimum_cell: int = 1,
        cluster: str | None = None,
        ties: Ties = "breslow",
        signed: SignedRows | None = None,
    ) -> None:
        if family not in FAMILIES:
            raise InputError(f"There is no family {family}. Choose from: {', '.join(FAMILIES)}.")
        self.linkage, self.family = linkage, FAMILIES[family]
        given, parsed = linkage or _ALL_RIGHT, _suited(parse_formula(formula), self.family)
        if linkage and not signed:
            given = linkage = _with_linked_column(linkage, parsed, data)
        self.by_signed_rows = needs_signed_rows(parsed, self.family) or bool(
            given.linked or given.recall is not None or (signed and signed.every_record)
        )
        if self.by_signed_rows and population is not None:
            raise InputError("A population is only for plain regressions on links alone.")
        self.index = data.index
        if self.by_signed_rows and signed is None:
            signed = SignedRows.all_right(len(data))
            if linkage is not None:
                data, signed = rows_from_rates(parsed, data, linkage)
        counted = np.ones(len(data), dtype=bool)
        if self.by_signed_rows and signed is not None:
            counted = signed.as_linked > 0
        records = record_codes(given, data, counted)
        self.design = design = build_design(
            parsed,
            data,
            minimum_cell=minimum_cell,
            records=records,
            counted=counted,
            table=self.family.tabulates,
        )
        self.family.check(design.y, parsed.response.text)
        _require_known_rows(given, design.y)
        self.records = None if records is None else records[design.kept]
        named = None if cluster is None else group_codes(data, cluster)[0][design.kept]
        self.clusters = join_clusters(self.records, named)
        self.analysis: Analysis | None = None
        if signed is not None:
            rows = signed.take(design.kept)
            self.analysis = Analysis(design, rows, self.family, self.clusters, ties)
        if not self.by_signed_rows:
            self.links = Links(
                design.x,
                design.y,
                read_rates(given, data).take(design.kept),
                read_blocks(design, data, given.block, population),
                self.family,
                self.clusters,
            )

    def fit(self, estimator: str | None = None, **options: Any) -> Results:
        """Fit the model with one estimator.

        Args:
            estimator: Its name. By default `two_lines` if there are verdicts, `best_linear` if
                there are only rates, and `naive` if there is no linkage. Cox models, offsets,
                tables and a linkage with `recall` or `linked` take `signed_rows`.
            **options: The estimator's own, such as `psi`.

        Returns:
            The coefficients, with the attributes that statsmodels gives them.
        """
        name = estimator_name(estimator or self.default_estimator())
        if self.linkage is None and name not in IGNORE_LINKAGE:
            raise InputError(f"{name} needs to know how often links are false: give a Linkage.")
        with np.errstate(all="ignore"):
            fit = self._signed_fit(name) if self.by_signed_rows else self._link_fit(name, options)
        if not (np.isfinite(fit.params).all() and np.isfinite(fit.covariance).all()):
            raise InputError(f"{name} met numbers too large to compute with. Rescale the response.")
        return self.results(name, fit)

    def results(self, estimator: str, fit: Fit) -> Results:
        """Name a fit's coefficients, and say which errors it corrects."""
        corrects: Corrects = "false_links"
        if estimator in IGNORE_LINKAGE:
            corrects = "nothing"
        elif self.linkage and self.linkage.recall is not None:
            corrects = "all_errors"
        return Results(estimator, fit, self.design, self.family, self.index, corrects)

    def default_estimator(self) -> str:
        """The best correction that what is known of the linkage allows."""
        if self.linkage is None:
            return "naive"
        if self.by_signed_rows:
            return SIGNED_ROWS
        return "best_linear" if self.linkage.verdict is None else "two_lines"

    def _signed_fit(self, name: str) -> Fit:
        if self.analysis is None or name not in ("naive", SIGNED_ROWS):
            raise InputError(
                f"{name} is for a plain regression on links alone. This analysis takes naive or "
                f"{SIGNED_ROWS}."
            )
        fit = self.analysis.naive() if name == "naive" else self.analysis.corrected()
        if self.clusters is None or self.family is TOTAL:
            return fit
        rows, design = self.analysis.rows.as_linked > 0, self.design
        if design.cell is None:
            return self._with_df(fit, self.clusters.take(rows), design.x[rows])
        pulls = (1.0 * (design.cell[rows] == cell) for cell in range(len(fit.params)))
        return replace(fit, df=self.clusters.take(rows).df(pulls))

    def _link_fit(self, name: str, options: dict[str, Any]) -> Fit:
        if name == SIGNED_ROWS:
            raise InputError(
                f"{name} is for Cox models, offsets, tables, and analyses of every record or with "
                "a given recall. Leave it out."
            )
        if self.family is not GAUSSIAN and name not in ANY_FAMILY:
            raise InputError(f"{name} is for a continuous response, not a {self.family.name} one.")
        fit, clusters = ESTIMATORS[name](self.links, **options), self.links.clusters
        return fit if clusters is None else self._with_df(fit, clusters, self.links.x)

    def _with_df(self, fit: Fit, clusters: Clusters, x: Floats) -> Fit:
        pulls = (x @ row for row in self.design.coding.basis[-len(fit.params) :])
        return replace(fit, df=np.minimum(fit.df, clusters.df(pulls)))

    def with_links(self, links: Links) -> Self:
        """The same model on some of its links, or at other rates."""
        other = copy(self)
        other.links = links
        return other


def needs_signed_rows(formula: Formula, family: Family) -> bool:
    """Whether the corrections for plain regressions cannot fit this model."""
    return family is COX or family.tabulates or bool(formula.offsets)


def _suited(formula: Formula, family: Family) -> Formula:
    """The formula as the family needs it, or the reason why they do not go together."""
    if bool(formula.response.arguments("Surv")) != (family in (COX, RATE)):
        raise InputError(
            "The families cox and rate, and no others, take a response like Surv(years, linked): "
            f"the time at risk, and then the event. The family here is {family.name}."
        )
    if family.tabulates and formula.offsets:
        raise InputError("A table takes no offset. For rates, write Surv(years, linked) ~ group.")
    if family is COX and not formula.factors:
        raise InputError("A Cox model needs a term after the ~ besides a constant or an offset.")
    return formula.with_intercept() if family is COX else formula


def _with_linked_column(linkage: Linkage, formula: Formula, data: pd.DataFrame) -> Linkage:
    """A response that says whether a record is `linked` shows that the rows are not all links."""
    names = [name for name in formula.response.columns() if name.casefold() == LINKED]
    if linkage.linked or linkage.links_only or not names:
        return linkage
    column = data[find_column(names[0], data.columns)]
    return replace(linkage, linked=names[0]) if set(column.unique()) == {0, 1} else linkage


def _require_known_rows(linkage: Linkage, y: Floats) -> None:
    """Taking a cohort's survivors for links would leave all of its bias, and call it corrected."""
    in_doubt = linkage.recall is not None and not (linkage.linked or linkage.links_only)
    if in_doubt and (y == 0).any() and (y >= 0).all():
        raise InputError(
            "The rows whose response is 0 may be links, or records with no partner, and recall "
            "bears on the two differently. Name the column that is 1 for a record with a partner "
            "as --linked, or say --links-only. In Python, they are linked and links_only."
        )
