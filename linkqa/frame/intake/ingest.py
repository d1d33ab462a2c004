"""Open a study's inputs as views, one for each role, with the same columns whatever their format.

`frame.pairs_file`, `frame.links_file` and `frame.non_links_file` hold pairs. `frame.left_records`,
`frame.right_records` and `frame.clusters_records` hold records.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from linkqa.core.errors import InputError, check_each
from linkqa.core.pairs import SCORE_EDGES
from linkqa.frame.blinding import fields_for_clerks
from linkqa.frame.engine.database import without_rows
from linkqa.frame.engine.sql import aliased, literal
from linkqa.frame.inputs.attributes import carried_for, find_attributes
from linkqa.frame.inputs.decision import forget_listed_links
from linkqa.frame.inputs.pair_tables import (
    check_named_columns,
    has_column,
    read_pairs,
    with_keys,
    with_scores,
)
from linkqa.frame.inputs.records import record_fields, records_view, sided_fields
from linkqa.frame.inputs.session import Carried, Ingested, Session
from linkqa.frame.inputs.sides import sided_columns
from linkqa.frame.inputs.sources import (
    PAIR_ROLES,
    RecordRole,
    first_sources,
    has_several_sources,
    input_file,
)
from linkqa.frame.intake.orientation import check_record_sources, in_order_of_sources
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors, refuse_rows
from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.frame.reading.labelled import Label, find_label
from linkqa.results.inputs import InputRows
from linkqa.tables.header import fold

RECORD_ROLES: tuple[RecordRole, ...] = ("left", "right", "clusters")


_OTHER_LIST = {"links": "non_links", "non_links": "links"}


def ingest(session: Session) -> dict[str, InputRows]:
    """Open every input, and say how many rows each has."""
    study = session.study
    roles = [role for role in study.inputs.files() if role != "known"]
    files = check_each(partial(input_file, session), roles)
    of_pairs = {role: files[role] for role in PAIR_ROLES if role in files}
    _check_columns(session, list(of_pairs.values()))
    attributes = find_attributes(session, list(of_pairs.values()))
    carried = carried_for(attributes.values())
    clerk_fields = _clerk_fields(session, list(of_pairs.values()))
    read = Carried(tuple(dict.fromkeys([*clerk_fields, *carried.sided])), carried.own)

    labels = _list_labels(session)
    session.scans = check_each(
        lambda role: read_pairs(
            session, files[role], read, decision=study.inputs.decision, label=labels.get(role)
        ),
        of_pairs,
    )
    stated = {role: scan.query for role, scan in session.scans.items()}
    stated = _sort_by_label(session, stated, labels)
    files |= {role: session.files[role] for role in stated}
    stated = in_order_of_sources(session, stated, read.sided)
    views: dict[str, str] = {role: f"({query})" for role, query in stated.items()}
    views |= check_each(partial(records_view, session), filter(files.get, RECORD_ROLES)).items()
    check_record_sources(session, views)
    several = has_several_sources(session, views)

    def count_rows(role: str) -> int:
        with read_errors(files[role].source):
            return session.count(f"SELECT count(*) FROM {views[role]}")

    rows = check_each(count_rows, views)
    has_pass = has_column(session, list(of_pairs.values()), "pass")
    views |= {role: f"frame.{role}_file" for role in stated}
    own_scale = _has_own_scale(session, stated)
    session.ingested = Ingested(
        views, rows, stated, several, has_pass, attributes, carried, clerk_fields, own_scale, labels
    )
    for role in stated:
        define_pairs(session, role)
    return {role: InputRows(file=files[role].source.name, rows=rows[role]) for role in views}


def define_pairs(session: Session, role: str, *, trim_ids: bool = False) -> None:
    """Make the view of a file of pairs, and its scan."""
    ingested = session.ingested
    ids = ("id_l", "id_r")
    plain = {name: cells.text(Column(name)) if trim_ids else name for name in ids}
    if not ingested.several_sources:
        plain["source_l"], plain["source_r"] = map(literal, first_sources(session))
    pairs = f"SELECT * REPLACE ({aliased(plain)}) FROM ({ingested.stated[role]})"
    scored = with_scores(session, session.files[role], pairs)
    keyed = with_keys(session, scored, several=ingested.several_sources, sided=ingested.sided)
    scan = session.scans[role] = replace(session.scans[role], query=keyed)
    remaining = without_rows(f"({keyed})", f"{role}_set_aside") if scan.kept else keyed
    session.define(f"{role}_file", remaining)


def restate(session: Session, role: str, query: str, rows: int) -> None:
    """Read a file of pairs through another query, which gives this many rows."""
    ingested = session.ingested
    session.ingested = replace(
        ingested, stated={**ingested.stated, role: query}, rows={**ingested.rows, role: rows}
    )
    define_pairs(session, role)
    session.hashed.pop(role).delete()
    forget_listed_links(session)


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


def _has_own_scale(session: Session, stated: Mapping[str, str]) -> bool:
    """Whether the score keeps its own scale. `stated` has a query for each file of pairs.

    A study that names a column as `columns.weight` claims that it holds log odds. The data can
    refute that: log odds fall well to both sides of 0, where a match is as likely as not.

    Raises InputError if it does, and the study sets a limit in terms of probability.
    """
    study = session.study
    if session.first_frame:
        return session.first_frame.score_edges is not None
    own = bool(study.columns.score) or _refutes_log_odds(session, stated)
    limits = {
        "inputs.threshold": (study.inputs.threshold, "inputs.score_threshold"),
        "cut_off.below_probability": (study.cut_off.below_probability, "cut_off.below_score"),
    }
    for setting, (value, instead) in limits.items():
        if own and value is not None:
            name = study.columns.score or study.columns.weight
            raise InputError(
                f"{setting} is a probability, but the values of {name} are not on the scale of "
                f"probabilities or log odds. Name it as columns.score, and give {instead} on its "
                f"own scale in place of {setting}."
            )
    return own


def _refutes_log_odds(session: Session, stated: Mapping[str, str]) -> bool:
    """Splink's weight is trusted, and so is one with a stated base or a probability beside it."""
    study, files = session.study, [session.files[role] for role in stated]
    named = study.columns.weight
    vouched = study.columns.weight_base == "e" or has_column(session, files, "probability")
    if not named or fold(named) == "match_weight" or vouched:
        return False
    if not SCORE_EDGES[0] <= (study.inputs.weight_threshold or 0) <= SCORE_EDGES[-1]:
        return True
    ends = []
    for role, query in stated.items():
        with read_errors(session.files[role].source):
            found = session.rows(f"SELECT min(stated_weight), max(stated_weight) FROM ({query})")
        ends += [end for end in found[0] if end is not None]
    return bool(ends) and (min(ends) >= -1 or max(ends) <= 1)


def _list_labels(session: Session) -> dict[str, Label]:
    """The label of the links, and of the non-links, if it says that some of their rows are not.

    A release that is drawn again honours only the labels that it began with.
    """
    began, labels = session.first_frame, {}
    for role in _OTHER_LIST:
        if role in session.files and (began is None or role in began.relabelled):
            label = find_label(session, session.files[role], session.study.columns, of_linker=True)
            if label and (label.noes if role == "links" else label.yeses):
                labels[role] = label
    return labels


def _sort_by_label(
    session: Session, stated: Mapping[str, str], labels: Mapping[str, Label]
) -> dict[str, str]:
    """Keep in the links only the rows labelled yes, and in the non-links only those labelled no.

    Args:
        session: The session. Where the links are its only pairs, their file gives non-links too.
        stated: A query for each file of pairs, with `is_match` where it has a label.
        labels: What `_list_labels` found.

    Returns:
        A query for the pairs in each role.

    Raises:
        InputError: One list has a row that belongs in the other, which lacks it.
    """
    kept = dict(stated)
    for role, label in labels.items():
        other = _OTHER_LIST[role]
        belongs = "is_match" if role == "links" else "NOT is_match"
        rows = f"SELECT * EXCLUDE (is_match) FROM ({stated[role]})"
        kept[role], strays = f"{rows} WHERE {belongs}", f"{rows} WHERE NOT {belongs}"
        if other in stated:
            refuse_rows(
                session,
                session.files[role],
                f"FROM ({strays}) ANTI JOIN ({stated[other]}) USING (id_l, id_r)",
                f"a {label.name} that belongs in {session.files[other].source.name}",
                f"Move each such row there. If {label.name} is not the linker's decision, rename "
                "the column.",
            )
        elif "pairs" not in stated:
            kept[other], session.files[other] = strays, session.files[role]
            session.scans[other] = session.scans[role]
    return kept
