"""Columns that a study names, for subgroups, predictors, strata or the cut-off.

A name may be a field of the records, a field that the pairs hold for both records, either of those
with the suffix of one side, or a column of the pair itself. The record files come first, since
they also cover links that are not among the pairs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from linkqa.core.errors import InputError
from linkqa.core.pairs import BUILT_IN
from linkqa.frame.engine.sql import quote
from linkqa.frame.inputs.records import record_field, record_role, records_view, sided_fields
from linkqa.frame.inputs.session import Attribute, Carried, Session
from linkqa.frame.inputs.sources import FILES, PAIR_ROLES, first_sources
from linkqa.frame.reading.input_file import InputFile
from linkqa.frame.reading.readings import AS_WRITTEN, Reading, read_field
from linkqa.study.model import Study
from linkqa.tables.header import fold, no_such_column

_SAMPLED_PAIRS = 100_000


def covariate_names(study: Study) -> Sequence[str]:
    return study.predictors.covariates(study.report.subgroups)


def find_attributes(session: Session, files: Sequence[InputFile]) -> dict[str, Attribute]:
    """Locate every column that the study names, among its records and its `files` of pairs."""
    study = session.study
    if clash := [name for name in study.report.subgroups if fold(name) in BUILT_IN]:
        raise InputError(
            f"The report always breaks its figures down by {clash[0]}. "
            "Remove it from report.subgroups in the study file."
        )
    variables = [variable.column for variable in study.design.stratum_variables()]
    named = {
        "cut_off.differ": study.cut_off.differ,
        "design.strata": [name for name in variables if name not in ("rivals", *BUILT_IN)],
        "report.subgroups": study.report.subgroups,
        "predictors.columns": covariate_names(study),
    }
    if study.columns.true_id and study.inputs.left is None:
        named["columns.true_id"] = [study.columns.true_id]
    attributes = {}
    for setting, wanted in named.items():
        for name in wanted:
            if (attribute := _find(session, files, name)) is None:
                raise no_such_column(name, setting, list(session.files.values()))
            attributes[name] = attribute
    if (true_id := study.columns.true_id) in attributes and attributes[true_id].whole:
        raise InputError(
            f"columns.true_id compares the two records of a pair, but there is only one value of "
            f"{true_id}. Name a field that both records have, without its suffix."
        )
    if lopsided := [name for name in study.cut_off.differ if len(attributes[name].fields) < 2]:
        raise InputError(
            f"cut_off.differ compares the two records of a pair, but there is only one value of "
            f"{lopsided[0]}. Name a field that both records have, without its suffix."
        )
    return attributes


def settle_readings(session: Session) -> None:
    """Find how each file writes the attributes, once the inputs are known to be sound."""
    cuts = {each.column: each.cuts for each in session.study.design.stratum_variables()}
    settled = {
        name: replace(
            attribute,
            readings={
                side: _reading(session, attribute, side, cuts.get(name, ()))
                for side in attribute.fields
            },
        )
        for name, attribute in session.ingested.attributes.items()
    }
    session.ingested = replace(session.ingested, attributes=settled)


def _reading(session: Session, attribute: Attribute, side: str, cuts: Sequence[float]) -> Reading:
    if attribute.is_source:
        return AS_WRITTEN
    name = attribute.fields[side]
    recoded = any(each.recode and each.cuts for each in session.study.design.stratum_variables())
    if attribute.in_records:
        role = record_role(session, "left" if side == "left" else "right")
        query = f"SELECT row, {quote(name)} AS cell FROM {records_view(session, role)}"
        return read_field(session, session.files[role], name, query, cuts=cuts, recoded=recoded)
    views = session.ingested.views
    files = {role: session.files[role] for role in PAIR_ROLES if role in views}
    holder = next(
        role
        for role, file in files.items()
        if (file.column(name) if side == "own" else name in sided_fields(session.study, file))
    )
    # A number that is banded must be read rightly in every row. For the rest, a sample will do.
    rows = "" if cuts else f" WHERE row < {session.scans[holder].table.row_at(_SAMPLED_PAIRS)}"
    query = f"SELECT row, {attribute.cells()[side]} AS cell FROM {views[holder]}{rows}"
    return read_field(session, session.files[holder], name, query, cuts=cuts, recoded=recoded)


def record_attribute(session: Session, name: str) -> Attribute | None:
    """A named column with its readings, if the record files hold it. It needs no ingest."""
    attribute = _find(session, [], name)
    if attribute is None or not attribute.in_records:
        return None
    readings = {side: _reading(session, attribute, side, ()) for side in attribute.fields}
    return replace(attribute, readings=readings)


def carried_for(attributes: Iterable[Attribute]) -> Carried:
    """The columns that must be read from the files of pairs."""
    carried = (each for each in attributes if not (each.in_records or each.is_source))
    fields = [item for each in carried for item in each.fields.items()]
    return Carried(
        sided=tuple(dict.fromkeys(field for side, field in fields if side != "own")),
        own=tuple(dict.fromkeys(field for side, field in fields if side == "own")),
    )


def with_record_fields(session: Session, pairs: str, wanted: Iterable[str] | None = None) -> str:
    """Join the named attributes, or else all of them, on from the record files."""
    ingested = session.ingested
    attributes = [
        ingested.attributes[name] for name in (ingested.attributes if wanted is None else wanted)
    ]
    for side in FILES:
        fields = {a.fields[side] for a in attributes if a.in_records and side in a.fields}
        if fields:
            taken = ", ".join(
                f"record.{quote(f)} AS {quote(f'{side}:{f}')}" for f in sorted(fields)
            )
            key = session.key("record.id", "record.source")
            pairs = (
                f"SELECT pair.*, {taken} FROM ({pairs}) AS pair "
                f"LEFT JOIN frame.{record_role(session, side)}_records AS record "
                f"ON pair.key_{side[0]} = {key}"
            )
    return pairs


def covariate_columns(session: Session) -> dict[str, str]:
    """SQL for "covariate:<name>_l" and "covariate:<name>_r", or "covariate:<name>" if whole."""
    columns = {}
    for name in covariate_names(session.study):
        attribute = session.ingested.attributes[name]
        for side, value in attribute.values().items():
            columns[f"covariate:{name}" + ("" if attribute.whole else f"_{side[0]}")] = value
    return columns


def _find(session: Session, files: Sequence[InputFile], name: str) -> Attribute | None:
    if attribute := _find_field(session, files, name):
        return attribute
    for suffixes in (session.study.columns.suffixes, ("_l", "_r")):
        for side, suffix in zip(FILES, suffixes, strict=True):
            both = name.endswith(suffix) and _find_field(session, files, name.removesuffix(suffix))
            if both and side in both.fields:
                return Attribute({side: both.fields[side]}, both.in_records, whole=True)
    if any(file.column(name) for file in files):
        return Attribute({"own": fold(name)}, in_records=False, whole=True)
    return _find_source(session, name)


def _find_source(session: Session, name: str) -> Attribute | None:
    """A record's source is part of its identity, so it is not among its fields."""
    study = session.study
    if fold(name) != fold(study.columns.record_source or "source_dataset"):
        return None
    in_records = study.inputs.left is not None
    # The links that a large cluster implies are not listed, so only records can give their sources.
    if not first_sources(session)[0] or (study.inputs.clusters and not in_records):
        return None
    return Attribute(dict.fromkeys(FILES, "source"), in_records, is_source=True)


def _find_field(session: Session, files: Sequence[InputFile], name: str) -> Attribute | None:
    in_records = {
        side: field
        for side in (FILES if session.study.inputs.left else ())
        if (field := record_field(session, record_role(session, side), name))
    }
    if in_records:
        return Attribute(dict(in_records.items()), in_records=True)
    for file in files:
        for field in sided_fields(session.study, file):
            if fold(field) == fold(name):
                return Attribute({"left": field, "right": field}, in_records=False)
    return None
