"""A regression on linked data, ready to be fitted by any estimator."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from linkqa.core.errors import InputError
from linkqa.regression.blocks import BlockMeans, read_blocks
from linkqa.regression.equations.families import FAMILIES, GAUSSIAN
from linkqa.regression.estimators.registry import (
    ANY_FAMILY,
    ESTIMATORS,
    IGNORE_LINKAGE,
    estimator_name,
)
from linkqa.regression.formulas.design import build_design
from linkqa.regression.formulas.formula import parse_formula
from linkqa.regression.linkage import Linkage, read_rates, record_codes
from linkqa.regression.links import Links
from linkqa.regression.results import Results

_ALL_RIGHT = Linkage(precision=1.0, variance=0.0)


class Model:
    """A formula, the linked rows, and what is known of their linkage.

    Args:
        formula: The model in R's notation, such as "y ~ x + C(group)".
        data: One row a link.
        linkage: How often links are right. Without it, only fits that ignore linkage are offered.
        family: "gaussian", "logistic" or "poisson".
        population: The whole register or its BlockMeans, if the rows are a sample of their blocks.
        minimum_cell: Categories with fewer rows are pooled.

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
    ) -> None:
        if family not in FAMILIES:
            raise InputError(f"There is no family {family}. Choose from: {', '.join(FAMILIES)}.")
        self.linkage, self.index = linkage, data.index
        linkage = linkage or _ALL_RIGHT
        records = record_codes(linkage, data)
        parsed = parse_formula(formula)
        self.design = design = build_design(
            parsed, data, minimum_cell=minimum_cell, records=records
        )
        FAMILIES[family].check(design.y, parsed.response.text)
        self.links = Links(
            design.x,
            design.y,
            read_rates(linkage, data).take(design.kept),
            read_blocks(design, data, linkage.block, population),
            FAMILIES[family],
            None if records is None else records[design.kept],
        )

    def fit(self, estimator: str | None = None, **options: Any) -> Results:
        """Fit the model with one estimator.

        Args:
            estimator: Its name. By default `two_lines` if there are verdicts, `best_linear` if
                there are only rates, and `naive` if there is no linkage.
            **options: The estimator's own, such as `psi`.

        Returns:
            The coefficients, with the attributes that statsmodels gives them.
        """
        name = estimator_name(estimator or self.default_estimator())
        family = self.links.family
        if self.linkage is None and name not in IGNORE_LINKAGE:
            raise InputError(f"{name} needs to know how often links are false: give a Linkage.")
        if family is not GAUSSIAN and name not in ANY_FAMILY:
            raise InputError(f"{name} is for a continuous response, not a {family.name} one.")
        with np.errstate(all="ignore"):
            fit = ESTIMATORS[name](self.links, **options)
        if not (np.isfinite(fit.params).all() and np.isfinite(fit.covariance).all()):
            raise InputError(f"{name} met numbers too large to compute with. Rescale the response.")
        return Results(name, fit, self.design, family, self.index)

    def default_estimator(self) -> str:
        """The best correction that what is known of the linkage allows."""
        if self.linkage is None:
            return "naive"
        return "best_linear" if self.linkage.verdict is None else "two_lines"

    def with_links(self, links: Links) -> Self:
        """The same model on some of its links, or at other rates."""
        other = copy(self)
        other.links = links
        return other
