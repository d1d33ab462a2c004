"""How a field that a study names is read: its missing words, its numbers and its dates.

Each file of records has its own habits, so each side of a field is settled from its own cells.
"""

import re
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass

from linkqa.core.errors import InputError
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.sql import literal, literals
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors
from linkqa.frame.reading.input_file import Column, InputFile, name_rows
from linkqa.frame.reading.skim import mark_finder
from linkqa.tables import numbers
from linkqa.tables.dates import ISO_DATE, YEAR_FIRST, YEAR_LAST
from linkqa.tables.missing import MISSING_WORDS, is_missing, missing_categories

_LEAST_SHARE = 0.9
"""The share of a field's values that must be numbers for it to be read as numbers."""
_LOCAL_DATE = re.compile(f"(?!{ISO_DATE}$)(?:{YEAR_FIRST}|{YEAR_LAST})")
_UNKNOWN = frozenset({"unknown", "not known", "not stated", "missing", "unk"})
"""Categories in their own right, which still cannot show that two records differ."""

# Cells that differ only in their digits from 1 to 9, or in their words, are written the same way.
_ONE_OF_EACH_FORM = rf"""
SELECT arg_min(cell, row), min(row), sum(times)::BIGINT AS times
FROM (SELECT cell, min(row) AS row, count(*) AS times FROM ({{cells}}) GROUP BY cell)
WHERE cell <> ''
GROUP BY regexp_replace(translate(cell[:14], '23456789', '11111111'), '\pL\pL\pL+', 'word', 'g'),
         lower(cell) IN ({literals(sorted(MISSING_WORDS))})
ORDER BY times DESC, min(row) LIMIT 10000
"""


@dataclass(frozen=True)
class Reading:
    """The way in which one file writes one field. Each method takes SQL for a trimmed cell."""

    missing: Set[str] = MISSING_WORDS
    mark: numbers.Mark = "."
    numeric: bool = False
    needs_rewriting: bool = False
    """Whether the field has numbers with a decimal comma, grouped thousands or a per cent sign."""
    local_dates: bool = False

    def category(self, cell: str) -> str:
        """The value, or NULL if it is missing. A number is written as a program would write it."""
        category = cells.category(cell, self.missing)
        if not self.needs_rewriting:
            return category
        rewritten = cells.text(Column(f"({self.number(cell)})", "DOUBLE"))
        return f"coalesce({rewritten}, {category})"

    def number(self, cell: str) -> str:
        return cells.number(Column(cell), self.mark)

    def is_any_of(self, cell: str, values: Sequence[str], missing: str) -> str:
        """Whether the value is listed, as it is written or as it is read."""
        read = f"coalesce({self.category(cell)}, {literal(missing)})"
        return f"({read} IN ({literals(values)}) OR {cell} IN ({literals(values)}))"

    def differs(self, cell: str, other: "Reading", other_cell: str) -> str:
        """Whether two values surely differ. In doubt they do not, and the pair can be sampled."""
        unsure = MISSING_WORDS | _UNKNOWN
        left, right = (cells.category(each, unsure) for each in (cell, other_cell))
        tests = [f"lower({left}) <> lower({right})"]
        if self.numeric and other.numeric:
            tests.append(f"coalesce({self.number(cell)} <> {other.number(other_cell)}, true)")
        if self.local_dates or other.local_dates:
            # 01/02/1980 is either of two days, so only other numbers make it another date.
            parts = "list_sort(regexp_extract_all({}, '[1-9][0-9]*'))"
            tests.append(f"{parts.format(cell)} <> {parts.format(other_cell)}")
        return f"({' AND '.join(tests)})"


class _AsWritten(Reading):
    def category(self, cell: str) -> str:
        return cell


AS_WRITTEN: Reading = _AsWritten()
"""For a pass or a match key, which is a name that the linker gave."""


class ReadingOfRule2(Reading):
    """Every field of a release that was drawn under rule 2, which must give the same strata."""

    def category(self, cell: str) -> str:
        return (
            f"CASE WHEN suffix({cell}, '.0') THEN {cell}[:-3] "
            f"WHEN {cell} NOT IN ('NA', 'NaN', 'nan', 'NULL', '#N/A', '<NA>') THEN {cell} END"
        )

    def number(self, cell: str) -> str:
        return cells.number(Column(f"replace({cell}, ',', '.')"))

    def is_any_of(self, cell: str, values: Sequence[str], missing: str) -> str:
        return f"coalesce({self.category(cell)}, {literal(missing)}) IN ({literals(values)})"

    def differs(self, cell: str, other: Reading, other_cell: str) -> str:
        return f"lower({self.category(cell)}) <> lower({self.category(other_cell)})"


def read_field(
    database: Database,
    file: InputFile,
    name: str,
    query: str,
    *,
    cuts: Sequence[float] = (),
    recoded: bool = False,
) -> Reading:
    """Settle how `file` writes its column `name`, from a query for its `row` and `cell`.

    Raises InputError if the field is to be banded at `cuts`, and a number cannot be read.
    """
    if file.by_rule_2:
        return ReadingOfRule2()
    with read_errors(file.source):
        forms = database.rows(_ONE_OF_EACH_FORM.format(cells=query))
    times = {cell: times for cell, _, times in forms if not is_missing(cell)}
    found = [cell for cell in times if numbers.possible_marks(cell)]
    mark = _mark(found, mark_finder(file, file.column(name) or Column(name)), cuts)
    unreadable = [(row, cell) for cell, row, _ in forms if numbers.is_unsettled(cell, mark)]
    if not recoded:
        # Unless it is recoded, $45,000 or 90+ would pass for missing, as "refused" rightly does.
        strange = {cell for cell in times if re.search(r"\d", cell)} - {*found}
        unreadable += [(row, cell) for cell, row, _ in forms if cell in strange]
    if cuts and unreadable:
        row, cell = min(unreadable)
        raise InputError(
            f"{file.source.name}: the {name} in {name_rows(file, [row])[0]} "
            f"{numbers.why_unreadable(cell, mark)}. The cuts in design.strata need plain numbers."
        )
    numeric = sum(times[cell] for cell in found) > _LEAST_SHARE * sum(times.values())
    plain = all(re.fullmatch(r"[0-9eE+-]*" if mark == "," else r"[0-9.eE+-]*", c) for c in found)
    return Reading(
        missing=missing_categories(times),
        mark="," if mark == "," else ".",
        numeric=numeric,
        needs_rewriting=numeric and not plain,
        local_dates=any(map(_LOCAL_DATE.fullmatch, times)),
    )


def _mark(
    found: Sequence[str],
    find: Callable[[Iterable[str]], numbers.ColumnMark],
    cuts: Sequence[float],
) -> numbers.ColumnMark:
    """Where the file leaves 45,000 open, a cut at a thousand or more shows what it means."""
    mark = find(found)
    unsettled = [cell for cell in found if numbers.is_unsettled(cell, mark)]
    if unsettled and any(abs(cut) >= 1000 for cut in cuts):
        with_commas = {"," in cell for cell in unsettled}
        if len(with_commas) == 1:
            return "." if with_commas.pop() else ","
    return mark
