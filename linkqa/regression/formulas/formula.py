"""Formulas in R's notation. formulaic expands the terms, but is never given code to run."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import formulaic
from formulaic.parser.types import Factor, Term

from linkqa.core.errors import InputError
from linkqa.regression.formulas.expressions import Expression, column_expression, parse_expression
from linkqa.tables.header import fold

MAX_CHARACTERS = 5000
MAX_COEFFICIENTS = 500
_MAX_CROSSED = 12


@dataclass(frozen=True)
class Formula:
    """A response, and terms whose factors only look up the evaluated `factors` by their text."""

    text: str
    response: Expression
    terms: tuple[Term, ...]
    factors: Mapping[str, Expression]
    offsets: tuple[Expression, ...] = ()

    def expressions(self, *, response: bool = True) -> list[Expression]:
        """All that it evaluates, with or without the response."""
        return [*[self.response] * response, *self.factors.values(), *self.offsets]

    def required_columns(self, *, response: bool = True) -> list[str]:
        """The columns in which a missing value makes a row useless."""
        parts = [part.required_columns() for part in self.expressions(response=response)]
        return sorted(set().union(*parts))

    def with_intercept(self) -> "Formula":
        """The formula with a constant as its first term, if it had none."""
        if any(str(term) == "1" for term in self.terms):
            return self
        return replace(self, terms=(Term([Factor("1", eval_method="literal")]), *self.terms))

    def columns(self, *, response: bool = True) -> dict[str, bool]:
        """The columns that it reads, and whether it takes each only as labels."""
        columns: dict[str, bool] = {}
        for expression in self.expressions(response=response):
            for name, as_labels in expression.columns().items():
                columns[name] = columns.get(name, True) and as_labels
        return columns


def parse_formula(text: str) -> Formula:
    """Read `y ~ x + C(group)`, and refuse whatever could run code."""
    try:
        response, terms = _sides(" ".join(text.split()))
        offsets = {
            term: inside
            for term in terms
            if len(term.factors) == 1
            and (inside := _expression(term.factors[0]).arguments("offset"))
        }
        terms = [term for term in terms if term not in offsets]
        if not terms:
            raise InputError(f"The formula {text} has no term after the ~.")
        factors = {
            factor.expr: _expression(factor)
            for term in terms
            for factor in term.factors
            if factor.eval_method is not Factor.EvalMethod.LITERAL
        }
        lookups = {name: Factor(name, eval_method="lookup") for name in factors}
        looked_up = tuple(Term([lookups.get(f.expr, f) for f in term.factors]) for term in terms)
        return Formula(
            text, _expression(response), looked_up, factors, tuple(chain(*offsets.values()))
        )
    except InputError:
        raise
    # On text that it cannot parse, formulaic lets out whatever its own code trips over.
    except Exception:
        raise InputError(
            f"The formula {text} cannot be read. Write it like y ~ x + C(group), with brackets "
            "that balance and `backticks` round a name that has spaces. A name inside a function "
            "cannot be a reserved word, such as class: rename that column."
        ) from None


def find_column(name: str, available: Iterable[Any], *, hint: str = "") -> str:
    """The column that a name means, whatever its letter case."""
    columns = [column for column in available if isinstance(column, str)]
    found = [column for column in columns if column == name]
    found = found or [column for column in columns if fold(column) == fold(name)]
    if len(found) > 1:
        raise InputError(f"There are {len(found)} columns named {name}. Rename all but one.")
    if not found:
        similar = difflib.get_close_matches(name, columns, 2)
        guess = f" Did you mean {' or '.join(similar)}?" if similar else ""
        raise InputError(f"There is no column named {name}.{guess}{hint}")
    return found[0]


def _sides(text: str) -> tuple[Factor, list[Term]]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The formula is longer than {MAX_CHARACTERS:,} characters, the limit.")
    _refuse_explosion(text)
    parsed: Any = formulaic.Formula(text)
    left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not all(isinstance(side, formulaic.SimpleFormula) for side in (left, right)):
        raise InputError(f"The formula {text} needs one ~ and no |, as in y ~ x.")
    responses = [factor for term in parsed.lhs for factor in term.factors]
    if len(responses) != 1 or responses[0].eval_method is Factor.EvalMethod.LITERAL:
        raise InputError(
            f"The formula {text} needs one response before the ~. Put arithmetic inside I()."
        )
    return responses[0], list(parsed.rhs)


def _refuse_explosion(text: str) -> None:
    """Each * can double the terms, and formulaic would expand them all before we could count."""
    tokens = [token.token for token in formulaic.parser.algos.tokenize(text)]
    crossed = depth = 0
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        depth += (token == "(") - (token == ")")
        if token.startswith(("**", "^")):
            if token not in ("**", "^") or not following.isdecimal() or int(following) < 1:
                raise InputError(
                    f"The formula {text} needs a whole number after ^ or **, as in (a + b)^2, "
                    "which crosses terms. For a power, write I(x ** -1)."
                )
            crossed += 4 * (int(following) - 1)
        crossed += 2 * (token in (":", "/", "*") and following == "(")
        crossed = 0 if token == "+" and not depth else crossed + (token == "*")
        if crossed > _MAX_CROSSED:
            raise InputError(
                "The formula crosses too many terms. Name the interactions that you need, as a:b."
            )


def _expression(factor: Factor) -> Expression:
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return column_expression(factor.expr)
    return parse_expression(factor.expr)
