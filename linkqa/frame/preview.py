"""Tables that are read without a study, for `linkqa init` and `linkqa regress`.

A table in any format is opened exactly as a study's inputs are. `PairTable` and `Records` then
answer the questions by which `init` tests its guesses.
"""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.engine.database import Database, open_database
from linkqa.frame.engine.sql import aliased, quote
from linkqa.frame.inputs.pair_tables import HAS_BOTH_IDS, is_link
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import open_file, read_errors, select_rows, typed_column
from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.frame.reading.labelled import find_label
from linkqa.regression.formulas.formula import find_column
from linkqa.study.inputs import FIRST_ROW, Columns, Resources
from linkqa.tables.header import Header
from linkqa.tables.text import code_page

SAMPLE_ROWS = 200_000


SOURCES = ("source_dataset", "source file", "z_zsource", "z_source")
"""The names that Splink, dedupe and Zingg give to the file from which a record came."""

_SAMPLE_IDS = 1000


@dataclass(frozen=True)
class Table(Header):
    """A table's columns. `opened` is for the readers in this module alone."""

    is_text: bool
    opened: tuple[Database, InputFile]


@dataclass(frozen=True)
class Tables:
    """Opens tables, which stay readable until the block of `open_tables` ends."""

    _database: Database

    def open(self, path: Path, expected: Sequence[str] = ()) -> Table:
        """Find a table's columns. In text, the header is the first row with the expected names."""
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        file = open_file(self._database, path, expected)
        return Table(path, file.columns, bool(file.layouts), (self._database, file))


@contextmanager
def open_tables(encoding: str | None = None, scratch: Path | None = None) -> Iterator[Tables]:
    """Begin reading tables.

    Args:
        encoding: The code page of any text that is not Unicode.
        scratch: The folder under which copies are kept meanwhile. The system's is the default.
    """
    folder, page = scratch or Path(tempfile.gettempdir()), encoding and code_page(encoding)
    with open_database(folder, Resources.model_construct(), page) as database:
        yield Tables(database)


def read_linked_file(
    path: Path,
    columns: Mapping[str, bool],
    *,
    optional: Mapping[str, bool] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read some columns of a table of linked rows.

    Args:
        path: The table.
        columns: Each name, with True for labels and False for numbers.
        optional: The same for columns that are read only if the table has them.
        encoding: The code page of any text that is not Unicode.

    Returns:
        The columns under the given names, with the rows in the file's order.
    """
    with open_tables(encoding) as tables:
        database, file = tables.open(path, list(columns)).opened
        kinds = {name: kind for name, kind in (optional or {}).items() if file.column(name)}
        kinds |= columns
        found = [file.column_at(file.columns.index(find_column(n, file.columns))) for n in kinds]
        texts = {f"field_{position}": cells.text(column) for position, column in enumerate(found)}
        with read_errors(path):
            query = f"{select_rows(database, file, texts)} ORDER BY row"
            rows = database.connection.sql(query).to_arrow_table().to_pandas()
        if rows.empty:
            raise InputError(f"{path.name} has no rows.")
        return pd.DataFrame(
            {
                name: typed_column(file, own, name, rows[field], rows["row"], as_labels=kinds[name])
                for name, field, own in zip(kinds, texts, found, strict=True)
            }
        )


class PairTable:
    """Some columns of a table of pairs.

    Args:
        table: The table.
        texts: The columns to read as text, each under an alias. `id_l` and `id_r` are needed.
        numbers: The columns to read as "number:<name>".
        decisions: The columns to read as "text:<name>" and as "is_link:<name>".
        link_value: The one value that makes a link, where a decision is not yes or no.

    Attributes:
        rows: The first SAMPLE_ROWS rows, which are the same on every run.
    """

    rows: pd.DataFrame

    def __init__(
        self,
        table: Table,
        texts: Mapping[str, str],
        numbers: Iterable[str] = (),
        decisions: Iterable[str] = (),
        link_value: str | None = None,
    ) -> None:
        self._database, self._file = table.opened
        column = self._file.column
        self._cells = {alias: cells.text(column(name)) for alias, name in texts.items()}
        self._cells |= {f"number:{name}": cells.number(column(name)) for name in numbers}
        for name in decisions:
            self._cells[f"text:{name}"] = cells.text(column(name))
            self._cells[f"is_link:{name}"] = is_link(
                self._file.require(name, "inputs.decision"), link_value
            )
        self._read()

    def count_linked_twice(self, decision: str) -> int:
        """The right records that one of the `decisions` links more than once."""
        return self._database.count(
            f"SELECT count(*) FROM (SELECT id_r FROM ({self._query}) "
            f"WHERE {quote(f'is_link:{decision}')} GROUP BY id_r HAVING count(*) > 1)"
        )

    def only_crosses_sources(self) -> bool:
        """Whether the pairs have sources, and none in the whole file lies within one."""
        within = f"FROM ({self._query}) WHERE coalesce(source_l = source_r, true)"
        return not self._database.exists(within)

    def drop_labelled_no(self) -> str | None:
        """Drop from `rows` any that a label says are no link, and give that label's name."""
        label = find_label(self._database, self._file, Columns.model_construct(), of_linker=True)
        if not (label and label.noes):
            return None
        self._cells["yes"] = label.sql
        self._read()
        self.rows = self.rows[self.rows["yes"].astype(bool)]
        return label.name

    def drop_unpaired(self) -> int:
        """Drop from `rows` any that lack an id, and count those in the whole table."""
        rows = f"FROM ({self._query}) WHERE ({HAS_BOTH_IDS})"
        if unpaired := self._database.count(f"SELECT count(*) {rows} IS NOT TRUE"):
            self.rows = self._database.head(rows, SAMPLE_ROWS)
        return unpaired

    def _read(self) -> None:
        with read_errors(self._file.source):
            self._query = select_rows(self._database, self._file, self._cells)
            self.rows = self._database.head(self._query, SAMPLE_ROWS)


class Records:
    """A table of records, or of clusters, whose id is not yet known.

    Attributes:
        file: The table.
        name: Its file's name.
        names: Its columns, as a study would name them.
        count: The number of its records.
    """

    def __init__(self, table: Table) -> None:
        self._database, file = table.opened
        places = range(len(file.columns))
        texts = {f"field_{place}": cells.text(file.column_at(place)) for place in places}
        with read_errors(file.source):
            rows = select_rows(self._database, file, texts)
            self.count = self._database.count(f"SELECT count(*) FROM ({rows})")
        self._query = f"SELECT *, {file.position_sql} AS position FROM ({rows})"
        self.file, self.name, self.names = table, file.source.name, [*map(file.name_at, places)]

    @property
    def source(self) -> str | None:
        """The column that says which file each record came from, if there is one."""
        return next(filter(None, map(self.file.find, SOURCES)), None)

    def spelt(self, name: str) -> str | None:
        """A column's name as `names` has it. A way of counting rows stays as it is."""
        place = self.file.index(name)
        return name if name in FIRST_ROW else None if place is None else self.names[place]

    def id_shares(self, ids: "pd.Series[str]") -> dict[str, float]:
        """The share of some ids that each column holds, and that each way of counting rows reaches.

        Leading zeros are ignored here, so that the run can name their loss as the fault that it is.
        """
        distinct = ids.dropna().drop_duplicates().astype("str")
        if distinct.empty:
            return {}
        sample = distinct.iloc[:: max(1, len(distinct) // _SAMPLE_IDS)]
        self._database.connection.register("sample", sample.to_frame("id"))
        held = (
            f"(SELECT count(*) FROM sample SEMI JOIN ({self._query}) "
            f"ON {cells.loose('id')} = {cells.loose(self._sql(name))})"
            for name in self.names
        )
        with read_errors(self.file.source):
            counts = self._database.rows(f"SELECT {', '.join(held)}")[0]
        shares = {name: held / len(sample) for name, held in zip(self.names, counts, strict=True)}
        numbers = pd.to_numeric(distinct, errors="coerce")
        for name, first in FIRST_ROW.items():
            reached = numbers.between(first, first + self.count - 1) & (numbers % 1 == 0)
            shares[name] = float(reached.mean())
        return shares

    def look_up(self, name: str, wanted: pd.DataFrame) -> pd.DataFrame:
        """The record for each row of `wanted`, which has `id` and `source`, if `name` is their id.

        The result is indexed by the records' positions. One that is not found is a row of blanks.
        """
        asked = wanted.astype("str").assign(turn=range(len(wanted)))
        self._database.connection.register("asked", asked)
        stated = cells.identifier(Column("id"), row_number=name in FIRST_ROW)
        same_source = f"source = {self._sql(self.source)}" if self.source else "true"
        fields = aliased({field: self._sql(field) for field in self.names if field != name})
        found = self._database.table(
            f"""SELECT position AS {quote("(position)")}, {fields or "NULL"}
            FROM (SELECT *, {stated} AS stated FROM asked) LEFT JOIN ({self._query})
            ON {cells.loose("stated")} = {cells.loose(self._sql(name))}
            QUALIFY row_number() OVER (PARTITION BY turn ORDER BY {same_source} DESC, position) = 1
            ORDER BY turn"""
        )
        return found.set_index("(position)")

    def identifies(self, name: str) -> bool:
        """Whether a column has a value for each record, and no two of a source share one."""
        source = self._sql(self.source) if self.source else "''"
        distinct = f"SELECT DISTINCT {self._sql(name)} AS id, {source} FROM ({self._query})"
        return self._database.count(f"SELECT count(id) FROM ({distinct})") == self.count

    def first_sources(self) -> list[str]:
        """The first three sources, in order."""
        source = self._sql(self.source) if self.source else cells.NO_TEXT
        found = f"SELECT DISTINCT {source} AS source FROM ({self._query}) WHERE source NOT NULL"
        return [source for (source,) in self._database.rows(f"{found} ORDER BY 1 LIMIT 3")]

    def cluster_links(self, record_id: str, cluster: str) -> pd.DataFrame:
        """Links from each member of a cluster to the next. All its links could be far too many."""
        source = self._sql(self.source) if self.source else cells.NO_TEXT
        links = f"""SELECT {self._sql(record_id)} AS id_l, {source} AS source_l,
                lead(id_l) OVER members AS id_r, lead(source_l) OVER members AS source_r
            FROM ({self._clustered(cluster)}) WHERE cluster NOT NULL
            WINDOW members AS (PARTITION BY cluster ORDER BY source_l, id_l)
            QUALIFY id_r NOT NULL ORDER BY ALL"""
        return self._database.head(links, SAMPLE_ROWS)

    def has_unlinked(self, cluster: str) -> bool:
        """Whether some record is in no cluster, or alone in one."""
        clusters = f"SELECT cluster FROM ({self._clustered(cluster)}) GROUP BY 1"
        return self._database.exists(f"{clusters} HAVING count(*) = 1 OR cluster IS NULL")

    def _clustered(self, cluster: str) -> str:
        return f"SELECT *, {cells.category(self._sql(cluster))} AS cluster FROM ({self._query})"

    def _sql(self, name: str) -> str:
        """SQL for a column, or for a record's position under a way of counting rows."""
        if name in FIRST_ROW:
            return f"CAST(position + {FIRST_ROW[name]} AS VARCHAR)"
        return f"field_{self.names.index(name)}"
