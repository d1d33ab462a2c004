"""The files of records, as views of an id, a source and fields."""

import re
from collections.abc import Iterable

import pandas as pd

from linkqa.estimation.records import File
from linkqa.frame.engine.sql import literal, literals, names
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sides import sided_columns
from linkqa.frame.inputs.sources import (
    RecordRole,
    first_sources,
    input_file,
    record_id,
    source_columns,
    source_sql,
)
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import scan_rows
from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.study.inputs import FIRST_ROW
from linkqa.study.model import Study
from linkqa.tables.header import fold


def records_sql(session: Session, side: File) -> str:
    """A query for `id`, `source` and then a record's fields, as text. It needs no ingest.

    A dedupe has the same records on both sides.
    """
    return f"SELECT * EXCLUDE (row) FROM {records_view(session, record_role(session, side))}"


def record_role(session: Session, side: File) -> RecordRole:
    return "left" if session.study.linkage.one_file else side


def records_view(session: Session, role: RecordRole) -> str:
    """The name of a view of `row`, `id`, `source` and the fields of a file of records."""
    name = f"{role}_records"
    if not session.rows(
        "FROM duckdb_views() WHERE schema_name = 'frame' AND view_name = ?", [name]
    ):
        file = input_file(session, role)
        source = source_sql(session, file, of_pairs=False)[role == "right"]
        records = _read_records(session, role, source)
        inputs = session.study.inputs
        own = literal(first_sources(session)[role == "right"])
        if role != "clusters" and inputs.clusters and inputs.left == inputs.right:
            # One table holds the records of both files, as a table of clusters does.
            records = f"FROM ({records}) WHERE source = {own}"
        elif role != "clusters" and source != own and not file.by_rule_2:
            # Validation refuses a blank unless the file has only this one source.
            filled = f"coalesce(nullif(source, ''), {own})"
            records = f"SELECT * REPLACE ({filled} AS source) FROM ({records})"
        session.define(name, records)
    return f"frame.{name}"


def record_fields(session: Session, role: RecordRole) -> dict[str, Column]:
    """A record's fields by name. One whose name is taken, as `id` is, gets a number after it."""
    file = input_file(session, role)
    if role == "clusters":
        return {"cluster": file.require(session.study.columns.cluster, "columns.cluster")}
    identity = [
        file.column(record_id(session, role)),
        *source_columns(session, file, of_pairs=False),
    ]
    fields: dict[str, Column] = {}
    taken = {"row", "id", "source", "blank", "file_row_number", "file_index"}
    for position, name in enumerate(file.columns):
        if name and file.column_at(position) not in identity:
            options = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
            free = next(option for option in options if fold(option) not in taken)
            taken.add(fold(free))
            fields[free] = file.column_at(position)
    return fields


def record_field(session: Session, role: RecordRole, name: str) -> str | None:
    """The field that a study means by a name: the file's own, or the one that it was given."""
    column, fields = input_file(session, role).column(name), record_fields(session, role)
    return next((f for f in fields if fields[f] == column or fold(f) == fold(name)), None)


def sided_fields(study: Study, file: InputFile) -> list[str]:
    """The fields that a file of pairs holds for both records, without their marks."""
    fields = sided_columns(study.columns, file)
    return [name for name, field in fields.items() if field.on_both_sides]


def kept_fields(kept: pd.DataFrame, end: str) -> pd.DataFrame:
    """The fields of the "l" or the "r" records, from rows of a frame's FIELDS."""
    named = {name: re.fullmatch(rf"field:(.*)_{end}", name, re.DOTALL) for name in kept.columns}
    fields = {name: found[1] for name, found in named.items() if found}
    return kept[list(fields)].rename(columns=fields)


def _read_records(session: Session, role: RecordRole, source: str) -> str:
    file = input_file(session, role)
    read = cells.identifier if role == "clusters" else cells.text
    fields = {name: read(column) for name, column in record_fields(session, role).items()}
    name = record_id(session, role)
    if name not in FIRST_ROW:
        record = cells.identifier(file.require(name, "columns.record_id"))
        return scan_rows(session, file, {"id": record, "source": source} | fields, keep=True).query
    rows = scan_rows(session, file, {"source": source} | fields, keep=True).query
    number = f"{file.position_sql} + {FIRST_ROW[name]}"
    return f"SELECT row, ({number})::VARCHAR AS id, * EXCLUDE (row) FROM ({rows})"


def sample_records(
    session: Session,
    role: RecordRole,
    keys: Iterable[str],
    positions: Iterable[int] = (),
    *,
    every: int | None = None,
) -> pd.DataFrame:
    """The fields of some records, indexed by `key` and by `position` from 0. It needs an ingest.

    They are the records with these `keys` or `positions`, and one in `every` so many rows.
    """
    view, file = session.ingested.views[role], session.files[role]
    found = session.table(
        f"FROM (SELECT row, {session.key()} AS key, {file.position_sql} AS position FROM {view}) "
        "WHERE key IN (SELECT unnest(?::VARCHAR[])) OR position IN (SELECT unnest(?::BIGINT[])) "
        "OR row % ?::BIGINT = 0",
        [list(keys), list(positions), every],
    )
    # Only the rows that were found have their fields read.
    records = session.table(
        f"SELECT {names(['row', *record_fields(session, role)])} FROM {view} "
        f"WHERE row IN ({literals([-1, *found['row'].tolist()])})"
    )
    fields = records.set_index("row").astype("str").reindex(found["row"])
    return fields.set_axis(pd.MultiIndex.from_frame(found[["key", "position"]]))


def records_named(session: Session, side: File, wanted: pd.DataFrame) -> str:
    """As `records_sql`, for only the records whose `id` and `source` are in `wanted`."""
    session.connection.register("wanted", wanted.astype("str"))
    view = records_view(session, record_role(session, side))
    # By way of their rows, so that no other record has its fields read.
    rows = f"SELECT row FROM {view} SEMI JOIN wanted USING (id, source)"
    return f"FROM (SELECT * EXCLUDE (row) FROM {view} WHERE row IN ({rows}))"
