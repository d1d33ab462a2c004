"""The expressions inside a formula, such as log(income_r / 12).

A study file must not be able to run code, and formula libraries hand expressions to `eval`. Here
they are parsed and walked instead, so nothing happens that is not written in this module.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import basis_spline, poly

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.tables.dates import ISO_DATE, read_dates

MAX_DEGREE = 30

_ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
}
_ROWWISE: dict[str, Callable[[Floats, Floats], Floats]] = {
    "coalesce": lambda first, second: np.where(np.isnan(first), second, first),
    "pmin": np.minimum,
    "pmax": np.maximum,
}
_LEARNING = ("center", "scale", "poly", "bs")
FUNCTIONS = ("C", "I", *_ELEMENTWISE, *_ROWWISE, *_LEARNING, "offset", "Surv")

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.BitAnd: np.minimum,
    ast.BitOr: np.maximum,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`""")


@dataclass(frozen=True)
class Categories:
    """Values to be coded as categories, each compared with `reference` or else the first."""

    values: "pd.Series[Any]"
    reference: str | float | None = None


Value = Floats | Categories | dict[int, Floats]


@dataclass(frozen=True)
class Expression:
    """One factor of a formula. `state` keeps what its first data taught it, such as a mean."""

    text: str
    tree: ast.expr
    aliases: Mapping[str, str] = field(default_factory=dict)
    state: dict[ast.AST, dict[str, Any]] = field(default_factory=dict)

    def columns(self) -> dict[str, bool]:
        """The columns that it reads, and whether it takes each as labels rather than numbers."""
        nodes = list(ast.walk(self.tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        labels = [argument for node in nodes for argument in _label_arguments(node)]
        names = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
        return {self._column(node): node in labels for node in names}

    def required_columns(self) -> set[str]:
        """The columns without which it has no value: all but those inside coalesce()."""
        calls = [node for node in ast.walk(self.tree) if _is_call(node, "coalesce")]
        optional = {node for call in calls for node in ast.walk(call)}
        names = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name)]
        return {self._column(node) for node in names if node not in optional} & set(self.columns())

    def arguments(self, function: str) -> list["Expression"]:
        """What stands inside the brackets, if the whole expression is a call of `function`."""
        node = self.tree
        inside = node.args if isinstance(node, ast.Call) and _function(node) == function else []
        return [Expression(self.text, argument, self.aliases) for argument in inside]

    @property
    def learns(self) -> bool:
        """Whether its value in one row depends on the others, as that of center(x) does."""
        return any(_is_call(node, *_LEARNING) for node in ast.walk(self.tree))

    def numbers(self, data: pd.DataFrame) -> Floats:
        """Its value in each row, which must be a number. A date counts days from 1970."""
        with np.errstate(all="ignore"):
            return self._numbers(self.tree, data)

    def evaluate(self, data: pd.DataFrame) -> Value:
        """Its value in each row: NaN where that is undefined, as the log of zero is."""
        node = self.tree
        with np.errstate(all="ignore"):
            if isinstance(node, ast.Name) or _is_call(node, "coalesce"):
                values = self._operand(node, data)
                if not _is_numeric(values):
                    return Categories(values)
            if isinstance(node, ast.Call) and _function(node) == "C":
                labels = self._operand(node.args[0], data)
                return Categories(pd.Series(labels, index=data.index), _option(node))
            if isinstance(node, ast.Call) and _function(node) in ("poly", "bs"):
                return self._basis(node, data)
            return self._numbers(node, data)

    def _column(self, node: ast.Name) -> str:
        return self.aliases.get(node.id, node.id)

    def _operand(self, node: ast.expr, data: pd.DataFrame) -> Any:
        if isinstance(node, ast.Name):
            return data[self._column(node)]
        if isinstance(node, ast.Constant) and _is_text(node):
            return node.value
        if isinstance(node, ast.Call) and _function(node) == "coalesce":
            return self._coalesce(node, data)
        return self._numbers(node, data)

    def _coalesce(self, node: ast.Call, data: pd.DataFrame) -> Any:
        """Labels if every part is text, and otherwise numbers."""
        parts = [self._operand(argument, data) for argument in node.args]
        if any(map(_is_numeric, parts)):
            return self._numbers(node, data)
        labels = [pd.Series(part, index=data.index).astype("str") for part in parts]
        return reduce(pd.Series.fillna, labels)

    def _numbers(self, node: ast.expr, data: pd.DataFrame) -> Floats:
        match node:
            case ast.Name():
                values = self._as_numbers(data[self._column(node)])
            case ast.Constant(value=str() as text):
                values = np.repeat(self._as_numbers(text), len(data))
            case ast.Constant(value=float() | int() as number):
                values = np.full(len(data), float(number))
            case ast.UnaryOp(op, operand):
                values = _OPERATORS[type(op)](self._numbers(operand, data))
            case ast.BinOp(left, op, right):
                values = _OPERATORS[type(op)](self._numbers(left, data), self._numbers(right, data))
            case ast.Compare(left, [op], [right]):
                values = self._compare(op, self._operand(left, data), self._operand(right, data))
            case ast.Call() if _function(node) in _ROWWISE:
                parts = (self._numbers(argument, data) for argument in node.args)
                values = reduce(_ROWWISE[_function(node)], parts)
            case ast.Call() if _function(node) in ("offset", "Surv"):
                raise InputError(
                    f"{self.text} is out of place. Surv() is the whole response, and offset() is "
                    "a term by itself."
                )
            case ast.Call() if _function(node) not in ("C", "poly", "bs"):
                values = self._call(node, self._numbers(node.args[0], data))
            case _:
                raise InputError(f"{self.text} does arithmetic on something that is not a number.")
        infinite = np.isinf(values)
        return np.where(infinite, np.nan, values) if infinite.any() else values

    def _as_numbers(self, values: Any) -> Floats:
        """Numbers as they are, and dates, or text such as 2024-12-31, as days from 1970."""
        column = pd.Series(values, copy=False)
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(dtype=float, na_value=np.nan)
        dates = column if _is_date(column) else read_dates(column.astype("str"), year_first=True)
        if (dates.isna() & column.notna()).any():
            raise InputError(
                f"{self.text} does arithmetic on something that is not a number or a date."
            )
        moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).dt.as_unit("us").to_numpy()
        days: Floats = (moments - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
        return days

    def _compare(self, op: ast.cmpop, left: Any, right: Any) -> Floats:
        if _is_date(left) or _is_date(right):
            left, right = self._as_numbers(left), self._as_numbers(right)
        if _is_numeric(left) != _is_numeric(right):
            raise InputError(
                f"{self.text} compares text with a number. Put text in quotes, and numbers not."
            )
        if not _is_numeric(left):
            left, right = (np.asarray(side, dtype=object) for side in (left, right))
        outcome = np.asarray(_OPERATORS[type(op)](left, right), dtype=float)
        return np.where(np.asarray(pd.isna(left)) | np.asarray(pd.isna(right)), np.nan, outcome)

    def _call(self, node: ast.Call, values: Floats) -> Floats:
        name = _function(node)
        if name in _ELEMENTWISE:
            return _ELEMENTWISE[name](values)
        if name == "I" or np.isnan(values).all():
            return values
        if node not in self.state:
            self.state[node] = {"mean": np.nanmean(values), "sd": np.nanstd(values, ddof=1)}
        centred: Floats = values - self.state[node]["mean"]
        return centred / self.state[node]["sd"] if name == "scale" else centred

    def _basis(self, node: ast.Call, data: pd.DataFrame) -> dict[int, Floats]:
        values, size = self._numbers(node.args[0], data), _option(node)
        least = 1 if _function(node) == "poly" else 3
        if type(size) is not int or not least <= size <= MAX_DEGREE:
            raise InputError(
                f"{self.text} needs a whole number from {least} to {MAX_DEGREE} after the comma."
            )
        known, state = ~np.isnan(values), self.state.setdefault(node, {})
        if not state and len(np.unique(values[known])) <= size:
            raise InputError(f"{self.text} has too few distinct values for {size} terms.")
        basis = np.full((len(values), size), np.nan)
        if _function(node) == "poly":
            basis[known] = poly(values[known], degree=size, _state=state)
        else:
            spline = basis_spline(values[known], df=size, extrapolation="extend", _state=state)
            basis[known] = np.column_stack(list(spline.values()))
        return dict(enumerate(basis.T, 1))


def column_expression(name: str) -> Expression:
    """The factor that is one column."""
    return Expression(name, ast.Name(name))


def parse_expression(text: str) -> Expression:
    """Refuse anything but columns, numbers, arithmetic, comparisons and the listed functions."""
    aliases: dict[str, str] = {}

    def unquote(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        aliases[alias := f"_quoted_{len(aliases)}"] = match[2]
        return alias

    # np.log is how statsmodels' users spell log. It is a spelling only: no module is reached.
    plain = re.sub(rf"\bnp\.(?=({'|'.join(_ELEMENTWISE)})\()", "", _QUOTED.sub(unquote, text))
    tree = ast.parse(plain.strip(), mode="eval").body
    for node in ast.walk(tree):
        if not _is_allowed(node):
            raise InputError(
                f"The formula may not use {text}. It may hold columns, numbers, arithmetic, "
                f"comparisons and these functions: {', '.join(FUNCTIONS)}."
            )
    return Expression(text, tree, aliases)


def _is_allowed(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name(name), arguments, keywords) if name in (*_ROWWISE, "Surv"):
            return not keywords and 2 <= len(arguments) <= (3 if name == "Surv" else MAX_DEGREE)
        case ast.Call(ast.Name(name), [_, *rest], keywords) if name in FUNCTIONS:
            option = {"C": "reference", "poly": "degree", "bs": "df"}.get(name)
            values = [*rest, *(keyword.value for keyword in keywords)]
            return (
                len(values) <= (option is not None)
                and all(keyword.arg == option for keyword in keywords)
                and all(isinstance(value, ast.Constant) for value in values)
            )
        case ast.Constant(value):
            return isinstance(value, str) or (isinstance(value, int | float) and abs(value) < 1e300)
        case ast.Compare(left, ops, [right]):
            return len(ops) == 1 and not (_is_text(left) and _is_text(right))
    plain = (ast.Name, ast.Load, ast.BinOp, ast.UnaryOp, ast.keyword)
    return isinstance(node, plain) or type(node) in _OPERATORS


def _function(node: ast.Call) -> str:
    return ast.unparse(node.func)


def _is_call(node: ast.AST, *functions: str) -> bool:
    return isinstance(node, ast.Call) and _function(node) in functions


def _option(node: ast.Call) -> Any:
    given = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
    return ast.literal_eval(given[0]) if given else None


def _label_arguments(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Call) and _function(node) == "C":
        return node.args[:1]
    if isinstance(node, ast.Compare):
        parts = [node.left, *node.comparators]
    else:
        parts = node.args if isinstance(node, ast.Call) and _function(node) == "coalesce" else []
    texts = [ast.literal_eval(part) for part in parts if _is_text(part)]
    return parts if any(not re.fullmatch(ISO_DATE, text) for text in texts) else []


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_numeric(values: Any) -> bool:
    """A date is a number too."""
    numbers = not isinstance(values, str) and pd.api.types.is_numeric_dtype(values)
    return numbers or _is_date(values)


def _is_date(values: Any) -> bool:
    return isinstance(values, pd.Series) and pd.api.types.is_datetime64_any_dtype(values)
