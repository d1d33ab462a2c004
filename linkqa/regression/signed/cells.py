"""Totals, means and rates in the cells of a table, as estimating equations."""

import numpy as np
from scipy.sparse import csr_array

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.equations.families import RATE, TOTAL, Family
from linkqa.regression.equations.weighted import Root
from linkqa.regression.formulas.design import Design


def solve_cells(design: Design, family: Family, weights: Floats) -> Root:
    """Each cell's sum of the response: by itself, over its rows, or over their time at risk.

    A total is a fact about these records, so only the audit leaves it in doubt. A mean also varies
    as a sample's does, and a rate as a Poisson count does.

    Args:
        design: The rows, each with its cell.
        family: Which of the three is wanted.
        weights: How many records each row stands for. Some may be negative.

    Returns:
        The root, with one parameter a cell.
    """
    y, cell, cells = design.y, np.asarray(design.cell), len(design.coding.names)
    exposure = np.ones(len(y)) if design.survival is None else design.survival.length
    sums = np.bincount(cell, weights * y, cells)
    sizes = np.ones(cells) if family is TOTAL else np.bincount(cell, weights * exposure, cells)
    # A cell may hold only rows that stand for errors, and is then empty in the naive table.
    empty = np.bincount(cell, weights != 0, cells) == 0
    if (sizes[~empty] <= 0).any():
        raise InputError("A cell of the table is left with no records, or with no time at risk.")
    sizes = np.where(empty, 1.0, sizes)
    params = sums / sizes
    residuals = y if family is TOTAL else y - params[cell] * exposure
    if family is TOTAL:
        meat = np.zeros(cells)
    elif family is RATE:
        meat = np.maximum(sums, 1)
    else:
        squares = np.bincount(cell, np.maximum(weights, 0) * residuals**2, cells)
        meat = squares * sizes / np.maximum(sizes - 1, 1)

    def scores() -> "csr_array[np.float64]":
        return csr_array((residuals, cell, np.arange(len(y) + 1)), (len(y), cells))

    return Root(params, np.diag(sizes), np.diag(meat), scores)
