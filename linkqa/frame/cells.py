"""SQL that reads a cell the same way whether it was stored as Parquet, as CSV or in a workbook.

Each expression tries a cheap test first, since it may run over hundreds of millions of rows.
"""

from linkqa.frame.files import Column
from linkqa.frame.sql import literal, literals
from linkqa.tables.numbers import MISSING

NO_TEXT = "NULL::VARCHAR"
NO_NUMBER = "NULL::DOUBLE"

_YES = ("1", "1.0", "1,0", "true", "t", "yes", "y", "link", "linked", "match", "matched")
_NO = ("0", "0.0", "0,0", "false", "f", "no", "n", "nonlink", "unlinked", "nonmatch", "nomatch")
_SPACES = literal(" \t\r\n\u00a0")


def text(column: Column | None) -> str:
    """Text without stray spaces, or NULL for a blank. A whole number has no decimal point."""
    if column is None:
        return NO_TEXT
    cell = column.sql
    if column.type == "VARCHAR":
        return f"CASE WHEN {_untidy(cell)} THEN nullif(trim({cell}, {_SPACES}), '') ELSE {cell} END"
    if column.type.endswith("]"):
        return f"nullif(array_to_string({cell}::VARCHAR[], ', '), '')"
    if column.type.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return rf"nullif(regexp_replace({cell}::VARCHAR, '\.0+$', ''), 'nan')"
    if column.type.startswith("TIMESTAMP"):
        return f"replace({cell}::VARCHAR, ' 00:00:00', '')"
    return f"{cell}::VARCHAR"


def _untidy(cell: str) -> str:
    """Whether text may be blank or have stray spaces."""
    return f"({cell} < '!' OR suffix({cell}, ' ') OR strlen({cell}) <> length({cell}))"


def label(column: Column | None) -> str:
    """Text with few distinct values, which DuckDB trims once each. A blank is left as ''."""
    if column is not None and column.type == "VARCHAR":
        return f"trim({column.sql}, {_SPACES})"
    return text(column)


def category(cell: str) -> str:
    """Text as a category. R writes NA for a missing one, and pandas writes 1.0 for the code 1."""
    return (
        f"CASE WHEN suffix({cell}, '.0') THEN {cell}[:-3] "
        f"WHEN {cell} NOT IN ('NA', 'NaN', 'nan', 'NULL', '#N/A', '<NA>') THEN {cell} END"
    )


def identifier(column: Column, *, row_number: bool = False) -> str:
    """An id, as text. R writes the row number 100000 as 1e+05."""
    if row_number:
        return f"try_cast({number(column)} AS BIGINT)::VARCHAR"
    return text(column)


def number(column: Column | None) -> str:
    """A number with a decimal point or comma, or NULL if there is none."""
    if column is None:
        return NO_NUMBER
    if column.type != "VARCHAR":
        return f"nullif(try_cast({column.sql} AS DOUBLE), 'nan')"
    plain = f"replace(replace({text(column)}, ',', '.'), chr(8722), '-')"
    typed = (
        f"CASE WHEN suffix({plain}, '%') THEN try_cast(rtrim({plain}, '% ') AS DOUBLE) / 100 "
        f"ELSE try_cast({plain} AS DOUBLE) END"
    )
    return f"nullif(coalesce(try_cast({column.sql} AS DOUBLE), {typed}), 'nan')"


def not_a_number(column: Column | None) -> str:
    """Whether a cell holds something other than a number or a way of writing "none"."""
    if column is None or (column.type != "VARCHAR" and not column.type.endswith(("]", ")"))):
        return "false"
    stated = f"lower(coalesce({text(column)}, '')) NOT IN ({literals(sorted(MISSING))})"
    return f"CASE WHEN {number(column)} IS NULL THEN {stated} ELSE false END"


def yes_or_no(column: Column) -> str:
    """A decision, or NULL if the cell says neither."""
    if column.type == "BOOLEAN":
        return column.sql
    if column.type != "VARCHAR":
        return f"CASE {number(column)} WHEN 1 THEN true WHEN 0 THEN false END"
    word = f"translate(lower({text(column)}), ' -_', '')"
    return (
        f"CASE WHEN {column.sql} IN ('0', 'FALSE', 'False', 'false') THEN false "
        f"WHEN prefix({text(column)}, '-') THEN NULL "
        f"WHEN {word} IN ({literals(_YES)}) THEN true "
        f"WHEN {word} IN ({literals(_NO)}) THEN false END"
    )


def loose(cell: str) -> str:
    """An id as it is once a program has taken it for a number: no leading zeros, and no .0."""
    return f"ltrim(CASE WHEN suffix({cell}, '.0') THEN {cell}[:-3] ELSE {cell} END, '0')"
