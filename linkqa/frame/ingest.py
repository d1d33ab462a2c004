"""Open a study's inputs as views, one for each role, with the same columns whatever their format.

`frame.pairs_file`, `frame.links_file` and `frame.non_links_file` hold pairs. `frame.left_records`,
`frame.right_records` and `frame.clusters_records` hold records.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.frame import cells
from linkqa.frame.attributes import Attribute, carried_for, find_attributes
from linkqa.frame.blinding import fields_for_clerks
from linkqa.frame.files import Column, InputFile, read_errors
from linkqa.frame.labelled import Label, list_labels, sort_by_label
from linkqa.frame.log_odds import has_own_scale
from linkqa.frame.pair_tables import (
    Carried,
    check_named_columns,
    has_column,
    read_pairs,
    with_keys,
    with_scores,
)
from linkqa.frame.records import record_fields, records_view, sided_fields
from linkqa.frame.reversed_files import check_record_sources, in_order_of_sources
from linkqa.frame.session import Session
from linkqa.frame.sides import sided_columns
from linkqa.frame.sources import (
    PAIR_ROLES,
    RecordRole,
    first_sources,
    has_several_sources,
    input_file,
)
from linkqa.frame.sql import aliased, literal
from linkqa.tables.header import fold

RECORD_ROLES: tuple[RecordRole, ...] = ("left", "right", "clusters")


@dataclass(frozen=True)
class Ingested:
    """The view and the number of rows of each input, and what the pairs carry.

    `stated` has a query for each file of pairs as it stands. `clerk_fields` are kept from the
    pairs, where there are no record files. `labels` are those of the links and the non-links.
    """

    views: Mapping[str, str]
    rows: Mapping[str, int]
    stated: Mapping[str, str]
    several_sources: bool
    has_pass: bool
    attributes: Mapping[str, Attribute]
    carried: Carried
    clerk_fields: tuple[str, ...]
    has_own_scale: bool
    labels: Mapping[str, Label]

    @property
    def sided(self) -> list[str]:
        """The fields that the views of pairs hold for both records."""
        return list(dict.fromkeys([*self.clerk_fields, *self.carried.sided]))


def ingest(session: Session) -> Json:
    """Open every input, and say how many rows each has."""
    study = session.study
    files = {role: input_file(session, role) for role in study.inputs.files()}
    of_pairs = {role: files[role] for role in PAIR_ROLES if role in files}
    _check_columns(session, list(of_pairs.values()))
    attributes = find_attributes(session, list(of_pairs.values()))
    carried = carried_for(attributes.values())
    clerk_fields = _clerk_fields(session, list(of_pairs.values()))
    read = Carried(tuple(dict.fromkeys([*clerk_fields, *carried.sided])), carried.own)

    labels = list_labels(session)
    stated = {
        role: read_pairs(
            session, file, read, decision=study.inputs.decision, label=labels.get(role)
        )
        for role, file in of_pairs.items()
    }
    stated = sort_by_label(session, stated, labels)
    files |= {role: session.files[role] for role in stated}
    stated = in_order_of_sources(session, stated, read.sided)
    views: dict[str, str] = {role: f"({query})" for role, query in stated.items()}
    views |= {role: records_view(session, role) for role in RECORD_ROLES if role in files}
    check_record_sources(session, views)
    several = has_several_sources(session, views)
    rows = {}
    for role, view in views.items():
        with read_errors(files[role].source):
            rows[role] = session.count(f"SELECT count(*) FROM {view}")
    has_pass = has_column(session, list(of_pairs.values()), "pass")
    views |= {role: f"frame.{role}_file" for role in stated}
    own_scale = has_own_scale(session, stated)
    session.ingested = Ingested(
        views, rows, stated, several, has_pass, attributes, carried, clerk_fields, own_scale, labels
    )
    for role in stated:
        define_pairs(session, role)
    return {role: {"file": files[role].source.name, "rows": rows[role]} for role in views}


def define_pairs(session: Session, role: str, *, trim_ids: bool = False) -> None:
    """Make the view of a file of pairs."""
    ingested = session.ingested
    ids = ("id_l", "id_r")
    plain = {name: cells.text(Column(name)) if trim_ids else name for name in ids}
    if not ingested.several_sources:
        plain["source_l"], plain["source_r"] = map(literal, first_sources(session))
    pairs = f"SELECT * REPLACE ({aliased(plain)}) FROM ({ingested.stated[role]})"
    scored = with_scores(session, session.files[role], pairs)
    keyed = with_keys(session, scored, several=ingested.several_sources, sided=ingested.sided)
    session.define(f"{role}_file", keyed)


def restate(session: Session, role: str, query: str, rows: int) -> None:
    """Read a file of pairs through another query, which gives this many rows."""
    ingested = session.ingested
    session.ingested = replace(
        ingested, stated={**ingested.stated, role: query}, rows={**ingested.rows, role: rows}
    )
    define_pairs(session, role)
    session.outlines.pop(role).delete()


def _check_columns(session: Session, files: Sequence[InputFile]) -> None:
    study = session.study
    check_named_columns(study.columns, files)
    needs_scores = {
        "inputs.threshold": study.inputs.threshold,
        "inputs.weight_threshold": study.inputs.weight_threshold,
        "cut_off.below_probability": study.cut_off.below_probability,
        "cut_off.below_weight": study.cut_off.below_weight,
    }
    own = {
        "inputs.score_threshold": study.inputs.score_threshold,
        "cut_off.below_score": study.cut_off.below_score,
    }
    for setting, value in own.items():
        if value is not None and not study.columns.score:
            raise InputError(f"{setting} needs a score. Name its column as columns.score.")
    used = [setting for setting, value in needs_scores.items() if value is not None]
    if used and not any(has_column(session, files, what) for what in ("probability", "weight")):
        raise InputError(
            f"{used[0]} needs a score, but the pairs have no match_probability or match_weight. "
            "Name their score as columns.probability or columns.weight in the study file. A score "
            "on any other scale is columns.score, with inputs.score_threshold."
        )


def _clerk_fields(session: Session, files: Sequence[InputFile]) -> tuple[str, ...]:
    """Check `review.fields` now, before a draw that could not be shown to anyone."""
    study = session.study
    if study.inputs.left is None:
        fields = [field for file in files for field in sided_columns(study.columns, file)]
        if session.first_frame and session.first_frame.clerk_fields is None:
            # A release from linkqa 0.1.0 began with the fields that have both of the suffixes.
            fields = [
                field
                for file in files
                for field in sided_fields(study, file)
                if file.column(field + study.columns.suffixes[0])
            ]
        if study.review.fields is not None:
            return tuple(fields_for_clerks(study, fields, None, files))
        # Withheld fields are kept too, for review.fields to add. Splink's frequencies are many.
        kept = {fold(field): field for field in fields if not fold(field).startswith("tf_")}
        return tuple(kept.values())
    roles = [role for role in RECORD_ROLES[:2] if role in session.files]
    fields = [field for role in roles for field in record_fields(session, role)]
    fields_for_clerks(study, fields, None, [session.files[role] for role in roles])
    return ()
