"""Columns that arrive as text, read as numbers, dates or labels.

One stray word must not turn a column of ages into eighty categories. So a column is labels only if
the formula says so, or if nothing in it looks like a number.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Floats
from linkqa.core.errors import InputError
from linkqa.tables.dates import YEAR_FIRST, YEAR_LAST, read_dates
from linkqa.tables.missing import MISSING_WORDS, SPACES, missing_categories
from linkqa.tables.numbers import (
    AMBIGUOUS,
    MINUS,
    ColumnMark,
    decimal_mark,
    parse_numbers,
    why_unreadable,
)

_NUMBER_LIKE = re.compile(r"\W{0,3}\d")
_TRUTH = {"true": 1.0, "false": 0.0}
_Settle = Callable[[Iterable[str]], ColumnMark]


def read_column(
    cells: "pd.Series[Any]",
    name: str,
    *,
    as_labels: bool,
    locate: Callable[[int], str],
    settle: _Settle = decimal_mark,
) -> "pd.Series[Any]":
    """Numbers, dates or labels, missing where blank.

    `locate` says where in the input a position is, and `settle` finds the cells' decimal mark.
    """
    codes, found = pd.factorize(cells.astype("str").str.strip(SPACES))
    distinct = pd.Series(found, dtype="str")
    dates = None if as_labels else _dates(distinct, codes, name, locate)
    if dates is not None:
        return pd.Series(dates.array.take(codes, allow_fill=True), index=cells.index)
    numbers = None if as_labels else _numbers(distinct, codes, name, locate, settle)
    if numbers is not None:
        return pd.Series(np.append(numbers, np.nan)[codes], index=cells.index)
    labels = distinct.mask(distinct.str.lower().isin(missing_categories(distinct)))
    return pd.Series(labels.array.take(codes, allow_fill=True), index=cells.index)


def _dates(
    distinct: "pd.Series[str]", codes: Codes, name: str, locate: Callable[[int], str]
) -> "pd.Series[pd.Timestamp] | None":
    """The dates, if most of the values look like dates."""
    given = ~distinct.str.lower().isin(MISSING_WORDS)
    if 2 * distinct.str.fullmatch(f"{YEAR_FIRST}|{YEAR_LAST}").sum() <= given.sum():
        return None
    dates = read_dates(distinct)
    if (faulty := given & dates.isna()).any():
        rows = np.flatnonzero(np.isin(codes, np.flatnonzero(faulty)))
        raise InputError(
            f"{name} cannot be read as dates in {len(rows):,} of {len(codes):,} rows. The first, "
            f"{locate(int(rows[0]))}, is no date, or could be either of two. Write dates as "
            f"2024-01-31, or write C({name}) if the column holds categories."
        )
    return dates


def _numbers(
    distinct: "pd.Series[str]",
    codes: Codes,
    name: str,
    locate: Callable[[int], str],
    settle: _Settle,
) -> Floats | None:
    lower = distinct.str.lower()
    given = ~lower.isin(MISSING_WORDS)
    if lower[given].isin(_TRUTH).all():
        return np.asarray(lower.map(_TRUTH), dtype=np.float64)

    mark: ColumnMark = "unknown"
    if distinct.str.replace(MINUS, "-").str.fullmatch(AMBIGUOUS).any():
        mark = settle(distinct)
    numbers = parse_numbers(distinct, mark)
    faulty = given & numbers.isna()
    if not faulty.any():
        return np.asarray(numbers, dtype=np.float64)
    if numbers.isna().all() and distinct[faulty].map(_NUMBER_LIKE.match).notna().mean() <= 0.5:
        return None
    rows = np.flatnonzero(np.isin(codes, np.flatnonzero(faulty)))
    raise InputError(
        f"{name} cannot be read as numbers in {len(rows):,} of {len(codes):,} rows. The first, "
        f"{locate(int(rows[0]))}, {why_unreadable(distinct[codes[rows[0]]], mark)}. "
        f"Mend or empty those cells, or write C({name}) if the column holds categories."
    )
