"""The ways in which the two records of an error compare, field by field.

With eight fields nearly every error has a pattern of its own, which explains nothing and may point
to one person. So a pattern keeps only the fields that best tell the errors from true links.
"""

from collections.abc import Callable

import pandas as pd

from linkqa.core.disclosure import common_values
from linkqa.estimation.totals import Total
from linkqa.results.causes import AGREEMENTS, FieldAgreement, PairKind, Pattern

MOST_PATTERNS = 6
MOST_FIELDS = 5
LEAST_COVERED = 2 / 3
"""Fields are dropped until the patterns that may be shown hold this share of the errors."""


def field_shares(agreement: pd.DataFrame, weights: "pd.Series[float]") -> pd.DataFrame:
    """For each field, the weighted share of some pairs that compare in each way."""
    rows = agreement.loc[weights.index]
    sums = pd.DataFrame({way: weights @ (rows == way).astype(float) for way in AGREEMENTS})
    return sums / (weights.sum() or 1)


def by_field(kind: PairKind, shares: pd.DataFrame) -> list[FieldAgreement]:
    """What `field_shares` gives, as results hold it. Further places could single out a pair."""
    return [
        FieldAgreement.model_validate({"pairs": kind, "field": field, "shares": dict(row)})
        for field, row in shares.round(2).iterrows()
    ]


def error_patterns(
    agreement: pd.DataFrame,
    pairs: pd.DataFrame,
    errors: "pd.Series[float]",
    true_links: "pd.Series[float]",
    *,
    total: "Callable[[pd.Index[int]], Total]",
    minimum_cell: int,
) -> list[Pattern]:
    """Find the few patterns behind most errors of one kind.

    Args:
        agreement: How each field compares, for each reviewed pair.
        pairs: The same pairs' `id_l` and `id_r`.
        errors, true_links: The sampling weights of those that are the errors, and true links.
        total: Estimates the errors that some of the sampled ones stand for.
        minimum_cell: The fewest records among the reviewed pairs that must share a pattern.

    Returns:
        The largest patterns first, and then one for all other errors. It is empty if none may be
        shown.
    """
    distance = (field_shares(agreement, errors) - field_shares(agreement, true_links)).abs()
    telling = distance.sum(axis=1).sort_values(ascending=False, kind="stable").index
    for kept in range(min(MOST_FIELDS, len(telling)), 0, -1):
        fields = agreement.columns.intersection(telling[:kept], sort=False).tolist()
        labels = agreement.groupby(fields).ngroup().astype("str")
        common = common_values(pairs.assign(pattern=labels), "pattern", minimum_cell)
        several = common_values(pairs.assign(pattern=labels).loc[errors.index], "pattern", 2)
        shares = errors.groupby(labels).sum() / errors.sum()
        shown = shares[shares.index.isin({*common} & {*several})].nlargest(MOST_PATTERNS)
        if shown.sum() >= LEAST_COVERED or kept == 1:
            break
    if telling.empty or shown.empty:
        return []

    def pattern(rows: "pd.Index[int]", fields: list[str]) -> Pattern:
        ways = {field: agreement[field][rows[0]] for field in fields}
        share = errors[rows].sum() / errors.sum()
        return Pattern(fields=ways, errors=total(rows).as_interval(), share=share)

    own = labels[errors.index]
    rest = own.index[~own.isin(shown.index)]
    patterns = [pattern(own.index[own == label], fields) for label in shown.index]
    return [*patterns, pattern(rest, [])] if len(rest) else patterns
