"""From a formula and a table to the numbers that an estimator sees."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.parser.types import Term
from scipy.linalg import solve_triangular

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import chunks
from linkqa.regression.formulas.categories import Levels, learn_levels
from linkqa.regression.formulas.expressions import Categories, Value
from linkqa.regression.formulas.formula import MAX_COEFFICIENTS, Formula, find_column

_COLLINEAR = 1e-9


@dataclass(frozen=True)
class Coding:
    """How a row becomes a vector x.

    Estimators work on x @ `basis`, whose columns are orthonormal in the fitted rows, so that a
    year and its square cost no digits. A coefficient vector b there is `basis @ b` here.
    `names` and `factors` give each coefficient's name, and the factors that its term crosses.
    """

    formula: Formula
    levels: Mapping[str, Levels]
    names: tuple[str, ...]
    factors: tuple[frozenset[str], ...]
    basis: Floats

    def encode(self, data: pd.DataFrame) -> Floats:
        """The working vectors of other rows: NaN where a value is missing."""
        rows = _select(data, self.formula.columns(response=False))
        known = rows.notna().all(axis=1).to_numpy(copy=True)
        values = {text: f.evaluate(rows[known]) for text, f in self.formula.factors.items()}
        defined = _defined(values, int(known.sum()))
        known[known] = defined
        x = np.full((len(data), len(self.names)), np.nan)
        if known.any():
            x[known] = _matrix(self.formula, values, self.levels, defined)[0] @ self.basis
        return x


@dataclass(frozen=True)
class Design:
    """The rows that can be fitted. `dropped` counts the others by cause."""

    coding: Coding
    x: Floats
    y: Floats
    kept: Mask
    dropped: Mapping[str, int]


def build_design(
    formula: Formula,
    data: pd.DataFrame,
    *,
    minimum_cell: int = 1,
    records: Codes | None = None,
) -> Design:
    """Evaluate the formula. Categories of fewer than `minimum_cell` rows or records are pooled."""
    rows = _select(data, formula.columns())
    kept = rows.notna().all(axis=1).to_numpy(copy=True)
    dropped = {"missing": int((~kept).sum())}
    rows = rows[kept] if dropped["missing"] else rows
    _require_rows(len(rows), 1, len(data))
    y = formula.response.evaluate(rows)
    if not isinstance(y, np.ndarray):
        raise InputError(
            f"The response {formula.response.text} is not one column of numbers. "
            "For a yes or no response, write I(column == 'yes') ~ ..."
        )
    values = {text: factor.evaluate(rows) for text, factor in formula.factors.items()}
    usable = _defined(values, len(rows)) & ~np.isnan(y)
    dropped["undefined"] = int((~usable).sum())
    _require_rows(int(usable.sum()), 1, len(data))

    categories = {text: value for text, value in values.items() if isinstance(value, Categories)}
    owners = None if records is None else records[kept]
    levels, usable = learn_levels(categories, usable, minimum_cell, owners)
    dropped["rare_category"] = int((~usable).sum()) - dropped["undefined"]
    kept[kept] = usable

    _refuse_wide(formula, values, levels)
    x, names, terms = _matrix(formula, values, levels, usable)
    _require_rows(len(x), len(names), len(data))
    basis = _orthonormal_basis(x, [str(term) for term in terms])
    factors = tuple(frozenset(factor.expr for factor in term.factors) for term in terms)
    coding = Coding(formula, levels, names, factors, basis)
    return Design(coding, (basis.T @ x.T).T, y[usable], kept, dropped)


def _select(data: pd.DataFrame, names: Mapping[str, bool]) -> pd.DataFrame:
    columns = {name: data[find_column(name, data.columns)] for name in names}
    for name, column in columns.items():
        if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
            try:
                columns[name] = pd.to_numeric(column)
            except (TypeError, ValueError):
                raise InputError(
                    f"{name} mixes text with other values. Make it one kind."
                ) from None
    return pd.DataFrame(columns, index=data.index, copy=False).reset_index(drop=True)


def _require_rows(rows: int, coefficients: int, given: int) -> None:
    if rows < coefficients + 2:
        lost = f" ({given - rows:,} of {given:,} were dropped for missing or undefined values)"
        raise InputError(
            f"Too few rows: {rows:,} can be used{lost if given > rows else ''}, "
            f"and the formula needs at least {coefficients + 2}."
        )


def _defined(values: Mapping[str, Value], rows: int) -> Mask:
    defined = np.ones(rows, dtype=bool)
    for value in values.values():
        if isinstance(value, Categories):
            defined &= value.values.notna().to_numpy()
        else:
            defined &= ~np.isnan(value[1] if isinstance(value, dict) else value)
    return defined


def _refuse_wide(
    formula: Formula, values: Mapping[str, Value], levels: Mapping[str, Levels]
) -> None:
    widths = {text: len(value) for text, value in values.items() if isinstance(value, dict)}
    widths |= {text: len(known.labels) - 1 for text, known in levels.items()}
    sizes = {
        str(term): prod(widths.get(factor.expr, 1) for factor in term.factors)
        for term in formula.terms
    }
    if sum(sizes.values()) > MAX_COEFFICIENTS:
        widest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"The formula has {sum(sizes.values()):,} coefficients and the limit is "
            f"{MAX_COEFFICIENTS}. {widest} alone has {sizes[widest]:,}: group it or leave it out."
        )


def _matrix(
    formula: Formula, values: Mapping[str, Value], levels: Mapping[str, Levels], rows: Mask
) -> tuple[Floats, tuple[str, ...], list[Term]]:
    """The model matrix, its columns' names, and the term that made each column."""
    chosen = slice(None) if rows.all() else rows
    table = pd.DataFrame(index=pd.RangeIndex(int(rows.sum())))
    context: dict[str, Any] = {}
    for text, value in values.items():
        if isinstance(value, Categories) != (text in levels):
            raise InputError(f"{text} holds text in one table and numbers in the other.")
        if isinstance(value, Categories):
            table[text] = levels[text].code(value.values[chosen], text)
        elif isinstance(value, dict):
            context[text] = {key: column[chosen] for key, column in value.items()}
        else:
            context[text] = value[chosen]
    matrix = formulaic.SimpleFormula(formula.terms).get_model_matrix(
        table, context=context, output="pandas", na_action="ignore"
    )
    spec = matrix.model_spec
    terms = [term for term, places in spec.term_indices.items() for _ in places]
    return matrix.to_numpy(dtype=float), tuple(spec.column_names), terms


def _orthonormal_basis(x: Floats, terms: list[str]) -> Floats:
    parts = [np.linalg.qr(x[rows], mode="r") for rows in chunks(len(x))]
    triangle = np.asarray(np.linalg.qr(np.vstack(parts), mode="r"))
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(triangle, axis=0)
    if not np.isfinite(lengths).all():
        raise InputError("A term has values too large to compute with. Rescale it.")
    if (dependent := np.abs(np.diag(triangle)) <= _COLLINEAR * lengths).any():
        place = int(dependent.argmax())
        loads = np.linalg.lstsq(triangle[:place, :place], triangle[:place, place])[0]
        involved = np.flatnonzero(np.abs(loads) * lengths[:place] > 1e-6 * lengths[place])
        raise InputError(_why_collinear(terms[place], [terms[other] for other in involved]))
    basis: Floats = solve_triangular(triangle, np.eye(len(terms))) * np.sqrt(len(x))
    return basis


def _why_collinear(term: str, others: list[str]) -> str:
    """Terms are named as the formula has them: a column's name may hold a rare category."""
    named = [other for other in dict.fromkeys(others) if other not in ("1", term)]
    if named:
        return f"Collinear terms: {term} follows from {' and '.join(named)}. Leave one out."
    return (
        f"Collinear terms: {term} does not vary, or has a combination of categories with no rows. "
        "Leave it out, or group its categories."
    )
