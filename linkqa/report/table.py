"""A table that is declared once, and shown rounded on the page and in full as CSV."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, ClassVar, Generic

from typing_extensions import TypeVar

from linkqa.core import wording as numbers
from linkqa.results.breakdowns import GroupMeasure
from linkqa.tables.write import write_csv

MOST_ROWS_SHOWN = 60
UNRELIABLE = "\N{DAGGER}"
_LONGEST_WORD = 24
_MOST_PLACES = 4
_ROOM = 7
"""The columns that fit across a printed page."""

Row = TypeVar("Row", default=Any)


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
class Column(Generic[Row]):
    """`key` is a row's field, or a dotted path of fields and keys. Its end names the CSV column.

    A value that is no field of the row is worked out by `of`. With a `form` the values are numbers.
    Without a `heading`, the column is in the CSV only.
    """

    has_interval: ClassVar[bool] = False

    key: str
    heading: str = ""
    form: numbers.Format | None = None
    of: Callable[[Row], object] | None = None

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    @property
    def is_numeric(self) -> bool:
        return self.has_interval or self.form is not None

    def value(self, row: Row) -> Any:
        return self.of(row) if self.of else reduce(_part, self.key.split("."), row)

    def cells(self, rows: Sequence[Row]) -> list[Cell]:
        return [Cell((self.form or _text)(self.value(row))) for row in rows]

    def csv(self, rows: Sequence[Row]) -> dict[str, list[object]]:
        return {self.name: [self.value(row) for row in rows]}


@dataclass(frozen=True)
class Estimated(Column[Row]):
    """Estimates with their intervals. Without a `form` they are proportions."""

    has_interval: ClassVar[bool] = True
    _PARTS: ClassVar = ("low", "high", "se", "cv", "error_cv", "unreliable", "against_rest")

    def cells(self, rows: Sequence[Row]) -> list[Cell]:
        values: list[numbers.Estimated | None] = [self.value(row) for row in rows]
        estimates = [found.estimate for found in values if found]
        form = self.form or numbers.proportions_like(estimates, most=_MOST_PLACES)
        return [
            Cell(
                form(found.estimate), numbers.limits(found, form), UNRELIABLE * is_unreliable(found)
            )
            if found
            else Cell(numbers.UNKNOWN)
            for found in values
        ]

    def csv(self, rows: Sequence[Row]) -> dict[str, list[object]]:
        values = [self.value(row) for row in rows]
        parts = [part for part in self._PARTS if any(hasattr(found, part) for found in values)]
        prefix = "" if self.name == "estimate" else f"{self.name}_"
        names = {self.name: "estimate"} | {prefix + part: part for part in parts}
        return {name: [_part(found, part) for found in values] for name, part in names.items()}


@dataclass(frozen=True)
class Table(Generic[Row]):
    """`name` names the CSV file. `show` picks the rows for the page; the CSV has them all."""

    kind: ClassVar = "table"

    name: str
    caption: str
    columns: Sequence[Column[Row]]
    rows: Sequence[Row]
    note: str = ""
    show: Callable[[Row], bool] = bool
    stress: Callable[[Row], bool] = lambda _: False
    intervals: str = "95% interval"

    @cached_property
    def shown_rows(self) -> list[Row]:
        """The first rows, and any later one that is stressed."""
        chosen = enumerate(filter(self.show, self.rows))
        return [row for index, row in chosen if index < MOST_ROWS_SHOWN or self.stress(row)]

    @property
    def is_roomy(self) -> bool:
        """Whether each interval can have a column, and need not go under its estimate."""
        return sum(1 + column.has_interval for column in self.shown_columns) <= _ROOM

    @cached_property
    def shown_columns(self) -> list[Column[Row]]:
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


def is_unreliable(found: object) -> bool:
    """Whether a group's estimate is to be marked as too uncertain to quote alone."""
    return isinstance(found, GroupMeasure) and found.unreliable and found.estimate is not None


def _part(value: Any, key: str) -> Any:
    """A field must exist, so that a misspelt column fails. A dict may lack a measure."""
    if isinstance(value, dict):
        return value.get(key)
    return None if value is None else getattr(value, key)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
