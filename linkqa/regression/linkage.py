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
PLACE = "(place)"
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
        recall: The share of true matches that were linked. Left out, fits correct false links only.
        matches: The number of true matches that were checked for each recall. It is needed unless
            `variance` is zero.
        linked: If the rows are records rather than links, the column that is 1 for a record with a
            partner and 0 for one without. The partner's columns are then empty.
        links_only: Says that every row is a link, where the response leaves that in doubt.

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
    recall: PerLink | None = None
    matches: PerLink | None = None
    linked: str | None = None
    links_only: bool = False

    def __post_init__(self) -> None:
        if self.precision is None and self.verdict is None:
            raise InputError("Give the links' precision, or a column of verdicts from an audit.")
        if self.precision is not None and (self.audited is None) == (self.variance is None):
            raise InputError(
                "Give one of audited (how many links were checked for each rate) and variance "
                "(0 if the rates are known exactly)."
            )
        if self.recall is not None and self.matches is None and self.variance != 0:
            raise InputError(
                "Give matches, the number of true matches that were checked for each recall, so "
                "that the standard errors allow for that audit."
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
            raise InputError(f"{name} must be {kind}, and is not for {_first_row(faulty, data)}.")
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


def read_recall(linkage: Linkage, data: pd.DataFrame) -> tuple[Floats, Codes, Floats]:
    """Each link's recall, the audit that gave it, and each audit's variance."""
    if linkage.recall is None:
        return np.ones(len(data)), np.zeros(len(data), dtype=np.intp), np.zeros(1)
    groups = group_codes(data, linkage.stratum or linkage.block)
    recall = _per_link(linkage.recall, "recall", data, *groups)
    if (faulty := ~((recall > 0) & (recall <= 1))).any():
        raise InputError(
            f"recall must be above 0 and at most 1, and is not for {_first_row(faulty, data)}."
        )
    if linkage.matches is None:
        return recall, np.zeros(len(data), dtype=np.intp), np.zeros(1)
    matches = _per_link(linkage.matches, "matches", data, *groups)
    if (faulty := ~(matches >= 1)).any():
        raise InputError(f"matches must be 1 or more, and is not for {_first_row(faulty, data)}.")
    audit = _strata_of_rates(recall, matches * recall)
    if not isinstance(linkage.recall, int | float) and len(groups[1]) > 1:
        audit = pd.factorize(groups[0] * (audit.max() + 1) + audit)[0]
    sizes = np.bincount(audit)
    variance = rate_variance(
        np.bincount(audit, recall) / sizes, np.bincount(audit, matches) / sizes
    )
    return recall, audit, variance


def linked_rows(linkage: Linkage, data: pd.DataFrame) -> Mask:
    """The rows that are links: all of them, unless records with no partner have rows too."""
    if linkage.linked is None:
        return np.ones(len(data), dtype=bool)
    linked = _numbers(data, linkage.linked)
    if (faulty := ~np.isin(linked, (0, 1))).any():
        raise InputError(
            f"{linkage.linked} must be 1 or 0, and is not in {_first_row(faulty, data)}."
        )
    if linked.min() == linked.max():
        raise InputError(f"{linkage.linked} has the same value in every row.")
    return np.asarray(linked == 1)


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
        raise InputError(f"{name} is missing in {_first_row(missing, data)}. Every link needs one.")
    return codes, pd.Index(labels)


def record_codes(linkage: Linkage, data: pd.DataFrame, counted: Mask) -> Codes | None:
    """Each row's two records as numbers, or None if no record is in two of the `counted` rows."""
    if linkage.records is None:
        return None
    ids = pd.concat([data[find_column(name, data.columns)] for name in linkage.records])
    codes, distinct = pd.factorize(ids)
    absent = codes < 0
    if not linkage.shared_ids:
        codes[len(data) :] += len(distinct)
    # Records with no partner do not share one.
    codes[absent] = codes.max() + 1 + np.arange(absent.sum())
    records = codes.reshape(2, -1).T
    return records if np.bincount(records[counted].ravel()).max(initial=0) > 1 else None


def _verdicts(linkage: Linkage, data: pd.DataFrame) -> Floats:
    if linkage.verdict is None:
        return np.full(len(data), np.nan)
    verdict = _numbers(data, linkage.verdict)
    if (faulty := ~np.isin(verdict, (0, 1)) & ~np.isnan(verdict)).any():
        raise InputError(
            f"{linkage.verdict} must be 1 (right), 0 (false) or missing (not reviewed), "
            f"and is not in {_first_row(faulty, data)}."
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


def _first_row(rows: Mask, data: pd.DataFrame) -> str:
    """Where `data` is only the links of a table, it says where each of them was."""
    place = int(rows.argmax())
    return f"data row {(int(data[PLACE].iloc[place]) if PLACE in data else place) + 1:,}"
