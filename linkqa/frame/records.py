"""The records behind the pairs, and the fields that clerks compare."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from linkqa.frame import cells
from linkqa.frame.files import Column, InputFile, no_such_column, select_rows
from linkqa.frame.model import FIELDS, IDENTITY
from linkqa.frame.session import Session, open_session
from linkqa.frame.sources import RecordRole, input_file, record_id, source_columns, source_sql
from linkqa.frame.sql import names
from linkqa.study.inputs import ROW_NUMBER
from linkqa.study.model import Study
from linkqa.tables.header import fold

_FROM_THE_LINKER = re.compile(
    r"(gamma|tf|bf|mw)_.*|_.*|match_(weight|probability|key)|cluster(_id)?|source_dataset"
)


def records_sql(session: Session, side: Literal["left", "right"]) -> str:
    """A query for `id`, `source` and then a record's fields, as text. It needs no ingest.

    A dedupe has the same records on both sides.
    """
    return f"SELECT * EXCLUDE (row) FROM {records_view(session, record_role(session, side))}"


def record_role(session: Session, side: Literal["left", "right"]) -> RecordRole:
    return "left" if session.study.linkage == "dedupe" else side


def records_view(session: Session, role: RecordRole) -> str:
    """The name of a view of `row`, `id`, `source` and the fields of a file of records."""
    name = f"{role}_records"
    if not session.rows(
        "FROM duckdb_views() WHERE schema_name = 'frame' AND view_name = ?", [name]
    ):
        file = input_file(session, role)
        source = source_sql(session, file, of_pairs=False)[role == "right"]
        session.define(name, _read_records(session, role, source))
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


def fields_for_clerks(study: Study, fields: Iterable[str], files: Sequence[InputFile]) -> list[str]:
    """Those in `review.fields`, or else all but the linker's, which give its decision away."""
    spelling: dict[str, str] = {}
    for field in fields:
        spelling.setdefault(fold(field), field)
    if study.review.fields is not None:
        if unknown := [name for name in study.review.fields if fold(name) not in spelling]:
            raise no_such_column(unknown[0], "review.fields", files)
        return list(dict.fromkeys(spelling[fold(name)] for name in study.review.fields))
    columns = study.columns
    named = (columns.cluster, columns.probability, columns.weight, study.inputs.decision)
    added = {fold(name) for name in named if name}
    return [
        field
        for name, field in spelling.items()
        if name not in added and not _FROM_THE_LINKER.fullmatch(name)
    ]


def sided_fields(study: Study, file: InputFile) -> list[str]:
    """The fields that a file of pairs holds for both records, without their suffixes."""
    columns = study.columns
    left, right = columns.suffixes
    identity = {fold(name) for name in (columns.id_l, columns.source_l or "source_dataset_l")}
    stems = [
        name[: len(name) - len(left)]
        for name in file.columns
        if name.lower().endswith(left.lower()) and fold(name) not in identity
    ]
    return [stem for stem in stems if stem and file.column(stem + right)]


def pair_fields(study: Study, pairs: pd.DataFrame, frame_dir: Path, scratch: Path) -> pd.DataFrame:
    """For each of `pairs`, under its index, the columns "<field>_l" and "<field>_r".

    A field that only one of the record files has is missing on the other side.
    """
    if study.inputs.left is None:
        kept = pd.read_parquet(frame_dir / FIELDS)
        found = pairs[list(IDENTITY)].astype("str").merge(kept, how="left", on=list(IDENTITY))
        found = found.drop(columns=list(IDENTITY)).rename(
            columns=lambda c: c.removeprefix("field:")
        )
        return found.set_axis(pairs.index)
    with open_session(study, scratch) as session:
        left, right = (_look_up(session, pairs, side) for side in ("left", "right"))
        fields = fields_for_clerks(study, [*left, *right], list(session.files.values()))
    spelling = {fold(name): name for name in [*right, *left]}
    left, right = (side.rename(columns=lambda name: spelling[fold(name)]) for side in (left, right))
    nothing = pd.Series(index=pairs.index, dtype="str")
    columns = {
        f"{field}_{suffix}": side.get(field, nothing)
        for field in fields
        for suffix, side in (("l", left), ("r", right))
    }
    return pd.DataFrame(columns, index=pairs.index)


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
    if name != ROW_NUMBER:
        record = cells.identifier(file.require(name, "columns.record_id"))
        return select_rows(session, file, {"id": record, "source": source} | fields)
    rows = select_rows(session, file, {"source": source} | fields)
    number = "row + 1" if len(file.parts) == 1 else "row_number() OVER (ORDER BY row)"
    return f"SELECT row, ({number})::VARCHAR AS id, * EXCLUDE (row) FROM ({rows})"
