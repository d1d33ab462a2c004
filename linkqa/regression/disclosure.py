"""Terms that would single out a few people, as one cell of an interaction can, are not shown."""

import numpy as np

from linkqa.json_object import Json
from linkqa.regression.categories import cell_sizes
from linkqa.regression.core import Codes, Mask
from linkqa.regression.model import Model
from linkqa.regression.results import Results


def shown_terms(model: Model, minimum_cell: int, *, among: Mask | None = None) -> list[str]:
    """The terms that set no group of fewer than `minimum_cell` apart from the other links."""
    coding, x, records = model.design.coding, model.links.x, model.links.records
    if among is not None:
        x, records = x[among], None if records is None else records[among]
    shown = []
    for name, back in zip(coding.names, np.linalg.inv(coding.basis).T, strict=True):
        values = x @ back
        zero, one = np.abs(values) < 1e-9 * np.linalg.norm(back), np.abs(values - 1) < 1e-9
        groups = [~zero, zero] if (zero | one).all() else [~zero]
        if not zero.any() or all(_size(group, records) >= minimum_cell for group in groups):
            shown.append(name)
    return shown


def only_terms(results: Results, terms: list[str]) -> Json:
    return {term: row for term, row in results.to_dict().items() if term in terms}


def _size(group: Mask, records: Codes | None) -> int:
    rows = int(group.sum())
    if records is None or not rows:
        return rows
    return int(cell_sizes(np.zeros(rows, dtype=np.intp), records[group])[0])
