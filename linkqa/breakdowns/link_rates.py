"""How linked records differ from unlinked ones, which shows whom an analysis will leave out."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from linkqa.breakdowns.grouping import as_numbers, choose_grouping, group_labels, in_order
from linkqa.breakdowns.pooling import categories_to_pool
from linkqa.estimation.estimate import ratio
from linkqa.results.link_rates import (
    CategoryLinkRate,
    FileByCategory,
    Grouping,
    Means,
    Pooled,
    VariableLinkRates,
)
from linkqa.study.reporting import POOLED

MOST_CATEGORIES = 200
MOST_NAMED = 3
"""The members of a pool that are named. With many, a small total could give each one's count."""
_STATUS = ["linked", "unlinked"]


def compare_linked(
    variable: str,
    side: str | None,
    counts: dict[str, pd.DataFrame],
    *,
    minimum_cell: int,
    confirm: "Callable[[pd.Series[str]], set[str]]" = set,
) -> VariableLinkRates:
    """Choose one variable's groups, and give each file's link rates by them.

    Counts of linked records and of links are much the same from table to table, so one pool serves
    them all. Only a file's own table shows its unlinked records, so it alone pools further.

    Args:
        variable: The variable's name.
        side: The file whose record gives a pair its category. None for a column of the pair itself.
        counts: A table for each file, or one called "pairs", with the `linked` and `unlinked`
            records and the `links` for each value.
        minimum_cell: The fewest records behind a category that is named or counted.
        confirm: For counts that may overstate the people. It is given the label of each value, and
            returns those that may be named.

    Returns:
        The groups and their link rates, with every small count pooled.
    """
    records = pd.concat(table[_STATUS].sum(axis=1) for table in counts.values())
    grouping = choose_grouping(records.groupby(level=0).sum(), minimum_cell)
    grouped = {
        file: table.groupby(group_labels(grouping, table.index.to_series())).sum()
        for file, table in counts.items()
    }
    sizes = _side_by_side({f: table[_STATUS].sum(axis=1) for f, table in grouped.items()})
    labels = group_labels(grouping, records.index.unique().to_series())
    confirmed = confirm(labels[labels.isin(sizes.index[sizes.max(axis=1) >= minimum_cell])])
    nameable = in_order(grouping, pd.Index(list(confirmed), dtype=str))
    pool = _common_pool(grouped, sizes, nameable, minimum_cell)
    files = []
    for file in (file for file in counts if file != "pairs"):
        table = _merged(grouped[file][_STATUS], pool)
        further = categories_to_pool(table, minimum_cell)
        files.append(
            FileByCategory(
                file=file,
                pooled=_members({*pool, *further} & set(grouped[file].index), nameable),
                categories=_rows(_merged(table, further), grouping),
                means=_means(counts[file], grouping, minimum_cell),
            )
        )
    return VariableLinkRates(
        variable=variable,
        side=side,
        grouping=grouping,
        shown=in_order(grouping, sizes.index.difference(pool)),
        pooled=_members(set(pool), nameable),
        files=files,
    )


def standardised_difference(
    linked: float, unlinked: float, variances: tuple[float, float]
) -> float:
    """A difference of two means over the root of their mean variance; NaN where neither varies.

    >>> round(standardised_difference(0.2, 0.4, (0.2 * 0.8, 0.4 * 0.6)), 3)
    -0.447
    """
    return ratio(linked - unlinked, math.sqrt(sum(variances) / 2))


def _side_by_side(columns: "dict[str, pd.Series[int]]") -> pd.DataFrame:
    return pd.DataFrame(columns).fillna(0).astype(np.int64).sort_index()


def _common_pool(
    grouped: dict[str, pd.DataFrame], sizes: pd.DataFrame, nameable: list[str], minimum_cell: int
) -> list[str]:
    shared = _side_by_side(
        {
            f"{file} {name}": table[name]
            for file, table in grouped.items()
            for name in ("linked", "links")
        }
    )
    cells = shared.join(sizes)
    largest = sizes.sum(axis=1).nlargest(MOST_CATEGORIES).index
    unlisted = list(cells.index.difference(largest.intersection(nameable)))
    return [*unlisted, *categories_to_pool(_merged(cells, unlisted), minimum_cell)]


def _merged(table: pd.DataFrame, pool: list[str]) -> pd.DataFrame:
    return table.groupby(table.index.where(~table.index.isin(pool), POOLED)).sum()


def _members(pool: set[str], nameable: list[str]) -> Pooled:
    named = [label for label in nameable if label in pool and label != POOLED]
    named = named if len(named) <= MOST_NAMED else []
    return Pooled(named=named, others=bool(pool - {POOLED, *named}))


def _rows(table: pd.DataFrame, grouping: Grouping) -> list[CategoryLinkRate]:
    if list(table.index) == [POOLED]:
        return []
    totals = table.sum()
    rows = []
    for label in in_order(grouping, table.index):
        linked, unlinked = (int(table[status][label]) for status in _STATUS)
        first, second = ratio(linked, totals["linked"]), ratio(unlinked, totals["unlinked"])
        variances = (first * (1 - first), second * (1 - second))
        rows.append(
            CategoryLinkRate(
                category=label,
                records=linked + unlinked,
                linked=linked,
                unlinked=unlinked,
                link_rate=linked / (linked + unlinked),
                standardised_difference=standardised_difference(first, second, variances),
            )
        )
    return rows


def _means(counts: pd.DataFrame, grouping: Grouping, minimum_cell: int) -> Means | None:
    """A measurement's mean among linked and unlinked records, too coarse to give one value away."""
    if not grouping.edges:
        return None
    numbers = as_numbers(grouping, counts.index.to_series()).dropna()
    means, variances = [], []
    for status in _STATUS:
        weights = counts.loc[numbers.index, status]
        if weights.sum() < max(minimum_cell, 2):
            return None
        means.append(float(np.average(numbers, weights=weights)))
        variances.append(float(np.cov(numbers, fweights=weights)))
    difference = standardised_difference(means[0], means[1], (variances[0], variances[1]))
    places = 2 - math.floor(math.log10(math.sqrt(max(variances)) or 1))
    return Means(
        linked=round(means[0], places),
        unlinked=round(means[1], places),
        standardised_difference=round(difference, 3),
    )
