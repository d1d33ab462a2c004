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
from linkqa.regression.equations.cox import Survival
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
        known = _complete(rows, self.formula.required_columns(response=False))
        values = {text: f.evaluate(rows[known]) for text, f in self.formula.factors.items()}
        defined = _defined(values, int(known.sum()))
        known[known] = defined
        x = np.full((len(data), len(self.names)), np.nan)
        if known.any():
            x[known] = _matrix(self.formula, values, self.levels, defined)[0] @ self.basis
        return x

    def offset(self, data: pd.DataFrame) -> Floats | float:
        """The sum of the formula's offsets in these rows."""
        rows = _select(data, self.formula.columns(response=False))
        return sum((offset.numbers(rows) for offset in self.formula.offsets), 0.0)


@dataclass(frozen=True)
class Design:
    """The rows that can be fitted. `dropped` counts the others by cause.

    With Surv(), `y` is the event. A table has each row's `cell`, and no column in `x`.
    """

    coding: Coding
    x: Floats
    y: Floats
    kept: Mask
    dropped: Mapping[str, int]
    offset: Floats | None = None
    survival: Survival | None = None
    cell: Codes | None = None


def build_design(
    formula: Formula,
    data: pd.DataFrame,
    *,
    minimum_cell: int = 1,
    records: Codes | None = None,
    counted: Mask | None = None,
    table: bool = False,
) -> Design:
    """Evaluate a formula on a table.

    Args:
        formula: The parsed formula.
        data: A table with its columns.
        minimum_cell: Categories of fewer rows, or of fewer `records`, are pooled.
        records: Each row's two records as numbers, where a record can be in several rows.
        counted: The rows that are data, where others only stand for the linker's errors. They
            alone are counted, and they alone decide the categories and the scales.
        table: Whether every factor is a grouping, and each combination of them a cell.

    Returns:
        The numbers of the rows that have every value.
    """
    rows = _select(data, formula.columns())
    counted = np.ones(len(rows), dtype=bool) if counted is None else counted
    given, kept = int(counted.sum()), _complete(rows, formula.required_columns())
    dropped = {"missing": int((counted & ~kept).sum())}
    rows, counted = (rows, counted) if kept.all() else (rows[kept], counted[kept])
    _require_rows(int(counted.sum()), 1, given)
    y, survival = _response(formula, rows)
    for factor in formula.factors.values():
        if factor.learns and not counted.all():
            factor.evaluate(rows[counted])
    values = {text: factor.evaluate(rows) for text, factor in formula.factors.items()}
    offsets = [offset.numbers(rows) for offset in formula.offsets]
    usable = _defined(values, len(rows)) & ~np.isnan(sum(offsets, y))
    dropped["undefined"] = int((counted & ~usable).sum())
    _require_rows(int((counted & usable).sum()), 1, given)

    if table:
        values = {text: _as_groups(text, value) for text, value in values.items()}
    categories = {text: value for text, value in values.items() if isinstance(value, Categories)}
    owners = None if records is None else records[kept]
    levels, usable = learn_levels(categories, usable, minimum_cell, owners, counted)
    dropped["rare_category"] = int((counted & ~usable).sum()) - dropped["undefined"]
    kept[kept] = usable

    cell, x = None, np.empty((int(usable.sum()), 0))
    if table:
        coding, cell = _cells(formula, categories, levels, usable)
    else:
        _check_width(formula, values, levels)
        x, names, terms = _matrix(formula, values, levels, usable)
        own = x if counted.all() else x.T[:, counted[usable]].T
        _require_rows(len(own), len(names), given)
        basis = _orthonormal_basis(own, [str(term) for term in terms])
        factors = tuple(frozenset(factor.expr for factor in term.factors) for term in terms)
        coding, x = Coding(formula, levels, names, factors, basis), (basis.T @ x.T).T
    offset = np.sum(offsets, axis=0)[usable] if offsets else None
    return Design(
        coding, x, y[usable], kept, dropped, offset, survival and survival.take(usable), cell
    )


def _complete(rows: pd.DataFrame, names: list[str]) -> Mask:
    return rows[names].notna().all(axis=1).to_numpy(copy=True)


def _response(formula: Formula, rows: pd.DataFrame) -> tuple[Floats, Survival | None]:
    """The response, which is NaN where follow-up is unknown or ends before it begins."""
    if arguments := formula.response.arguments("Surv"):
        *entry, time, event = (argument.numbers(rows) for argument in arguments)
        at_risk = time > entry[0] if entry else time >= 0
        return np.where(at_risk, event, np.nan), Survival(time, *entry)
    y = formula.response.evaluate(rows)
    if not isinstance(y, np.ndarray):
        raise InputError(
            f"The response {formula.response.text} is not one column of numbers. "
            "For a yes or no response, write I(column == 'yes') ~ ..."
        )
    return y, None


def _as_groups(text: str, value: Value) -> Categories:
    if isinstance(value, dict):
        raise InputError(f"A table cannot be grouped by {text}. Name a column of categories.")
    return value if isinstance(value, Categories) else Categories(pd.Series(value))


def _cells(
    formula: Formula, groups: Mapping[str, Categories], levels: Mapping[str, Levels], rows: Mask
) -> tuple[Coding, Codes]:
    """Each combination of the groups that has a row, and each row's place among them."""
    cell, names = np.zeros(int(rows.sum()), dtype=np.intp), [""]
    for text, group in groups.items():
        labels, codes = levels[text].labels, levels[text].code(group.values[rows], text).codes
        cell, found = pd.factorize(cell * len(labels) + codes, sort=True)
        if len(found) > MAX_COEFFICIENTS:
            raise InputError(
                f"The table has over {MAX_COEFFICIENTS} cells, the limit. Group the values of "
                f"{text}, or leave it out."
            )
        names = [f"{names[n // len(labels)]}:{text}[{labels[n % len(labels)]}]" for n in found]
    shown = tuple(name[1:] or "All" for name in names)
    return Coding(
        formula, levels, shown, tuple(frozenset({n}) for n in shown), np.eye(len(shown))
    ), cell


def _select(data: pd.DataFrame, names: Mapping[str, bool]) -> pd.DataFrame:
    columns = {name: data[find_column(name, data.columns)] for name in names}
    for name, column in columns.items():
        kind = pd.api.types.infer_dtype(column) if column.dtype == object else "string"
        if kind in ("date", "datetime"):
            columns[name] = pd.to_datetime(column, utc=True)
        elif kind != "string":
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


def _check_width(
    formula: Formula, values: Mapping[str, Value], levels: Mapping[str, Levels]
) -> None:
    for text, known in levels.items():
        if len(known.labels) < 2:
            raise InputError(f"{text} has only one category in the rows that can be used.")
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
