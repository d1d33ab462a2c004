"""Strata of the record search that follow the groups which a study compares.

A miss moves a small group's rate further than a large group's, and misses crowd in some groups. So
the unlinked records of the smaller groups get strata of their own, and more of the searches.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.pairs import MISSING
from linkqa.estimation.records import File, RecordStratum
from linkqa.frame.engine.sql import literal, quote
from linkqa.frame.inputs.attributes import record_attribute
from linkqa.frame.inputs.records import records_sql
from linkqa.frame.inputs.session import Session
from linkqa.regression.formulas.formula import parse_formula

_MOST_CATEGORIES = 20
_MOST_ADDED_STRATA = 8
_FEWEST_RECORDS = 30
_MOST_EXTRA_RATE = 2.0

_CATEGORIES = "SELECT id, source, coalesce({value}, {missing}) AS category FROM ({records})"
_CELLS = """
    SELECT record_group, category, count(*) AS size
    FROM frame.grouped_records JOIN ({categories}) USING (id, source) GROUP BY ALL ORDER BY ALL
"""
_DIVIDED = """
    SELECT id, source, coalesce(added.number, record_group) AS record_group
    FROM frame.grouped_records JOIN ({categories}) USING (id, source)
    LEFT JOIN added USING (record_group, category)
"""


def search_variable(session: Session, side: File) -> str | None:
    """The first grouping, of the cohort analyses and then of the report, that the file holds.

    A release keeps the one that it began with, since its regressions may change.
    """
    if session.first_frame:
        plan = session.first_frame.search_plan()
        return plan.by if plan else None
    for name in () if session.study.linkage.one_file else _compared(session):
        if categories := _categories_sql(session, side, name):
            distinct = f"SELECT count(DISTINCT category) FROM ({categories})"
            if 1 < session.count(distinct) <= _MOST_CATEGORIES:
                return name
    return None


def divide_strata(
    session: Session, side: File, name: str, strata: dict[int, RecordStratum]
) -> tuple[str, dict[int, RecordStratum]]:
    """Give the unlinked records of a variable's smaller categories strata of their own.

    Args:
        session: The open inputs, with the table `grouped_records`.
        side: The searched file.
        name: The variable.
        strata: The strata so far, by their `record_group`.

    Returns:
        A query for each record's `id`, `source` and new `record_group`, and the strata by that.
    """
    categories = _categories_sql(session, side, name)
    rows = session.rows(_CELLS.format(categories=categories))
    cells = pd.DataFrame(rows, columns=["record_group", "category", "size"])
    sizes = cells.groupby("category")["size"].sum()
    fewest = max(_FEWEST_RECORDS, session.study.report.minimum_cell)
    divided = dict(strata)
    added: list[tuple[int, str, int]] = []
    for group, category, size in sorted(rows, key=lambda cell: -cell[2]):
        whole, rest = strata[group], divided[group].population - size
        is_apart = not whole.linked and category != sizes.idxmax() and min(size, rest) >= fewest
        if is_apart and len(added) < _MOST_ADDED_STRATA:
            rate = min(math.sqrt(sizes.max() / sizes[category]), _MOST_EXTRA_RATE)
            added.append((group, category, number := max(divided) + 1))
            divided[group] = _part(whole, f"{name}: others", rest, 1)
            divided[number] = _part(whole, f"{name}: {category}", size, rate)
    table = pd.DataFrame(added, columns=["record_group", "category", "number"])
    session.connection.register(
        "added", table.astype({"record_group": int, "category": "str", "number": int})
    )
    return _DIVIDED.format(categories=categories), divided


def _part(whole: RecordStratum, label: str, population: int, rate: float) -> RecordStratum:
    parts = {"label": f"{whole.label}; {label}", "population": population}
    return whole.model_copy(update=parts | {"spread": whole.spread * rate})


def _compared(session: Session) -> Iterator[str]:
    """A field that both files hold groups either of them, whichever one the formula names."""
    names: list[str] = []
    for regression in session.study.regressions.values():
        # A formula that cannot be read is reported when it is fitted.
        with suppress(InputError):
            if regression.records:
                factors = parse_formula(regression.formula).factors.values()
                names += [name for factor in factors for name in factor.columns()]
    for name in (*names, *session.study.report.subgroups):
        yield name[:-2] if name.casefold().endswith(("_l", "_r")) else name


def _categories_sql(session: Session, side: File, name: str) -> str | None:
    attribute = record_attribute(session, name)
    if attribute is None or side not in attribute.fields:
        return None
    value = attribute.readings[side].category(quote(attribute.fields[side]))
    records = records_sql(session, side)
    return _CATEGORIES.format(value=value, missing=literal(MISSING), records=records)
