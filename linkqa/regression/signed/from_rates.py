"""Signed rows from rates that someone else measured, where the errors themselves are unknown.

Two assumptions stand in for them. A missed match is like the right links that have the same recall.
A false link joins a record to a random partner in its block, unless verdicts show the false links.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.formulas.formula import Formula, find_column
from linkqa.regression.linkage import (
    PLACE,
    Linkage,
    group_codes,
    linked_rows,
    read_rates,
    read_recall,
)
from linkqa.regression.rates import Rates
from linkqa.regression.signed.rows import SignedRows, Sums, pick


def rows_from_rates(
    formula: Formula, data: pd.DataFrame, linkage: Linkage
) -> tuple[pd.DataFrame, SignedRows]:
    """Weight a linked file's rows so that they estimate the rows on the true links.

    Args:
        formula: The analysis.
        data: One row a link, or one a record if `linkage.linked` names a column.
        linkage: Its precision, and its recall if that is known.

    Returns:
        The table, followed by rows for the records as they would be with a random partner and with
        none, and the weights of all of them. The draw of partners has a fixed seed.
    """
    paired = linked_rows(linkage, data)
    links = np.flatnonzero(paired)
    given = data[paired].assign(**{PLACE: links})
    rates, (recall, group, recall_variance) = (
        read_rates(linkage, given),
        read_recall(linkage, given),
    )
    moved, rng = _partner_columns(formula, data, linkage, paired), np.random.default_rng(0)
    cell = _cells(data, linkage, paired)
    if linkage.linked is None:
        hosts, donors = links, _draw(cell, links, links, rng)
    else:
        hosts, donors = _draw(cell, links, np.flatnonzero(~paired), rng), links
    parts = [data, data.iloc[hosts].assign(**{name: data[name].array[donors] for name in moved})]
    size = len(data) + len(links) * (1 if linkage.linked is None else 2)
    own, random = pick(links, size), pick(len(data) + np.arange(len(links)), size)
    if linkage.linked is not None:
        alone = np.full(len(links), paired.argmin())
        parts.append(data[paired].assign(**{name: data[name].array[alone] for name in moved}))
        own, random = (
            own - pick(size - len(links) + np.arange(len(links)), size),
            random - pick(hosts, size),
        )

    seen_false, presumed_false, variance = _false_shares(linkage, rates)
    right = sparse.diags_array(1 - seen_false) @ own - sparse.diags_array(presumed_false) @ random
    as_linked = (np.arange(size) < len(data)).astype(float)
    weights = as_linked - np.ones(len(links)) @ own + (1 / recall) @ right
    doubts = [
        pick(rates.stratum, len(variance), ~rates.reviewed / recall).T @ random,
        pick(group, len(recall_variance), 1 / recall**2).T @ right,
    ]
    return pd.concat(parts, ignore_index=True), SignedRows(
        as_linked=as_linked,
        known=weights,
        weights=weights,
        doubts=Sums(sparse.vstack(doubts)),
        variances=np.r_[variance, recall_variance],
        every_record=linkage.linked is not None,
        owner=np.r_[np.arange(len(data)), hosts, links][:size],
    )


def _false_shares(linkage: Linkage, rates: Rates) -> tuple[Floats, Floats, Floats]:
    """The false links that each link stands for, as itself and with a random partner.

    The third result is the variance of each stratum's rate. Where verdicts found false links,
    their weights already show it.
    """
    if linkage.precision is not None:
        return rates.false.astype(float), (1 - rates.right) * ~rates.reviewed, rates.variance
    weights = np.bincount(rates.stratum) / rates.audited
    clean = np.bincount(rates.stratum, rates.false) == 0
    return rates.false * weights[rates.stratum], np.zeros(len(rates.right)), rates.variance * clean


def _partner_columns(
    formula: Formula, data: pd.DataFrame, linkage: Linkage, paired: Mask
) -> list[str]:
    """The formula's columns that come with the partner."""
    columns = {name: find_column(name, data.columns) for name in formula.columns()}
    if linkage.linked is None:
        own = {name for factor in formula.factors.values() for name in factor.columns()}
        return [column for name, column in columns.items() if name not in own]
    indicator = find_column(linkage.linked, data.columns)
    of_terms = {name for factor in formula.factors.values() for name in factor.columns()}
    # With no partner it is empty, or in the response it may be one value, such as 0 deaths.
    following = {
        name
        for name, column in columns.items()
        if data.loc[~paired, column].isna().all()
        or column == indicator
        or (name not in of_terms and data.loc[~paired, column].nunique(dropna=False) == 1)
    }
    parts = formula.response.arguments("Surv")[-2:]
    following = {name for name in following if data[columns[name]].nunique(dropna=False) > 1}
    if not following or any(not following & set(part.columns()) for part in parts):
        raise InputError(
            "The formula must show what a record's row would be without its partner. Leave the "
            f"partner's columns empty where {linkage.linked} is 0, and write the response like "
            f"Surv(coalesce(years_to_death, years_followed), {linkage.linked})."
        )
    return list(dict.fromkeys([*(columns[name] for name in sorted(following)), indicator]))


def _cells(data: pd.DataFrame, linkage: Linkage, paired: Mask) -> Codes:
    """The blocks. They are split by the groups that have a precision, if each has rows alone."""
    cell, _ = group_codes(data, linkage.block)
    name = linkage.stratum or (linkage.precision if isinstance(linkage.precision, str) else None)
    if linkage.linked is None or name is None:
        return cell
    code, labels = pd.factorize(data[find_column(name, data.columns)])
    finer = pd.factorize(cell * (len(labels) + 1) + code)[0]
    return finer if np.isin(finer[paired], finer[~paired]).all() else cell


def _draw(cell: Codes, rows: Codes, pool: Codes, rng: np.random.Generator) -> Codes:
    """For each of `rows`, one of the `pool` in its cell, with each used about equally often."""
    sizes = np.bincount(cell[pool], minlength=int(cell.max()) + 1)
    if not sizes[cell[rows]].all():
        raise InputError("A block has links but no unlinked record. Merge it with another.")
    pool = rng.permutation(pool)
    pool = pool[np.argsort(cell[pool], kind="stable")]
    turn = pd.Series(cell[rows]).groupby(cell[rows]).cumcount().to_numpy()
    drawn: Codes = pool[(np.cumsum(sizes) - sizes)[cell[rows]] + turn % sizes[cell[rows]]]
    return drawn
