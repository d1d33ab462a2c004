"""A file of records, and the ways in which the ids of some pairs could refer to its rows."""

import pandas as pd

from linkqa.frame.engine.sql import aliased, quote
from linkqa.frame.preview.pairs import SAMPLE_ROWS
from linkqa.frame.preview.tables import Table
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors, select_rows
from linkqa.frame.reading.input_file import Column
from linkqa.study.inputs import FIRST_ROW

SOURCES = ("source_dataset", "source file", "z_zsource", "z_source")
"""The names that Splink, dedupe and Zingg give to the file from which a record came."""

_SAMPLE_IDS = 1000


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
