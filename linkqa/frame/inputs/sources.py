"""A record's source is part of its identity, but often only the linker's own output states it.

The first input decides whether there are sources. An input without the columns takes the one
source that the first has on that side. Where a side has several, every input must state them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from linkqa.core.errors import InputError
from linkqa.estimation.records import File
from linkqa.frame.engine.sql import literal
from linkqa.frame.inputs.session import Session, open_session
from linkqa.frame.model import Frame
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import first_values, open_file, select_rows
from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.study.inputs import FIRST_ROW
from linkqa.study.model import Study

PAIR_ROLES = ("pairs", "links", "non_links")
FILES: tuple[File, File] = ("left", "right")
RecordRole = Literal["left", "right", "clusters"]


def input_file(session: Session, role: str) -> InputFile:
    """The study's input in this role, which is opened once."""
    if role not in session.files:
        columns = session.study.columns
        expected = [columns.id_l, columns.id_r]
        if role not in PAIR_ROLES:
            expected = [name for name in [record_id(session, role)] if name not in FIRST_ROW]
        file = open_file(session, session.study.inputs.files()[role], expected)
        # A release that is already drawn goes on with the rows as it counted them.
        if file.doubt and not expected and not session.first_frame:
            raise InputError(
                f"The pairs name records by their row, but in {file.source.name} {file.doubt}"
            )
        session.files[role] = file
    return session.files[role]


def record_id(session: Session, role: str) -> str:
    columns = session.study.columns
    return (role == "right" and columns.record_id_right) or columns.record_id


def first_role(session: Session) -> str:
    given = session.study.inputs.files()
    return next(role for role in (*PAIR_ROLES, "clusters") if role in given)


def source_columns(session: Session, file: InputFile, *, of_pairs: bool) -> list[Column]:
    """The left and right source columns of pairs, the one of records, or none."""
    columns = session.study.columns
    if "" in (columns.source_l, columns.source_r):
        return []
    wanted = [columns.record_source or "source_dataset"]
    if of_pairs:
        wanted = [columns.source_l or "source_dataset_l", columns.source_r or "source_dataset_r"]
    found = [column for name in wanted if (column := file.column(name))]
    return found if len(found) == len(wanted) else []


def first_sources(session: Session) -> tuple[str, str]:
    """The left and right source in the first input's first row, or empty text if it has none."""
    if session.sources is None:
        role = first_role(session)
        file = input_file(session, role)
        found = source_columns(session, file, of_pairs=role in PAIR_ROLES)
        if clusters_span_two_files(session.study) and (role == "clusters" or not found):
            session.sources = _sources_of_clusters(session)
        else:
            values = first_values(session, file, [*map(cells.text, found)]) if found else ("",)
            session.sources = values[0], values[-1]
    return session.sources


def clusters_span_two_files(study: Study) -> bool:
    """Whether the links are those that clusters imply between a left and a right record."""
    return study.inputs.clusters is not None and not study.linkage.one_file


def _sources_of_clusters(session: Session) -> tuple[str, str]:
    """Unless the study says which is the left one, it is the one that sorts first, as in Splink."""
    file = input_file(session, "clusters")
    own = source_columns(session, file, of_pairs=False)
    if not own:
        return "", ""
    stated = select_rows(session, file, {"source": cells.text(own[0])})
    distinct = f"SELECT DISTINCT source FROM ({stated}) WHERE source NOT NULL ORDER BY 1 LIMIT 3"
    sources = [source for (source,) in session.rows(distinct)]
    if len(sources) != 2:
        raise _not_two_sources(file)
    left = session.study.inputs.left_source or sources[0]
    if left not in sources:
        raise InputError(
            f"No record of {file.source.name} has the source that inputs.left_source names. "
            "Spell it as that file does."
        )
    return left, sources[left == sources[0]]


def _not_two_sources(clusters: InputFile) -> InputError:
    return InputError(
        f"The records of {clusters.source.name} do not come from the two sources of a linkage of "
        "two files. Check that each has its source, spelt as in any pairs. For one source, or for "
        "three or more, set linkage: dedupe or across_sources, with all records as inputs.left."
    )


@contextmanager
def open_records(study: Study, scratch: Path, frame: Frame | None) -> Iterator[Session]:
    """A session for the record files. With a frame, it need not open the pairs.

    Any drawn pair tells their sources as well as their first row would.
    """
    with open_session(study, scratch, frame) as session:
        if frame:
            left, right = frame.reserve(["source_l", "source_r"], depth=1).iloc[0]
            session.sources = left, right
        yield session


def source_sql(session: Session, file: InputFile, *, of_pairs: bool) -> tuple[str, str]:
    """Expressions for the source of a file's left and right records."""
    left, right = first_sources(session)
    own = source_columns(session, file, of_pairs=of_pairs) if left else []
    return (cells.label(own[0]), cells.label(own[-1])) if own else (literal(left), literal(right))


def has_several_sources(session: Session, views: dict[str, str]) -> bool:
    """Whether ids alone are ambiguous. `views` maps each input's role to its view."""
    left, right = first_sources(session)
    if not left:
        _require_sources(session)
        return False
    stating = [
        role
        for role in views
        if source_columns(session, session.files[role], of_pairs=role in PAIR_ROLES)
    ]
    other = f"source_l <> {literal(left)} OR source_r <> {literal(right)}"
    others = {"right": f"source <> {literal(right)}"} | dict.fromkeys(PAIR_ROLES, other)
    if clusters_span_two_files(session.study) and "clusters" in stating:
        stating.remove("clusters")
        third = f"coalesce(source, '') NOT IN ({literal(left)}, {literal(right)})"
        if left == right or session.exists(f"FROM {views['clusters']} WHERE {third}"):
            raise _not_two_sources(session.files["clusters"])
    several = (session.study.linkage.one_file and left != right) or any(
        session.rows(
            f"SELECT 1 FROM {views[role]} "
            f"WHERE {others.get(role, f'source <> {literal(left)}')} LIMIT 1"
        )
        for role in stating
    )
    if several and (silent := [role for role in views if role not in stating]):
        raise sources_needed(session.files[silent[0]])
    if not several:
        _require_sources(session)
    return several


def _require_sources(session: Session) -> None:
    if session.study.linkage.across_sources:
        raise InputError(
            f"linkage: across_sources needs each record's source, but "
            f"{session.files[first_role(session)].source.name} does not name two or more. Name the "
            "columns as columns.source_l, source_r and record_source, or set linkage: dedupe."
        )


def sources_needed(file: InputFile) -> InputError:
    return InputError(
        f"{file.source.name} does not say which source each record comes from, and the other "
        "inputs have several. Add the source columns to it. If the ids alone identify the "
        'records, set columns.source_l and columns.source_r to "" in the study file.'
    )
