"""What an analyst knows of how the rows were linked.

A stratum says how often a link is false. A block says where a false link's response came from.
They are separate inputs, because treating review strata as blocks over-corrects.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.formulas.formula import find_column
from linkqa.regression.rates import Rates, rate_variance

PerLink = float | str | Mapping[Any, float]
"""One number, the name of a column, or a number for each stratum."""
_MOST_AUDITED = 1e15


@dataclass(frozen=True, kw_only=True)
class Linkage:
    """The chance that each link is right, and the audit behind it.

    Args:
        precision: The chance that an unreviewed link is right. Left out, it is the share of right
            links among the verdicts in its stratum, which must then be a random sample.
        audited: The number of links in the random audit that gave that share.
        variance: The share's variance, in place of `audited`. Zero says that it is known exactly.
        stratum: The column of groups that share one audit. By default these are the blocks, unless
            `precision` is one number. With no blocks, they are the links that share a rate.
        block: The column of groups within which false links stay. By default there is one.
        verdict: A column that is 1 for a link confirmed right, 0 for one confirmed false, and
            missing for the rest.
        records: The two columns of record ids, if a record can be in several links.
        shared_ids: Whether an id means the same record in both columns, as it does in a dedupe.

    Examples:
        Another team checked 200 links and found 180 right:

        >>> Linkage(precision=0.9, audited=200).audited
        200
    """

    precision: PerLink | None = None
    audited: PerLink | None = None
    variance: PerLink | None = None
    stratum: str | None = None
    block: str | None = None
    verdict: str | None = None
    records: tuple[str, str] | None = None
    shared_ids: bool = False

    def __post_init__(self) -> None:
        if self.precision is None and self.verdict is None:
            raise InputError("Give the links' precision, or a column of verdicts from an audit.")
        if self.precision is not None and (self.audited is None) == (self.variance is None):
            raise InputError(
                "Give one of audited (how many links were checked for each rate) and variance "
                "(0 if the rates are known exactly)."
            )


def read_rates(linkage: Linkage, data: pd.DataFrame) -> Rates:
    """The rates of every row, including any that a formula will drop: they were audited too."""
    one_rate = isinstance(linkage.precision, int | float)
    stratum, labels = group_codes(data, linkage.stratum or (None if one_rate else linkage.block))
    verdict = _verdicts(linkage, data)
    reviewed = ~np.isnan(verdict)

    def per_link(value: PerLink, name: str, most: float) -> Floats:
        values = _per_link(value, name, data, stratum, labels)
        if (faulty := ~((values >= 0) & (values <= most)) & ~reviewed).any():
            kind = "a share from 0 to 1" if most == 1 else "a number of links"
            raise InputError(f"{name} must be {kind}, and is not for {_first_row(faulty)}.")
        return values

    audited = np.bincount(stratum, reviewed, len(labels)).astype(float)
    if linkage.precision is None:
        if not audited.all():
            raise InputError(
                f"{(audited == 0).sum():,} of {len(labels):,} strata have no verdict, so their "
                "precision is unknown. Audit them, or merge them with others."
            )
        right = (np.bincount(stratum, verdict == 1) / audited)[stratum]
    else:
        right = per_link(linkage.precision, "precision", 1)
        if linkage.stratum is None and linkage.block is None and not reviewed.any():
            stratum = _strata_of_rates(
                right, per_link(linkage.audited or 0, "audited", _MOST_AUDITED)
            )

    def by_stratum(values: Floats) -> Floats:
        totals = np.bincount(stratum, np.where(reviewed, 0, values))
        return totals / np.maximum(np.bincount(stratum, ~reviewed), 1)

    if linkage.variance is not None:
        variance = by_stratum(per_link(linkage.variance, "variance", 1))
        audited = np.full(len(variance), np.inf)
    else:
        if linkage.audited is not None:
            audited = by_stratum(per_link(linkage.audited, "audited", _MOST_AUDITED))
        variance = rate_variance(by_stratum(right), audited)
    return Rates(np.where(reviewed, verdict, right), reviewed, stratum, variance, audited)


def _strata_of_rates(right: Floats, audited: Floats) -> Codes:
    """Each distinct rate had its own audit, unless one has too few links for that to be so."""
    _, stratum, sizes = np.unique(right, return_inverse=True, return_counts=True)
    return stratum if (sizes[stratum] >= audited).all() else np.zeros_like(stratum)


def group_codes(data: pd.DataFrame, name: str | None) -> tuple[Codes, "pd.Index[Any]"]:
    """Each row's group as a number from 0, and the groups' labels."""
    if name is None:
        return np.zeros(len(data), dtype=np.intp), pd.Index([0])
    codes, labels = pd.factorize(data[find_column(name, data.columns)], sort=True)
    if (missing := codes < 0).any():
        raise InputError(f"{name} is missing in {_first_row(missing)}. Every link needs one.")
    return codes, pd.Index(labels)


def record_codes(linkage: Linkage, data: pd.DataFrame) -> Codes | None:
    """Each link's two records as numbers, or None if no record is in two links."""
    if linkage.records is None:
        return None
    ids = pd.concat([data[find_column(name, data.columns)] for name in linkage.records])
    codes, distinct = pd.factorize(ids, use_na_sentinel=False)
    if not linkage.shared_ids:
        codes[len(data) :] += len(distinct)
    return codes.reshape(2, -1).T if np.bincount(codes).max() > 1 else None


def _verdicts(linkage: Linkage, data: pd.DataFrame) -> Floats:
    if linkage.verdict is None:
        return np.full(len(data), np.nan)
    verdict = _numbers(data, linkage.verdict)
    if (faulty := ~np.isin(verdict, (0, 1)) & ~np.isnan(verdict)).any():
        raise InputError(
            f"{linkage.verdict} must be 1 (right), 0 (false) or missing (not reviewed), "
            f"and is not in {_first_row(faulty)}."
        )
    return verdict


def _per_link(
    value: PerLink, name: str, data: pd.DataFrame, stratum: Codes, labels: "pd.Index[Any]"
) -> Floats:
    if isinstance(value, str):
        return _numbers(data, value)
    if isinstance(value, int | float | np.number):
        return np.full(len(data), float(value))
    given = dict(value)
    if lacking := sum(label not in given for label in labels):
        raise InputError(
            f"{name} is not given for {lacking:,} of {len(labels):,} strata or blocks."
        )
    return np.array([given[label] for label in labels], dtype=float)[stratum]


def _numbers(data: pd.DataFrame, name: str) -> Floats:
    column = data[find_column(name, data.columns)]
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers.") from None


def _first_row(rows: Mask) -> str:
    return f"data row {rows.argmax() + 1:,}"
