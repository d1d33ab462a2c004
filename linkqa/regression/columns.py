"""Columns that arrive as text, read as numbers or as labels.

One stray word must not turn a column of ages into eighty categories. So a column is labels only if
the formula says so, or if nothing in it looks like a number.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from linkqa.arrays import Codes, Floats
from linkqa.errors import InputError
from linkqa.tables.numbers import MISSING, decimal_mark, parse_number

_PLAIN_NUMBER = r"[+-]?[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?"
_NUMBER_LIKE = re.compile(r"\W{0,3}\d")
_TRUTH = {"true": 1.0, "false": 0.0}
# "none" is an answer to many questions, such as which qualification one holds.
_NO_LABEL = MISSING - {"none"}


def read_column(
    cells: "pd.Series[Any]", name: str, *, as_labels: bool, locate: Callable[[int], str]
) -> "pd.Series[Any]":
    """Numbers or labels, missing where blank. `locate` says where in the input a position is."""
    codes, found = pd.factorize(cells.astype("str").str.strip())
    distinct = pd.Series(found, dtype="str")
    numbers = None if as_labels else _numbers(distinct, codes, name, locate)
    if numbers is not None:
        return pd.Series(np.append(numbers, np.nan)[codes], index=cells.index)
    labels = distinct.mask(distinct.str.lower().isin(_NO_LABEL))
    return pd.Series(labels.array.take(codes, allow_fill=True), index=cells.index)


def _numbers(
    distinct: "pd.Series[str]", codes: Codes, name: str, locate: Callable[[int], str]
) -> Floats | None:
    lower = distinct.str.lower()
    given = distinct.mask(lower.isin(MISSING))
    if given.dropna().str.fullmatch(_PLAIN_NUMBER).all():
        return np.asarray(given.astype(float), dtype=np.float64)
    if lower[given.notna()].isin(_TRUTH).all():
        return np.asarray(lower.map(_TRUTH), dtype=np.float64)

    texts = distinct.tolist()
    mark, numbers, faults = decimal_mark(texts), np.full(len(texts), np.nan), {}
    for place, text in enumerate(texts):
        try:
            numbers[place] = parse_number(text, mark=mark)
        except ValueError as fault:
            faults[place] = str(fault)
    if not faults:
        return numbers
    number_like = sum(bool(_NUMBER_LIKE.match(texts[place])) for place in faults)
    if np.isnan(numbers).all() and 2 * number_like <= len(faults):
        return None
    rows = np.flatnonzero(np.isin(codes, list(faults)))
    raise InputError(
        f"{name} cannot be read as numbers in {len(rows):,} of {len(codes):,} rows. The first, "
        f"{locate(int(rows[0]))}, {faults[codes[rows[0]]]}. Mend or empty those cells, "
        f"or write C({name}) if the column holds categories."
    )
