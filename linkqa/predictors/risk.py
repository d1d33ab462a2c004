"""A model's covariates as SQL, so that the frame can give the riskier pairs their own strata."""

from collections.abc import Mapping
from dataclasses import dataclass

from linkqa.core.pairs import Side
from linkqa.frame.sql import literal, quote
from linkqa.predictors.model import ErrorModel, Term
from linkqa.predictors.variables import MISSING, Variable
from linkqa.tables.numbers import PLAIN


@dataclass(frozen=True)
class ModelRisk:
    """For each side whose model has a split: class 0 above it, and class 1 below."""

    models: Mapping[Side, ErrorModel]

    def class_sql(self, side: Side) -> str | None:
        if (model := self.models.get(side)) is None or model.split is None:
            return None
        effects = " + ".join(map(effect_sql, model.covariates))
        return f"CASE WHEN {effects} >= {literal(model.split)} THEN 0 ELSE 1 END"

    def class_labels(self, side: Side) -> tuple[str, ...]:
        return ("higher risk", "lower risk") if side in self.models else ()


def effect_sql(term: Term) -> str:
    """What `Term.of` gives, as an expression over the frame's columns."""
    effects = [literal(effect) for effect in term.effects]
    known, tests = _tests(term.variable)
    cases = "".join(
        f" WHEN {test} THEN {effect}" for test, effect in zip(tests, effects, strict=False)
    )
    return f"CASE WHEN NOT ({known}) THEN {effects[-1]}{cases} ELSE {effects[-2]} END"


def _tests(variable: Variable) -> tuple[str, list[str]]:
    """Whether the value is known, and a test for each category but the last and "missing"."""
    columns = [quote(column) for column in variable.columns]
    if variable.kind == "band":
        number = f"try_cast(regexp_extract({columns[0]}, {literal('^' + PLAIN)}) AS DOUBLE)"
        return f"{number} IS NOT NULL", [f"{number} < {literal(cut)}" for cut in variable.cuts]
    missing = literal(MISSING)
    known = " AND ".join(f"coalesce({column}, {missing}) <> {missing}" for column in columns)
    if variable.kind == "conflict":
        return known, [" = ".join(columns)]
    return known, [f"{columns[0]} = {literal(value)}" for value in variable.values]
