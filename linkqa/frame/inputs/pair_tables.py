"""Every file of pairs, whichever linker wrote it, as one shape of table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from linkqa.core.errors import InputError
from linkqa.frame.engine.parts import Scan
from linkqa.frame.engine.sql import aliased, literal, literals, quote
from linkqa.frame.inputs.session import Carried, Session, key_sql
from linkqa.frame.inputs.sides import SidedField, sided_columns
from linkqa.frame.inputs.sources import record_id, source_sql
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import scan_rows
from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.frame.reading.labelled import Label
from linkqa.frame.reading.skim import first_mark
from linkqa.study.inputs import FIRST_ROW, Columns
from linkqa.tables.header import fold, no_such_column
from linkqa.tables.missing import MISSING_IDS

MOST_MATCH_KEYS = 1000
LARGEST_WEIGHT = 1000
"""Probabilities of 0 and 1 have this weight, with a sign, in place of an infinite one."""

HAS_BOTH_IDS = " AND ".join(f"trim(id_{end}) NOT IN ('', {literals(MISSING_IDS)})" for end in "lr")
"""In an outer join, the row of an unlinked record has a blank for its partner, or R's NA."""


def optional_names(columns: Columns) -> dict[str, str]:
    """The names under which the scores and the pass are looked for."""
    return {
        "probability": columns.probability or "match_probability",
        "weight": columns.score or columns.weight or "match_weight",
        "pass": columns.pass_ or "pass",
    }


def has_column(session: Session, files: Sequence[InputFile], what: str) -> bool:
    return any(_optional(session.study.columns, file, what) for file in files)


def check_named_columns(columns: Columns, files: Sequence[InputFile]) -> None:
    """A column that the study names must be in one of the files."""
    named = columns.model_dump(
        by_alias=True, include={"probability", "weight", "score", "pass_", "source_l", "source_r"}
    )
    for setting, name in named.items():
        if name and not any(file.column(name) for file in files):
            raise no_such_column(name, f"columns.{setting}", files)


def identity_cells(
    session: Session, file: InputFile, ids: Sequence[str], sources: Sequence[str]
) -> dict[str, str]:
    """Expressions for a pair's ids and sources."""
    left, right = (record_id(session, role) in FIRST_ROW for role in ("left", "right"))
    return {
        "id_l": cells.identifier(file.require(ids[0], "columns.id_l"), row_number=left),
        "id_r": cells.identifier(file.require(ids[1], "columns.id_r"), row_number=right),
        "source_l": sources[0],
        "source_r": sources[1],
    }


def read_pairs(
    session: Session,
    file: InputFile,
    carried: Carried,
    *,
    decision: str | None,
    label: Label | None = None,
) -> Scan:
    """The file's pairs as it states them, with `is_match` if it has a `label`."""
    columns, inputs = session.study.columns, session.study.inputs
    probability, weight = (_optional(columns, file, what) for what in ("probability", "weight"))
    sources = source_sql(session, file, of_pairs=True)
    wanted = identity_cells(session, file, (columns.id_l, columns.id_r), sources)
    if not file.layouts and not {columns.record_id, columns.record_id_right} & {*FIRST_ROW}:
        # Parquet is read several times, so its ids are trimmed only if validation finds the need.
        ids = {"id_l": file.column(columns.id_l), "id_r": file.column(columns.id_r)}
        wanted |= {name: id_.sql for name, id_ in ids.items() if id_ and id_.type == "VARCHAR"}
    # Log odds never reach a thousand, but a score on its own scale may.
    mark = first_mark(file, weight) if weight and columns.score else None
    wanted |= {
        "stated_probability": cells.number(probability),
        "stated_weight": cells.number(weight, mark),
        "unreadable_probability": cells.not_a_number(probability),
        "unreadable_weight": cells.not_a_number(weight, mark),
        "pass": cells.text(_optional(columns, file, "pass")),
        "match_key": cells.label(file.column("match_key")),
    }
    if decision:
        wanted["decision"] = is_link(file.require(decision, "inputs.decision"), inputs.link_value)
    if label:
        wanted["is_match"] = label.sql
    fields = {fold(name): field for name, field in sided_columns(columns, file).items()}
    for name in carried.sided:
        field = fields.get(fold(name), SidedField(None, None))
        wanted |= {f"left:{name}": cells.text(field.left), f"right:{name}": cells.text(field.right)}
    wanted |= {f"own:{name}": cells.text(file.column(name)) for name in carried.own}
    pairs = scan_rows(session, file, wanted)
    if inputs.outer_join and file.source == inputs.links:
        return replace(pairs, query=f"FROM ({pairs.query}) WHERE {HAS_BOTH_IDS}")
    return pairs


def check_match_keys(session: Session, pairs: str) -> None:
    """Raise InputError if a table has more match keys than any linker has blocking rules."""
    keys = session.count(f"SELECT count(DISTINCT nullif(match_key, '')) FROM {pairs}")
    if keys > MOST_MATCH_KEYS:
        raise InputError(
            f"The column match_key should name each pair's blocking rule, but it has more than "
            f"{MOST_MATCH_KEYS:,} values. Rename it if it holds something else."
        )


def is_link(decision: Column, link_value: str | None) -> str:
    """SQL for whether a decision is a link. It is NULL for a cell that says neither yes nor no.

    Where `link_value` is given, it alone is a link, in any letter case, and 2 is the same as 2.0.
    """
    if link_value is None:
        return cells.yes_or_no(decision)
    stated, wanted = (
        f"regexp_replace(lower({cells.text(cell)}), '[.,]0+$', '')"
        for cell in (decision, Column(literal(link_value)))
    )
    return f"coalesce({stated} = {wanted}, false)"


def with_scores(session: Session, file: InputFile, stated: str) -> str:
    """Add a probability and a weight in log2 odds, each from the other where only one is stated.

    A score on its own scale is the weight as it stands, and gives no probability.
    """
    if session.ingested.has_own_scale:
        return (
            f"SELECT *, stated_weight AS weight, {cells.NO_NUMBER} AS probability FROM ({stated})"
        )
    columns = session.study.columns
    scale = f" * '{math.log2(math.e)!r}'::DOUBLE" if columns.weight_base == "e" else ""
    weight = f"stated_weight{scale}"
    # least() and greatest() skip NULLs, and would give every unscored pair a weight.
    finite = (
        f"CASE WHEN abs({weight}) > {LARGEST_WEIGHT} THEN sign(stated_weight) * {LARGEST_WEIGHT}.0 "
        f"ELSE {weight} END"
    )
    from_probability = (
        f"CASE WHEN stated_probability <= 0 THEN -{LARGEST_WEIGHT} "
        f"WHEN stated_probability >= 1 THEN {LARGEST_WEIGHT} "
        "ELSE log2(stated_probability / (1 - stated_probability)) END"
    )
    if not _optional(columns, file, "probability"):
        from_probability = cells.NO_NUMBER
    scores = {
        "weight": f"coalesce({finite}, {from_probability})",
        "probability": f"coalesce(stated_probability, 1 / (1 + pow(2, -({finite}))))",
    }
    return f"SELECT *, {aliased(scores)} FROM ({stated})"


def with_keys(session: Session, pairs: str, *, several: bool, sided: Sequence[str] = ()) -> str:
    """Add `key_l` and `key_r`. In a dedupe, put the record with the smaller key on the left.

    A dedupe's pair also gets `reordered`, which says that the file has it the other way round.
    """
    keys = {f"key_{s}": key_sql(f"id_{s}", f"source_{s}", several=several) for s in "lr"}
    keyed = f"SELECT *, {aliased(keys)} FROM ({pairs})"
    if not session.study.linkage.one_file:
        return keyed
    marked = f"SELECT *, key_l > key_r AS reordered FROM ({keyed})"
    return exchanged(marked, "pair.reordered", sided, ("id", "source", "key"))


def exchanged(
    pairs: str, where: str, sided: Sequence[str] = (), stems: Sequence[str] = ("id", "source")
) -> str:
    """A query's pairs, with left and right exchanged in each `pair` that meets the condition.

    `stems` are the columns that end in _l and _r, and `sided` the fields held for both records.
    """
    twos = [(f"{name}_l", f"{name}_r") for name in stems]
    twos += [(f"left:{name}", f"right:{name}") for name in sided]
    swapped: Mapping[str, str] = {
        this: f"if({where}, pair.{quote(that)}, pair.{quote(this)})"
        for left, right in twos
        for this, that in ((left, right), (right, left))
    }
    return f"SELECT * REPLACE ({aliased(swapped)}) FROM ({pairs}) AS pair"


def _optional(columns: Columns, file: InputFile, what: str) -> Column | None:
    if what == "probability" and columns.score:
        return None
    name = optional_names(columns)[what]
    # A study that names match_probability as its weight does not also mean it as a probability.
    taken = {"probability": columns.weight, "weight": columns.probability}.get(what)
    return None if taken and file.column(taken) == file.column(name) else file.column(name)
