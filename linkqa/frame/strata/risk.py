"""A model of error as SQL, so that the pairs that it finds riskier can have their own strata."""

from linkqa.core.pairs import MISSING
from linkqa.frame.engine.sql import literal, quote
from linkqa.predictors.model import ErrorModel, Term
from linkqa.predictors.variables import Variable
from linkqa.tables.numbers import PLAIN

RISK_CLASSES = ("higher risk", "lower risk")


def risk_class_sql(model: ErrorModel | None) -> str | None:
    """A pair's index in RISK_CLASSES, or None if there is no model that splits the pairs."""
    if model is None or model.split is None:
        return None
    effects = " + ".join(map(effect_sql, model.covariates))
    return f"CASE WHEN {effects} >= {literal(model.split)} THEN 0 ELSE 1 END"


def effect_sql(term: Term) -> str:
    """What `Term.of` gives, as an expression over the frame's columns."""
    effects = [literal(effect) for effect in term.effects]
    known, tests = _tests(term)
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
