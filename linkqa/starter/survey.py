"""The opening rows of a linker's pairs, against which each guess is tested."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame import cells
from linkqa.frame.files import Column, InputFile, open_file, read_errors, select_rows
from linkqa.frame.session import Session
from linkqa.starter.linkers import USUAL_IDS, Convention, recognise

SAMPLE_ROWS = 200_000
_MOST_FIELDS = 6


@dataclass(frozen=True, eq=False)
class Pairs:
    """A file of pairs, a `query` for all of them, and the opening `rows` of that query.

    The rows have `id_l`, `id_r`, `source_l` and `source_r`, "l:<name>" and "r:<name>" for some of
    the records' fields, and any further columns that were asked for.
    """

    file: InputFile
    convention: Convention
    query: str
    rows: pd.DataFrame

    @property
    def name(self) -> str:
        return self.file.source.name

    @property
    def is_whole(self) -> bool:
        """Whether the rows are all that the file has."""
        return len(self.rows) < SAMPLE_ROWS


def open_given(session: Session, path: Path, expected: Sequence[str] = ()) -> InputFile:
    """A file that was named on the command line, so that no study file can be at fault."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return open_file(session, path, expected)


def open_table(session: Session, path: Path, ids: tuple[str, str] | None = None) -> InputFile:
    """A file's columns, under any title."""
    file = open_given(session, path, [name for name in ids or () if name])
    if file.layouts and not recognise(file, ids):
        for usual in USUAL_IDS:
            with suppress(InputError):
                return open_file(session, path, usual)
    return file


def named_column(file: InputFile, name: str, option: str) -> Column:
    """The column that an option names."""
    if column := file.column(name):
        return column
    raise InputError(f"{file.source.name} has no column named {name}. Check {option}.")


def survey_pairs(
    session: Session, file: InputFile, convention: Convention, further: Mapping[str, str]
) -> Pairs:
    """Read a file's opening pairs. `further` has the SQL for any more columns, by name."""
    wanted = {
        "id_l": cells.text(named_column(file, convention.id_l, "--ids")),
        "id_r": cells.text(named_column(file, convention.id_r, "--ids")),
        "source_l": cells.text(file.column("source_dataset_l")),
        "source_r": cells.text(file.column("source_dataset_r")),
    }
    for name, (left, right) in islice(convention.fields(file).items(), _MOST_FIELDS):
        wanted[f"l:{name}"] = cells.text(file.column(left))
        wanted[f"r:{name}"] = cells.text(file.column(right))
    with read_errors(file.source):
        query = select_rows(session, file, wanted | dict(further))
        rows = opening_rows(session, query)
    if rows.empty:
        raise InputError(f"{file.source.name} has a header but no pairs. Export it again.")
    return Pairs(file, convention, query, rows)


def opening_rows(session: Session, query: str) -> pd.DataFrame:
    """The first rows of a query, which are the same on every run."""
    session.connection.execute("SET preserve_insertion_order = true")
    rows = session.connection.execute(f"FROM ({query}) LIMIT {SAMPLE_ROWS}").df()
    session.connection.execute("SET preserve_insertion_order = false")
    return rows
