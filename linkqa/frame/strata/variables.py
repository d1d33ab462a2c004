"""The variables of `design.strata`, as the categories that are crossed to form strata."""

from dataclasses import dataclass

from linkqa.core.errors import InputError
from linkqa.core.pairs import MISSING, Side
from linkqa.frame.engine.sql import literal
from linkqa.frame.inputs.session import Session
from linkqa.frame.reading.readings import AS_WRITTEN, Reading
from linkqa.study.design import StratumVariable
from linkqa.tables.bands import band_label

CONFLICT = "conflict"
"""The category of a pair whose two records fall in different ones."""


@dataclass(frozen=True)
class Variables:
    """What a study asks of its strata: bands by rank, and SQL for labels such as "sex: F"."""

    by_rivals: bool
    banded: bool
    by_pass: bool
    labels: tuple[str, ...]
    only_score_cuts: bool


def read_variables(session: Session, side: Side) -> Variables:
    variables = session.study.design.stratum_variables()
    bands = [each for each in variables if each.column in ("rivals", "score") and not each.cuts]
    crossed = [
        each
        for each in variables
        if each not in bands and (side == "link" or each.column != "pass")
    ]
    return Variables(
        by_rivals=any(each.column == "rivals" for each in bands),
        banded=bool(bands),
        by_pass=any(each.column == "pass" for each in crossed),
        labels=tuple(
            f"{literal(f'{each.column}: ')} || {_category(session, each)}" for each in crossed
        ),
        only_score_cuts=not bands and [each.column for each in crossed] == ["score"],
    )


def _category(session: Session, variable: StratumVariable) -> str:
    name = variable.column
    if name == "rivals":
        raise InputError("design.strata: rivals is banded by rank and takes no cuts. Remove them.")
    if name == "score" and session.ingested.has_own_scale:
        return f"coalesce({_interval('weight', variable.cuts)}, {literal(MISSING)})"
    if name == "score":
        if not all(0 <= cut <= 1 for cut in variable.cuts):
            raise InputError("design.strata: the cuts of score are probabilities, from 0 to 1.")
        return f"coalesce({_interval('probability', variable.cuts)}, {literal(MISSING)})"
    values = [(f"nullif({name}, '')", AS_WRITTEN)]
    if name not in ("pass", "match_key"):
        attribute = session.ingested.attributes[name]
        values = [(cell, attribute.readings[side]) for side, cell in attribute.cells().items()]
    first, *others = (_recoded(cell, reading, variable) for cell, reading in values)
    agreed = first
    if others:
        agreed = (
            f"CASE {first} = {others[0]} WHEN true THEN {first} "
            f"WHEN false THEN {literal(CONFLICT)} END"
        )
    return f"coalesce({agreed}, {literal(MISSING)})"


def _recoded(cell: str, reading: Reading, variable: StratumVariable) -> str:
    """A value that no recode lists keeps its own name, or falls between the cuts."""
    cuts = variable.cuts
    rest = _interval(reading.number(cell), cuts) if cuts else reading.category(cell)
    recodes = [
        f"WHEN {reading.is_any_of(cell, old, MISSING)} THEN {literal(new)}"
        for new, old in variable.recode.items()
        if old
    ]
    return f"(CASE {' '.join(recodes)} ELSE {rest} END)" if recodes else f"({rest})"


def _interval(number: str, cuts: tuple[float, ...]) -> str:
    edges = sorted(set(cuts))
    written = [f"{edge:.10g}" for edge in edges]
    *labels, top = (band_label(written, n, n, top="or more") for n in range(len(edges) + 1))
    steps = " ".join(
        f"WHEN {number} < {literal(edge)} THEN {literal(label)}"
        for edge, label in zip(edges, labels, strict=True)
    )
    return f"CASE {steps} WHEN {number} IS NOT NULL THEN {literal(top)} END"
