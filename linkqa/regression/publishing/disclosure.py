"""Terms that would single out a few people, as one cell of an interaction can, are not shown."""

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.regression.equations.families import GAUSSIAN
from linkqa.regression.equations.solving import group_sums
from linkqa.regression.formulas.categories import cell_sizes
from linkqa.regression.model import Model

_NEGLIGIBLE = 1e-9


def shown_terms(model: Model, minimum_cell: int, *, among: Mask | None = None) -> list[str]:
    """The terms that set no group of fewer than `minimum_cell` apart from the other links."""
    coding, x, records = model.design.coding, model.design.x, model.records
    if model.family.tabulates:
        return _shown_cells(model, minimum_cell, np.ones(len(x), bool) if among is None else among)
    if among is not None and not among.all():
        x, records = x[among], None if records is None else records[among]
    to_columns = np.linalg.inv(coding.basis)
    typical = np.linalg.norm(to_columns, axis=0)
    withheld, indicators = np.zeros(len(typical), dtype=bool), {}
    for place, tolerance in enumerate(_NEGLIGIBLE * typical):
        column = x @ to_columns[:, place]
        if (zero := np.abs(column) < tolerance).any():
            withheld[place] = _size(~zero, records) < minimum_cell
        lowest, highest = column < column.min() + tolerance, column > column.max() - tolerance
        if (lowest != highest).all():
            indicators[place] = highest

    # A reference cell has no column of its own, but the other coefficients give its mean away.
    for factors in {*coding.factors, frozenset().union(*coding.factors)}:
        if crossed := [place for place in indicators if coding.factors[place] <= factors]:
            table = pd.DataFrame({place: indicators[place] for place in crossed})
            cell = np.asarray(table.groupby(crossed).ngroup(), dtype=np.intp)
            shifts = _exact_shifts(x, cell, cell_sizes(cell, records) < minimum_cell)
            withheld |= (np.abs(shifts @ coding.basis.T) * typical > 100 * _NEGLIGIBLE).any(axis=0)
    return [name for name, hidden in zip(coding.names, withheld, strict=True) if not hidden]


def publishable_terms(model: Model, minimum_cell: int) -> list[str]:
    """The terms that single out no small group, before the errors found are mended or after."""
    if not model.by_signed_rows or model.analysis is None:
        return shown_terms(model, minimum_cell)
    rows = model.analysis.rows
    groups = [rows.as_linked > 0, (rows.known > 0) & (rows.owner is None or rows.as_linked > 0)]
    if model.family is GAUSSIAN and rows.every_record:
        # Where a record alone has the response 0, a group's mean gives away its few links' values.
        groups.append(groups[0] & (model.design.y != 0))
    shown = [shown_terms(model, minimum_cell, among=group) for group in groups]
    return [term for term in shown[0] if all(term in others for others in shown[1:])]


def _shown_cells(model: Model, minimum_cell: int, among: Mask) -> list[str]:
    """A cell needs enough records, and its figure must not come from only a few of them."""
    names, cell = model.design.coding.names, np.asarray(model.design.cell)
    size, behind = (
        cell_sizes(cell[rows], None if model.records is None else model.records[rows], len(names))
        for rows in (among, among & (model.design.y != 0))
    )
    safe = (size >= minimum_cell) & ((behind == 0) | (behind >= minimum_cell))
    return [name for name, shown in zip(names, safe, strict=True) if shown]


def _exact_shifts(x: Floats, cell: Codes, small: Mask) -> Floats:
    """For each small cell whose mean is fitted exactly, how b moves as that mean rises by one."""
    rows = small[cell]
    sums = group_sums(x[rows], 1.0, cell[rows], len(small))[small]
    shifts = sums @ np.linalg.pinv(x.T @ x, _NEGLIGIBLE, hermitian=True)
    fitted_rise = (shifts * sums).sum(axis=1) / np.bincount(cell)[small]
    exact: Floats = shifts[np.isclose(fitted_rise, 1)]
    return exact


def _size(group: Mask, records: Codes | None) -> int:
    rows = int(group.sum())
    if records is None or not rows:
        return rows
    return int(cell_sizes(np.zeros(rows, dtype=np.intp), records[group])[0])
