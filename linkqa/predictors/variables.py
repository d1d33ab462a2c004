"""From a sample's columns to variables with a few categories each.

A category that holds fewer records than the report's minimum cell is pooled here, before any fit,
so its label reaches no model, stratum or report.
"""

import math
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Floats
from linkqa.core.disclosure import common_values
from linkqa.core.pairs import MISSING
from linkqa.core.saved import Saved
from linkqa.tables.bands import band_label
from linkqa.tables.numbers import PLAIN

OTHER = "other"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*"
_BUILT_IN = {"other links": "rank_group", "pass": "domain:pass", "match_key": "domain:match_key"}
_BANDS = 8
_SCORE_BANDS = 12
_MOST_CATEGORIES = 30
_MOST_CODES = 12
_SMALLEST_CATEGORY = 5


class Variable(Saved):
    """A rule that gives any pair a category, numbered from 0. The last category is "missing".

    `ranking` marks what the default strata already use: the score, and the group it ranks within.
    """

    name: str
    kind: Literal["category", "band", "conflict"]
    columns: tuple[str, ...]
    values: tuple[str, ...] = ()
    cuts: tuple[float, ...] = ()
    ranking: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of each category, in the order of their codes."""
        if self.kind == "conflict":
            return ("agree", "differ", MISSING)
        if self.kind == "category":
            return (*self.values, OTHER, MISSING)
        return (*(self.span(band, band) for band in range(len(self.cuts) + 1)), MISSING)

    def span(self, first: int, last: int) -> str:
        """The label of a run of bands."""
        return band_label([f"{cut:.12g}" for cut in self.cuts], first, last)

    def codes(self, pairs: pd.DataFrame) -> Codes:
        """Each pair's category. A column that `pairs` lacks is missing throughout."""
        values = pairs.reindex(columns=list(self.columns))
        first, missing = values.iloc[:, 0], len(self.labels) - 1
        if self.kind == "band":
            numbers = _numbers(first)
            bands = np.searchsorted(self.cuts, numbers, side="right")
            return np.where(np.isnan(numbers), missing, bands)
        text = _text(first)
        if self.kind == "conflict":
            other = _text(values.iloc[:, 1])
            return np.where(text.isna() | other.isna(), missing, text != other)
        places = pd.Index(self.values, dtype="str").get_indexer(pd.Index(text))
        return np.select([text.isna(), places < 0], [missing, len(self.values)], places)


def find_variables(
    pairs: pd.DataFrame, covariates: tuple[str, ...], *, minimum_cell: int
) -> list[Variable]:
    """The score, the pass, the blocking rule and each covariate, as far as `pairs` has them.

    A field of both records gives two variables: the left record's value, and whether the two
    conflict. No outcome is looked at.
    """
    present = set(pairs.columns[pairs.notna().any()])
    smallest = max(minimum_cell, _SMALLEST_CATEGORY)
    variables = []
    if "margin" in present:
        cuts = _cuts(pairs["margin"].to_numpy(float), _SCORE_BANDS)
        variables.append(
            Variable(name="score", kind="band", columns=("margin",), cuts=cuts, ranking=True)
        )
    for name, column in _BUILT_IN.items():
        if column in present and pairs[column].nunique() > 1:
            variables.append(_categories(pairs, name, column, smallest))
    for name in covariates:
        columns = tuple(column for column in covariate_columns(name) if column in present)
        if columns:
            variables.append(_covariate(pairs, name, columns[0], smallest))
        if len(columns) == 2:
            variables.append(Variable(name=f"{name} conflict", kind="conflict", columns=columns))
    return variables


def covariate_columns(name: str) -> tuple[str, ...]:
    """The columns in which a frame may keep a covariate."""
    return tuple(f"covariate:{name}{suffix}" for suffix in ("", "_l", "_r"))


def _covariate(pairs: pd.DataFrame, name: str, column: str, smallest: int) -> Variable:
    text = _text(pairs[column]).dropna()
    if text.nunique() > _MOST_CODES and text.str.fullmatch(f"{PLAIN}|{_DATE}").mean() >= 0.9:
        records = _one_row_a_record(pairs, column)
        cuts = _cuts(_numbers(records), min(_BANDS, records.count() // smallest))
        return Variable(name=name, kind="band", columns=(column,), cuts=cuts)
    return _categories(pairs, name, column, smallest)


def _categories(pairs: pd.DataFrame, name: str, column: str, smallest: int) -> Variable:
    common = [value for value in common_values(pairs, column, smallest) if value != MISSING]
    values, ranking = tuple(sorted(common[:_MOST_CATEGORIES])), column == "rank_group"
    return Variable(name=name, kind="category", columns=(column,), values=values, ranking=ranking)


def _one_row_a_record(pairs: pd.DataFrame, column: str) -> pd.Series:
    """One person can be in many pairs, on either side, and is still one person."""
    repeated = pairs.duplicated(["id_l", column]) | pairs.duplicated(["id_r", column])
    return pairs.loc[~repeated, column]


def _cuts(numbers: Floats, bands: int) -> tuple[float, ...]:
    """Round numbers near the quantiles: an exact quantile would be one record's value."""
    numbers = numbers[np.isfinite(numbers)]
    if bands < 2 or not numbers.size:
        return ()
    quantiles = np.unique(np.quantile(numbers, np.arange(1, bands + 1) / (bands + 1)))
    gaps = [high - low for low, high in pairwise(quantiles)] or [np.ptp(numbers) or 1]
    digits = -math.floor(math.log10(np.median(gaps)))
    return tuple(sorted({round(float(quantile), digits) + 0.0 for quantile in quantiles}))


def _text(values: pd.Series) -> pd.Series:
    text = values.astype("str")
    return text.mask(text == MISSING)


def _numbers(values: pd.Series) -> Floats:
    """The frame writes numbers plainly. One is read from the start, so a date gives its year."""
    if not pd.api.types.is_float_dtype(values):
        values = values.astype("str").str.extract(f"^({PLAIN})", expand=False)
    return np.asarray(values.astype(float), dtype=np.float64)
