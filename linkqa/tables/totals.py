"""Rows that sum up a table, as spreadsheets add them, and are not part of its data.

A label can be in any language or be absent, so the arithmetic decides where it can. In the first
row and the last few, a number that is the sum of its column marks a total. So does a label where
an id belongs, if it is a known word or stands beside the column's count or mean.
"""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass

from linkqa.tables.missing import trim
from linkqa.tables.numbers import MARKS, ColumnMark, parse_number

Cells = Sequence[str]

_LAST_ROWS = 4
_LABEL = re.compile(
    r"\D*\b((sub|grand)?total\w{0,2}|totaal|totaux|sum|summ?[ae]|somme|gesamt\w*|insgesamt|ergebnis"
    r"|razem|celkem|yhteensä|i alt|итого|всего|合計|合计|总计|count|mean|average)\b\D*",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_ROUNDING = 0.001
"""The share by which a total may differ from the sum of cells that are shown rounded."""
_MANY = 10
"""So many numbers do not add up to the next one by chance."""


@dataclass
class _Column:
    """What the rows of data hold in one column."""

    mark: ColumnMark
    filled: int = 0
    with_digits: int = 0
    numbers: int = 0
    not_zero: int = 0
    total: float = 0.0
    largest: float = 0.0

    def number(self, cell: str) -> float | None:
        with suppress(ValueError):
            number = parse_number(cell, mark=self.mark)
            return number if number is not None and math.isfinite(number) else None
        return None

    def add(self, cell: str) -> None:
        self.filled += bool(cell)
        if _DIGIT.search(cell):
            self.with_digits += 1
            if (number := self.number(cell)) is not None:
                self.numbers += 1
                self.not_zero += number != 0
                self.total += number
                self.largest = max(self.largest, abs(number))

    def is_sum(self, cell: str, *, of_sample: bool) -> bool:
        number = self.number(cell)
        if number is None or abs(number) <= self.largest:
            return False
        if of_sample:
            return abs(number) >= (1 - _ROUNDING) * abs(self.total) > 0
        return math.isclose(number, self.total, rel_tol=_ROUNDING)

    def is_mean(self, cell: str) -> bool:
        number = self.number(cell)
        mean = self.total / self.numbers if self.numbers else math.nan
        return number is not None and math.isclose(number, mean, rel_tol=_ROUNDING)


@dataclass
class _Data:
    columns: list[_Column]
    of_sample: bool
    rows: int = 0

    def add(self, cells: Cells) -> None:
        self.rows += 1
        for column, cell in zip(self.columns, cells, strict=True):
            column.add(cell)

    def is_summed_by(self, cells: Cells) -> bool:
        row = list(zip(self.columns, cells, strict=True))
        sums = [c.not_zero for c, cell in row if c.is_sum(cell, of_sample=self.of_sample)]
        column, label = next((column, cell) for column, cell in row if cell)
        is_word = not _DIGIT.search(label)
        displaces_id = is_word and column.with_digits == self.rows > 0
        has_gaps = any(not cell and c.filled == self.rows > 0 for c, cell in row)
        if _is_labelled(cells):
            return displaces_id or has_gaps or bool(sums)
        if displaces_id and self.rows >= _MANY:
            counts = any(cell.split()[:1] == [str(self.rows)] for cell in cells)
            if self.of_sample or counts or any(c.is_mean(cell) for c, cell in row):
                return True
        stands_out = displaces_id or has_gaps
        numeric = sum(c.not_zero > 0 for c in self.columns)
        if self.of_sample and not stands_out and 2 * len(sums) < numeric:
            return False  # One Bayes factor often exceeds all the others in a sample.
        return max(sums, default=0) >= (3 if stands_out or len(sums) > 1 else _MANY)


def find_totals(
    rows: Iterable[Cells], marks: Sequence[ColumnMark], *, of_sample: bool = False
) -> list[int]:
    """The positions, from 0, of the totals and subtotals among the rows below a header.

    `marks` has each column's decimal mark. With `of_sample`, the rows are only the table's first
    and last, and the result is those that could be totals of the whole.
    """
    data = _Data([_Column(mark if mark in MARKS else ".") for mark in marks], of_sample)
    filled = _filled(rows, len(marks))
    if (first := next(filled, None)) is None:
        return []
    last: deque[tuple[int, Cells]] = deque()
    labelled = []
    for row in filled:
        if _is_labelled(row[1]):
            labelled.append(row)
            continue
        last.append(row)
        if len(last) > _LAST_ROWS:
            data.add(last.popleft()[1])

    below_first = deepcopy(data)
    for _, cells in last:
        below_first.add(cells)
    totals = [first[0]] if below_first.is_summed_by(first[1]) else []
    if not totals:
        data.add(first[1])
    for position, cells in last:
        if data.is_summed_by(cells):
            totals.append(position)
        else:
            data.add(cells)
    return sorted(totals + [position for position, cells in labelled if data.is_summed_by(cells)])


def _filled(rows: Iterable[Cells], width: int) -> Iterator[tuple[int, Cells]]:
    for position, row in enumerate(rows):
        if any(cells := [*map(trim, row[:width]), *[""] * (width - len(row))]):
            yield position, cells


def _is_labelled(cells: Cells) -> bool:
    return _LABEL.fullmatch(next(filter(None, cells))) is not None
