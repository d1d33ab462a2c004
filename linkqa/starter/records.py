"""A file of records, and the ways in which the ids of some pairs could refer to its rows."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.frame import cells
from linkqa.frame.files import Column, InputFile, read_errors, select_rows
from linkqa.frame.session import Session
from linkqa.frame.sql import aliased, quote
from linkqa.starter.survey import open_given
from linkqa.study.inputs import FIRST_ROW

SOURCES = ("source_dataset", "source file", "z_zsource", "z_source")
"""The names that Splink, dedupe and Zingg give to the file from which a record came."""

_SAMPLE_IDS = 1000


@dataclass(frozen=True)
class Records:
    """A file of `count` records, and a `query` for their cells as text.

    `names` are the columns as a study would name them, and `sql` finds each in the query.
    """

    file: InputFile
    names: tuple[str, ...]
    query: str
    count: int

    @property
    def name(self) -> str:
        return self.file.source.name

    @property
    def source(self) -> str | None:
        """The column that says which file each record came from, if there is one."""
        return next(filter(None, map(self.file.find, SOURCES)), None)

    def spelt(self, name: str) -> str | None:
        """A column's name as `names` has it. A way of counting rows stays as it is."""
        place = self.file.index(name)
        return name if name in FIRST_ROW else None if place is None else self.names[place]

    def sql(self, name: str) -> str:
        """SQL for a column, or for a record's position under a way of counting rows."""
        if name in FIRST_ROW:
            return f"CAST(position + {FIRST_ROW[name]} AS VARCHAR)"
        return f"field_{self.names.index(name)}"


def open_records(session: Session, path: Path) -> Records:
    """Open a file of records, or a table of clusters, that was named on the command line."""
    file = open_given(session, path)
    places = range(len(file.columns))
    with read_errors(path):
        rows = select_rows(
            session, file, {f"field_{place}": cells.text(file.column_at(place)) for place in places}
        )
        count = session.count(f"SELECT count(*) FROM ({rows})")
    position = "row" if len(file.parts) == 1 else "row_number() OVER (ORDER BY row) - 1"
    query = f"SELECT *, {position} AS position FROM ({rows})"
    return Records(file, tuple(map(file.name_at, places)), query, count)


def id_shares(session: Session, records: Records, ids: "pd.Series[str]") -> dict[str, float]:
    """The share of some ids that each column holds, and that each way of counting rows reaches.

    Leading zeros are ignored here, so that the run can name their loss as the fault that it is.
    """
    distinct = ids.dropna().drop_duplicates().astype("str")
    if distinct.empty:
        return {}
    sample = distinct.iloc[:: max(1, len(distinct) // _SAMPLE_IDS)]
    session.connection.register("sample", sample.to_frame("id"))
    held = (
        f"(SELECT count(*) FROM sample SEMI JOIN ({records.query}) "
        f"ON {cells.loose('id')} = {cells.loose(records.sql(name))})"
        for name in records.names
    )
    with read_errors(records.file.source):
        counts = session.rows(f"SELECT {', '.join(held)}")[0]
    shares = {name: held / len(sample) for name, held in zip(records.names, counts, strict=True)}
    numbers = pd.to_numeric(distinct, errors="coerce")
    for name, first in FIRST_ROW.items():
        reached = numbers.between(first, first + records.count - 1) & (numbers % 1 == 0)
        shares[name] = float(reached.mean())
    return shares


def look_up(session: Session, records: Records, name: str, wanted: pd.DataFrame) -> pd.DataFrame:
    """The record for each row of `wanted`, which has `id` and `source`, if `name` is their id.

    The result is indexed by the records' positions. One that is not found is a row of blanks.
    """
    asked = wanted.astype("str").assign(turn=range(len(wanted)))
    session.connection.register("asked", asked)
    stated = cells.identifier(Column("id"), row_number=name in FIRST_ROW)
    same_source = f"source = {records.sql(records.source)}" if records.source else "true"
    fields = aliased({field: records.sql(field) for field in records.names if field != name})
    found = session.connection.execute(
        f"""SELECT position AS {quote("(position)")}, {fields or "NULL"}
        FROM (SELECT *, {stated} AS stated FROM asked) LEFT JOIN ({records.query})
        ON {cells.loose("stated")} = {cells.loose(records.sql(name))}
        QUALIFY row_number() OVER (PARTITION BY turn ORDER BY {same_source} DESC, position) = 1
        ORDER BY turn"""
    ).df()
    return found.set_index("(position)")


def identifies(session: Session, records: Records, name: str) -> bool:
    """Whether a column has a value for each record, and no two records of a source share one."""
    source = records.sql(records.source) if records.source else "''"
    distinct = f"SELECT DISTINCT {records.sql(name)} AS id, {source} FROM ({records.query})"
    return session.count(f"SELECT count(id) FROM ({distinct})") == records.count
