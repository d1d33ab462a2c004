"""The records behind the pairs, and the fields that clerks compare."""

import re
from pathlib import Path
from typing import Literal

import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.frame import cells
from linkqa.frame.blinding import fields_for_clerks
from linkqa.frame.files import Column, InputFile, select_rows
from linkqa.frame.model import FIELDS, read_frame
from linkqa.frame.session import Session, open_session
from linkqa.frame.sides import sided_columns
from linkqa.frame.sources import (
    RecordRole,
    first_sources,
    input_file,
    record_id,
    source_columns,
    source_sql,
)
from linkqa.frame.sql import literal, names
from linkqa.study.inputs import FIRST_ROW
from linkqa.study.model import Study
from linkqa.tables.header import fold


def records_sql(session: Session, side: Literal["left", "right"]) -> str:
    """A query for `id`, `source` and then a record's fields, as text. It needs no ingest.

    A dedupe has the same records on both sides.
    """
    return f"SELECT * EXCLUDE (row) FROM {records_view(session, record_role(session, side))}"


def record_role(session: Session, side: Literal["left", "right"]) -> RecordRole:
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
        if role != "clusters" and inputs.clusters and inputs.left == inputs.right:
            # One table holds the records of both files, as a table of clusters does.
            own = literal(first_sources(session)[role == "right"])
            records = f"FROM ({records}) WHERE source = {own}"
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
    for place, name in enumerate(file.columns):
        if name and file.column_at(place) not in identity:
            options = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
            free = next(option for option in options if fold(option) not in taken)
            taken.add(fold(free))
            fields[free] = file.column_at(place)
    return fields


def record_field(session: Session, role: RecordRole, name: str) -> str | None:
    """The field that a study means by a name: the file's own, or the one that it was given."""
    column, fields = input_file(session, role).column(name), record_fields(session, role)
    return next((f for f in fields if fields[f] == column or fold(f) == fold(name)), None)


def sided_fields(study: Study, file: InputFile) -> list[str]:
    """The fields that a file of pairs holds for both records, without their marks."""
    fields = sided_columns(study.columns, file)
    return [name for name, field in fields.items() if field.on_both_sides]


def pair_fields(study: Study, pairs: pd.DataFrame, frame_dir: Path, scratch: Path) -> pd.DataFrame:
    """For each of `pairs`, under its index, "<field>_l" and "<field>_r" of each field for clerks.

    A field that only one of the record files has is missing on the other side.
    """
    files = []
    if study.inputs.left is None:
        kept = pd.read_parquet(frame_dir / FIELDS)
        found = pairs[list(IDENTITY)].astype("str").merge(kept, how="left", on=list(IDENTITY))
        left, right = (kept_fields(found, end).set_axis(pairs.index) for end in "lr")
    else:
        with open_session(study, scratch) as session:
            session.draw_version = read_frame(frame_dir).draw_version
            left, right = (_look_up(session, pairs, side) for side in ("left", "right"))
            files = list(session.files.values())
    fields = fields_for_clerks(
        study, [*left.columns, *right.columns], read_frame(frame_dir).clerk_fields, files
    )
    left, right = (side.rename(columns=fold) for side in (left, right))
    nothing = pd.Series(index=pairs.index, dtype="str")
    columns = {
        f"{field}_{suffix}": side.get(fold(field), nothing)
        for field in fields
        for suffix, side in (("l", left), ("r", right))
    }
    return pd.DataFrame(columns, index=pairs.index)


def kept_fields(kept: pd.DataFrame, end: str) -> pd.DataFrame:
    """The fields of the "l" or the "r" records, from rows of a frame's FIELDS."""
    named = {name: re.fullmatch(rf"field:(.*)_{end}", name, re.DOTALL) for name in kept.columns}
    fields = {name: found[1] for name, found in named.items() if found}
    return kept[list(fields)].rename(columns=fields)


def _look_up(session: Session, pairs: pd.DataFrame, side: Literal["left", "right"]) -> pd.DataFrame:
    """The pairs state their own sources, so the files of pairs need not be opened for them."""
    role = record_role(session, side)
    wanted = pairs[[f"id_{side[0]}", f"source_{side[0]}"]].set_axis(["id", "source"], axis=1)
    wanted = wanted.astype("str")
    own = source_columns(session, input_file(session, role), of_pairs=False)
    on = ["id", "source"] if own and wanted["source"].ne("").any() else ["id"]
    records = _read_records(session, role, cells.text(own[0]) if own else "''")
    session.connection.register("wanted", wanted)
    found = session.connection.execute(
        f"SELECT * EXCLUDE (row) FROM ({records}) SEMI JOIN wanted USING ({names(on)})"
    ).df()
    fields = list(record_fields(session, role))
    return wanted[on].merge(found.astype("str"), how="left", on=on)[fields].set_axis(pairs.index)


def _read_records(session: Session, role: RecordRole, source: str) -> str:
    file = input_file(session, role)
    fields = {name: cells.text(column) for name, column in record_fields(session, role).items()}
    name = record_id(session, role)
    if name not in FIRST_ROW:
        record = cells.identifier(file.require(name, "columns.record_id"))
        return select_rows(session, file, {"id": record, "source": source} | fields)
    rows = select_rows(session, file, {"source": source} | fields)
    place = "row" if len(file.parts) == 1 else "row_number() OVER (ORDER BY row) - 1"
    number = f"{place} + {FIRST_ROW[name]}"
    return f"SELECT row, ({number})::VARCHAR AS id, * EXCLUDE (row) FROM ({rows})"
