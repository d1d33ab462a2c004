"""From a column's values to the groups that a report shows: bands, categories and one pool."""

import math

import numpy as np
import pandas as pd

from linkqa.core.pairs import MISSING
from linkqa.results.link_rates import Grouping
from linkqa.study.reporting import POOLED
from linkqa.tables.bands import band_label
from linkqa.tables.dates import ISO_DATE, YEAR_FIRST, YEAR_LAST
from linkqa.tables.missing import MISSING_WORDS
from linkqa.tables.numbers import Mark, decimal_mark, parse_numbers

MOST_UNBANDED = 20
"""A column with more distinct numbers than this is a measurement, and with fewer a code."""
BANDS = 5
LEAST_PARSED = 0.9
"""The share of a column's values that must be numbers or dates for it to be read as such."""
AS_TEXT = Grouping(kind="text", edges=(), mark=".")


def group_labels(grouping: Grouping, values: "pd.Series[str]") -> "pd.Series[str]":
    """Each value's band or category. Text in a numeric column keeps a category of its own."""
    if grouping.kind == "text":
        return values
    values = values.mask(values.str.lower().isin(MISSING_WORDS), MISSING)
    numbers = as_numbers(grouping, values)
    if grouping.kind == "month":
        return values.mask(numbers.notna(), values.str[:7])
    if not grouping.edges:
        # One file may hold 34 where the other holds 34.0.
        return values.mask(numbers.notna(), numbers.map("{:.15g}".format))
    bands = np.array(band_labels(grouping))[np.searchsorted(grouping.edges, numbers, side="right")]
    return values.mask(numbers.notna(), pd.Series(bands, index=values.index, dtype=str))


def as_numbers(grouping: Grouping, values: "pd.Series[str]") -> "pd.Series[float]":
    """Each value as a number (a date's year), or NaN."""
    return _years(values) if grouping.kind in ("year", "month") else _numbers(values, grouping.mark)


def band_labels(grouping: Grouping) -> list[str]:
    """The bands' labels, lowest first."""
    if not grouping.edges:
        return []
    edges = [f"{edge:.12g}" if abs(edge) < 1e4 else f"{edge:,.12g}" for edge in grouping.edges]
    return [band_label(edges, band, band) for band in range(len(edges) + 1)]


def in_order(grouping: Grouping, labels: "pd.Index[str]") -> list[str]:
    """Bands and numbers ascending, then text, then missing values and the pool."""
    ranks = {label: float(rank) for rank, label in enumerate(band_labels(grouping))}
    numbers = _numbers(labels.to_series(), ".").dropna()
    ranks.update(zip(numbers.index, numbers, strict=True))
    alphabetical = sorted(labels, key=lambda label: (label.casefold(), label))
    return sorted(alphabetical, key=lambda x: (x == POOLED, x == MISSING, ranks.get(x, math.inf)))


def choose_grouping(records: "pd.Series[int]", minimum_cell: int) -> Grouping:
    """The grouping that suits a column. `records` counts the records that hold each value."""
    records = records[(records.index != MISSING) & ~records.index.str.lower().isin(MISSING_WORDS)]
    values = records.index.to_series()

    def mostly(flags: "pd.Series[bool]") -> bool:
        return bool(records[flags].sum() > LEAST_PARSED * records.sum())

    years = _years(values)
    if mostly(years.notna()):
        if years.nunique() <= 2 and mostly(values.str.fullmatch(ISO_DATE)):
            return Grouping(kind="month", edges=(), mark=".")
        return Grouping(kind="year", edges=_edges(years, records, minimum_cell), mark=".")
    mark: Mark = "," if decimal_mark(values.iloc[:1000]) == "," else "."
    numbers = _numbers(values, mark)
    # A leading zero marks a code, such as an area's, whose order means nothing.
    if not mostly(numbers.notna()) or values.str.match(r"0\d").any():
        return AS_TEXT
    edges = _edges(numbers, records, minimum_cell)
    return Grouping(kind="number" if edges else "code", edges=edges, mark=mark)


def _edges(
    numbers: "pd.Series[float]", records: "pd.Series[int]", minimum_cell: int
) -> tuple[float, ...]:
    """Round values near the quantiles, or none where there are few enough values to list."""
    known = numbers.notna()
    bands = min(BANDS, records[known].sum() // minimum_cell)
    if numbers.nunique() <= MOST_UNBANDED or bands < 2:
        return ()
    quantiles = np.quantile(
        numbers[known],
        np.linspace(0, 1, 2 * bands + 1)[1:-1],
        weights=records[known],
        method="inverted_cdf",
    )
    # Each edge is the roundest value between the middles of the bands on either side of it.
    edges = {_roundest(*quantiles[index - 1 : index + 2]) for index in range(1, 2 * bands - 1, 2)}
    lowest = numbers.min()
    useful = tuple(sorted(edge for edge in edges if edge > lowest))
    # Where nearly every record holds the lowest value, as with zero incomes, band the others.
    return useful or _edges(numbers.where(numbers > lowest), records, minimum_cell)


def _roundest(below: float, edge: float, above: float) -> float:
    room = (above - below) / 2 or abs(edge) / 10 or 1
    power = 10.0 ** math.floor(math.log10(room))
    step = 5 * power if 5 * power <= room else power
    return float(f"{round(edge / step) * step:.12g}")


def _numbers(values: "pd.Series[str]", mark: Mark) -> "pd.Series[float]":
    numbers = parse_numbers(values, mark)
    return numbers.where(np.isfinite(numbers))


def _years(values: "pd.Series[str]") -> "pd.Series[float]":
    first = values.str[:4].where(values.str.fullmatch(YEAR_FIRST))
    years = first.fillna(values.str.extract(f"^{YEAR_LAST}$", expand=False))
    return pd.to_numeric(years, errors="coerce").astype(float)
