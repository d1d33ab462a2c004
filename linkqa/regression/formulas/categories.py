"""Categories in a formula. A term's name holds a label, so rare ones can be pooled first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Mask
from linkqa.core.disclosure import records_behind
from linkqa.core.errors import InputError
from linkqa.regression.formulas.expressions import Categories

POOLED = "(rare categories)"


@dataclass(frozen=True)
class Levels:
    """A factor's labels, the reference first, and the place among them of each value."""

    labels: tuple[str, ...]
    places: Mapping[Any, int]

    def code(self, values: "pd.Series[Any]", factor: str) -> "pd.Categorical[str]":
        codes, distinct = pd.factorize(values)
        if any(value not in self.places for value in distinct):
            raise InputError(f"{factor} has a category that the fitted rows did not have.")
        places = np.array([self.places[value] for value in distinct])
        return pd.Categorical.from_codes(places[codes], pd.Index(self.labels))


def learn_levels(
    factors: Mapping[str, Categories],
    rows: Mask,
    minimum_cell: int,
    records: Codes | None,
    counted: Mask,
) -> tuple[dict[str, Levels], Mask]:
    """Each factor's levels, and the rows left once pools that are still too small are dropped.

    Only the `counted` rows make a category common.
    """
    rows = rows.copy()
    while True:
        levels, before = {}, rows.sum()
        for text, factor in factors.items():
            codes, distinct = pd.factorize(factor.values[rows], sort=True)
            owners, own = None if records is None else records[rows & counted], codes[counted[rows]]
            rare = cell_sizes(own, owners, len(distinct)) < minimum_cell
            if rare.all():
                raise InputError(
                    f"No category of {text} has {minimum_cell} records, the smallest group that "
                    "may be shown. Group its values, or leave it out."
                )
            if rare.any() and cell_sizes(rare[own].astype(np.intp), owners, 2)[1] < minimum_cell:
                rows[rows] = ~rare[codes]
            levels[text] = _levels(text, list(distinct), rare, factor.reference)
        # Dropping rows for one factor can make a category of another rare.
        if rows.sum() == before:
            break
    return levels, rows


def cell_sizes(codes: Codes, records: Codes | None, cells: int = 0) -> Codes:
    """The records in each cell. `records` is None where no record is in two links."""
    sizes = np.bincount(codes) if records is None else records_behind(codes, *records.T)
    return np.pad(sizes, (0, max(cells - len(sizes), 0)))


def _levels(text: str, distinct: list[Any], rare: Mask, reference: str | float | None) -> Levels:
    common = [value for value, is_rare in zip(distinct, rare, strict=True) if not is_rare]
    if all(isinstance(value, str) and value.isdecimal() for value in common):
        common.sort(key=int)
    if reference is not None:
        if _label(reference) not in map(_label, common):
            raise InputError(f"The reference in {text} is not a category that has enough rows.")
        common.sort(key=lambda value: _label(value) != _label(reference))
    places = dict.fromkeys(distinct, len(common)) | {value: i for i, value in enumerate(common)}
    return Levels((*map(_label, common), *[POOLED] * bool(rare.any())), places)


def _label(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
