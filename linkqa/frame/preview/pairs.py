"""The opening rows of a table of pairs, and the few counts that need all of it."""

from collections.abc import Iterable, Mapping

import pandas as pd

from linkqa.frame.engine.sql import quote
from linkqa.frame.inputs.pair_tables import HAS_BOTH_IDS, is_link
from linkqa.frame.preview.tables import Table
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors, select_rows
from linkqa.frame.reading.labelled import find_label
from linkqa.study.inputs import Columns

SAMPLE_ROWS = 200_000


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
