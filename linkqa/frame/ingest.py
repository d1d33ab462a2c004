"""Open a study's inputs as views, one for each role, with the same columns whatever their format.

`frame.pairs_file`, `frame.links_file` and `frame.non_links_file` hold pairs. `frame.left_records`,
`frame.right_records` and `frame.clusters_records` hold records.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from linkqa.errors import InputError
from linkqa.frame.attributes import Attribute, carried_for, find_attributes
from linkqa.frame.files import InputFile, read_errors
from linkqa.frame.model import Json
from linkqa.frame.pair_tables import (
    Carried,
    check_named_columns,
    has_column,
    read_pairs,
    with_keys,
    with_scores,
)
from linkqa.frame.records import is_for_clerks, records_view, sided_fields
from linkqa.frame.session import Session
from linkqa.frame.sources import PAIR_ROLES, RecordRole, has_several_sources, input_file
from linkqa.tables.header import fold

RECORD_ROLES: tuple[RecordRole, ...] = ("left", "right", "clusters")


@dataclass(frozen=True)
class Ingested:
    """The view and the number of rows of each input, and what the pairs carry.

    `clerk_fields` are taken from the pairs, and only where there are no record files.
    """

    views: Mapping[str, str]
    rows: Mapping[str, int]
    several_sources: bool
    has_pass: bool
    attributes: Mapping[str, Attribute]
    carried: Carried
    clerk_fields: tuple[str, ...]


def ingest(session: Session) -> Json:
    """Open every input, and say how many rows each has."""
    study = session.study
    files = {role: input_file(session, role) for role in study.inputs.files()}
    of_pairs = {role: files[role] for role in PAIR_ROLES if role in files}
    _check_columns(session, list(of_pairs.values()))
    attributes = find_attributes(session, list(of_pairs.values()))
    carried = carried_for(attributes.values())
    clerk_fields = () if study.inputs.left else _clerk_fields(session, list(of_pairs.values()))
    read = Carried(tuple(dict.fromkeys([*clerk_fields, *carried.sided])), carried.own)

    stated = {
        role: read_pairs(session, file, read, decision=study.inputs.decision)
        for role, file in of_pairs.items()
    }
    views: dict[str, str] = {role: f"({query})" for role, query in stated.items()}
    views |= {role: records_view(session, role) for role in RECORD_ROLES if role in files}
    several = has_several_sources(session, views)
    for role, file in of_pairs.items():
        scored = with_scores(session, file, stated[role])
        session.define(
            f"{role}_file", with_keys(session, scored, several=several, sided=read.sided)
        )
        views[role] = f"frame.{role}_file"

    rows = {}
    for role, view in views.items():
        with read_errors(files[role].source):
            rows[role] = session.count(f"SELECT count(*) FROM {view}")
    has_pass = has_column(session, list(of_pairs.values()), "pass")
    session.ingested = Ingested(views, rows, several, has_pass, attributes, carried, clerk_fields)
    return {role: {"file": files[role].source.name, "rows": rows[role]} for role in views}


def _check_columns(session: Session, files: Sequence[InputFile]) -> None:
    study = session.study
    check_named_columns(study.columns, files)
    needs_scores = {
        "inputs.threshold": study.inputs.threshold,
        "inputs.weight_threshold": study.inputs.weight_threshold,
        "cut_off.below_probability": study.cut_off.below_probability,
        "cut_off.below_weight": study.cut_off.below_weight,
    }
    used = [setting for setting, value in needs_scores.items() if value is not None]
    if used and not any(has_column(session, files, what) for what in ("probability", "weight")):
        raise InputError(
            f"{used[0]} needs a score, but the pairs have no match_probability or match_weight. "
            "Name their score as columns.probability or columns.weight in the study file."
        )


def _clerk_fields(session: Session, files: Sequence[InputFile]) -> tuple[str, ...]:
    spelling: dict[str, str] = {}
    for file in files:
        for field in sided_fields(session.study, file):
            spelling.setdefault(fold(field), field)
    return tuple(field for field in spelling.values() if is_for_clerks(session.study, field))
