"""A table that is declared once, and shown rounded on the page and in full as CSV."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from linkqa.core import wording as numbers
from linkqa.core.json_object import Json
from linkqa.tables.write import write_csv

MOST_ROWS_SHOWN = 60
UNRELIABLE = "\N{DAGGER}"
_LONGEST_WORD = 24
_MOST_PLACES = 4
_ROOM = 7
"""The columns that fit across a printed page."""


@dataclass(frozen=True)
class Cell:
    """What the page shows: a value, its interval, and a mark if it is unreliable."""

    text: str
    detail: str = ""
    mark: str = ""

    @property
    def breaks(self) -> str:
        """Where its lines may break: a digest has to, and "non-links" should not."""
        words = self.text.split()
        if any(len(word) > _LONGEST_WORD for word in words):
            return "anywhere"
        return "spaces" if len(words) > 1 else "never"


@dataclass(frozen=True)
class Column:
    """`key` is a row's key, or a dotted path of keys. Its last part names the CSV column.

    With a `form` the values are numbers. Without a `heading`, the column is in the CSV only.
    """

    has_interval: ClassVar[bool] = False

    key: str
    heading: str = ""
    form: numbers.Format | None = None

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    @property
    def is_numeric(self) -> bool:
        return self.form is not None

    def value(self, row: Json) -> Any:
        value: Any = row
        for key in self.key.split("."):
            value = value.get(key) if value is not None else None
        return value

    def cells(self, rows: Sequence[Json]) -> list[Cell]:
        return [Cell((self.form or _text)(self.value(row))) for row in rows]

    def csv(self, rows: Sequence[Json]) -> dict[str, list[Any]]:
        return {self.name: [self.value(row) for row in rows]}


@dataclass(frozen=True)
class Estimated(Column):
    """Estimates with their intervals. Without a `form` they are proportions."""

    has_interval: ClassVar[bool] = True
    _PARTS: ClassVar = ("low", "high", "se", "cv", "error_cv", "unreliable", "against_rest")

    @property
    def is_numeric(self) -> bool:
        return True

    def cells(self, rows: Sequence[Json]) -> list[Cell]:
        values = [self.value(row) for row in rows]
        estimates = [found["estimate"] for found in values if found]
        form = self.form or numbers.proportions_like(estimates, most=_MOST_PLACES)
        return [
            Cell(
                form(found["estimate"]),
                numbers.limits(found, form),
                UNRELIABLE if found.get("unreliable") and found["estimate"] is not None else "",
            )
            if found
            else Cell(numbers.UNKNOWN)
            for found in values
        ]

    def csv(self, rows: Sequence[Json]) -> dict[str, list[Any]]:
        values = [self.value(row) or {} for row in rows]
        parts = [part for part in self._PARTS if any(part in found for found in values)]
        prefix = "" if self.name == "estimate" else f"{self.name}_"
        return {self.name: [found.get("estimate") for found in values]} | {
            prefix + part: [found.get(part) for found in values] for part in parts
        }


@dataclass(frozen=True)
class Table:
    """`name` names the CSV file. `show` picks the rows for the page; the CSV has them all."""

    kind: ClassVar = "table"

    name: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Json]
    note: str = ""
    show: Callable[[Json], bool] = bool
    stress: Callable[[Json], bool] = lambda _: False

    @cached_property
    def shown_rows(self) -> list[Json]:
        """The first rows, and any later one that is stressed."""
        chosen = enumerate(filter(self.show, self.rows))
        return [row for place, row in chosen if place < MOST_ROWS_SHOWN or self.stress(row)]

    @property
    def is_roomy(self) -> bool:
        """Whether each interval can have a column, and need not go under its estimate."""
        return sum(1 + column.has_interval for column in self.shown_columns) <= _ROOM

    @cached_property
    def shown_columns(self) -> list[Column]:
        """The columns that have a heading and something to show."""
        return [
            column
            for column in self.columns
            if column.heading and any(column.value(row) not in (None, "") for row in self.rows)
        ]

    def body(self) -> list[tuple[bool, tuple[Cell, ...]]]:
        """Each row on the page: whether it is stressed, and its cells."""
        cells = zip(*(column.cells(self.shown_rows) for column in self.shown_columns), strict=True)
        stressed = [self.stress(row) for row in self.shown_rows]
        return list(zip(stressed, cells, strict=True))

    def write_csv(self, path: Path) -> None:
        columns: dict[str, list[Any]] = {}
        for column in self.columns:
            columns |= column.csv(self.rows)
        write_csv(path, list(columns), zip(*columns.values(), strict=True))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
