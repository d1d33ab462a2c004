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

    `family` is gaussian, logistic or poisson. If the rows are a sample of their blocks,
    `population` is the whole register or its BlockMeans. Categories with fewer than `minimum_cell`
    rows are pooled.

    >>> data = pd.DataFrame({"x": [1, 2, 4, 7, 8], "y": [3, 5, 9, 15, 17]})
    >>> Model("y ~ x", data).fit("naive").params.round(6).to_dict()
    {'Intercept': 1.0, 'x': 2.0}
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
        """By default two lines if there are verdicts, and best linear if there are only rates."""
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
        if self.linkage is None:
            return "naive"
        return "best_linear" if self.linkage.verdict is None else "two_lines"

    def with_links(self, links: Links) -> Self:
        """The same model on some of its links, or at other rates."""
        other = copy(self)
        other.links = links
        return other
