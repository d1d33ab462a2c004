"""Which columns of a file of pairs hold the two records' fields, however its linker marks them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.study.inputs import Columns
from linkqa.tables.header import fold

_LETTERS = (
    ("l", "r"),
    ("ltable", "rtable"),
    ("left", "right"),
    ("a", "b"),
    ("x", "y"),
    ("1", "2"),
)
# In a mark, * stands for the field's name.
_MARKS = [
    (form.format(left), form.format(right))
    for left, right in _LETTERS
    for form in ("*_{}", "*.{}", "{}_*", "{}.*")
] + [("*1", "*2"), ("*a", "*b")]
# Zingg, polars, pandas and data.table may leave one record's names as they were.
_HALF_MARKS = [("*", "z_*"), ("*", "*_right"), ("*", "*_r"), ("*", "*.1"), ("*", "i.*")]


@dataclass(frozen=True)
class SidedField:
    """The columns that hold a field of the left and of the right record. One may be absent."""

    left: Column | None
    right: Column | None

    @property
    def on_both_sides(self) -> bool:
        return bool(self.left and self.right)


def sided_columns(columns: Columns, file: InputFile) -> dict[str, SidedField]:
    """Find the records' fields in a file of pairs.

    Args:
        columns: The study's column settings. Its `suffixes` are tried first.
        file: The file of pairs.

    Returns:
        Each field by its name without the mark, in the file's order.
    """
    stated = _marked(columns, file, (f"*{columns.suffixes[0]}", f"*{columns.suffixes[1]}"))
    if _paired(stated):
        return stated
    of_ids = [_marked(columns, file, marks) for marks in _marks_of_ids(columns)]
    usual = [_marked(columns, file, marks) for marks in _MARKS]
    # Any column could be the unmarked half, so only one that has its other half counts.
    halves = [_paired(_marked(columns, file, marks)) for marks in _HALF_MARKS]
    # Where no name is on both sides, only the ids' own marks can say what is a field.
    best = max([*of_ids, stated, *usual, *halves], key=lambda fields: len(_paired(fields)))
    return best if _paired(best) else max([*of_ids, stated], key=len)


def _paired(fields: dict[str, SidedField]) -> dict[str, SidedField]:
    return {name: field for name, field in fields.items() if field.on_both_sides}


def _marks_of_ids(columns: Columns) -> Iterator[tuple[str, str]]:
    """The fields may be marked as the ids are: census_id and survey_id, or id.x and id.y."""
    left, right = (re.split(r"([_.])", fold(name)) for name in (columns.id_l, columns.id_r))
    if min(len(left), len(right)) < 3:
        return
    if left[0] != right[0]:
        yield "".join([*left[:2], "*"]), "".join([*right[:2], "*"])
    if left[-1] != right[-1]:
        yield "".join(["*", *left[-2:]]), "".join(["*", *right[-2:]])


def _marked(columns: Columns, file: InputFile, marks: tuple[str, str]) -> dict[str, SidedField]:
    sources = columns.source_l or "source_dataset_l", columns.source_r or "source_dataset_r"
    identity = {file.column(name) for name in (columns.id_l, columns.id_r, *sources)}
    # A spreadsheet's "name left" is name_left.
    patterns = [re.escape(mark).replace("_", "[_ ]").replace(r"\*", "(.*[^_. ])") for mark in marks]
    spelling: dict[str, str] = {}
    found: list[dict[str, Column]] = [{}, {}]
    for position, name in enumerate(file.columns):
        for pattern, side in zip(patterns, found, strict=True):
            stem = re.fullmatch(pattern, name, re.IGNORECASE)
            if stem and file.column_at(position) not in identity:
                side.setdefault(
                    spelling.setdefault(fold(stem[1]), stem[1]), file.column_at(position)
                )
    return {name: SidedField(*(side.get(name) for side in found)) for name in spelling.values()}
