"""An input's parts and columns, as SQL names them."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from linkqa.frame.engine.parts import FILE_SHIFT
from linkqa.frame.engine.sql import quote
from linkqa.tables.formats import open_bytes
from linkqa.tables.header import Header, no_such_column
from linkqa.tables.layout import Layout


@dataclass(frozen=True)
class Column:
    """How SQL names a column of an input, and its DuckDB type."""

    sql: str
    type: str = "VARCHAR"
    by_rule_2: bool = False


@dataclass(frozen=True)
class InputFile(Header):
    """The columns of an input. Text has one layout for each of its parts, and Parquet has none."""

    types: tuple[str, ...]
    parts: tuple[Path, ...]
    layouts: tuple[Layout, ...] = ()
    parquet: tuple[Path, ...] = ()
    """For an input that is not text, each part or its Parquet copy."""
    partitions: tuple[tuple[str | None, ...], ...] = ()
    """The last columns may come from the names of folders. Each has one value for each part."""
    by_rule_2: bool = False
    """Whether it is read as draw rule 2 read it, for a release that began under that rule."""

    @property
    def position_sql(self) -> str:
        """A `row`'s position among all the parts, from 0."""
        return "row" if len(self.parts) == 1 else "row_number() OVER (ORDER BY row) - 1"

    def column(self, name: str | None) -> Column | None:
        position = self.index(name) if name else None
        return None if position is None else self.column_at(position)

    def column_at(self, position: int) -> Column:
        name = f"cell_{position}" if self.layouts else f"input.{quote(self.columns[position])}"
        return Column(name, self.types[position], self.by_rule_2)

    def require(self, name: str, setting: str) -> Column:
        if column := self.column(name):
            return column
        raise no_such_column(name, setting, [self])


def name_rows(file: InputFile, rows: Sequence[int]) -> list[str]:
    """Rows as their user would look for them: in text, by their number in a spreadsheet."""
    named = []
    for row in rows:
        part, position = divmod(row, 1 << FILE_SHIFT)
        number = _spreadsheet_row(file.layouts[part], position) if file.layouts else position + 1
        of_part = f" of {file.parts[part].name}" if file.source.is_dir() else ""
        named.append(f"row {number:,}{of_part}")
    return named


def _spreadsheet_row(layout: Layout, position: int) -> int:
    """DuckDB does not count the empty lines that it skips, and a spreadsheet does."""
    with open_bytes(layout.path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
        rows = islice(
            enumerate(csv.reader(text, delimiter=layout.delimiter), 1), layout.skip + 1, None
        )
        kept = (number for number, cells in rows if len(cells) >= len(layout.columns))
        return next(islice(kept, position, None), layout.skip + position + 2)
