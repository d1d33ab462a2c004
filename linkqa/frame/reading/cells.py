"""SQL that reads a cell the same way whether it was stored as Parquet, as CSV or in a workbook.

It is made from the definitions in `tables.missing` and `tables.numbers`, as Python's readers are.
Each expression tries a cheap test first, since it may run over hundreds of millions of rows.
"""

from collections.abc import Set

from linkqa.frame.engine.sql import literal, literals
from linkqa.frame.reading.input_file import Column
from linkqa.tables import numbers
from linkqa.tables.missing import MISSING_WORDS, SPACES

NO_TEXT = "NULL::VARCHAR"
NO_NUMBER = "NULL::DOUBLE"

_YES = ("1", "1.0", "1,0", "true", "t", "yes", "y", "link", "linked", "match", "matched")
_NO = ("0", "0.0", "0,0", "false", "f", "no", "n", "nonlink", "unlinked", "nonmatch", "nomatch")
_SPACES_OF_RULE_2 = " \t\r\n\u00a0"
_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
"""From these sizes on, a floating-point number no longer tells one whole number from the next."""


def text(column: Column | None) -> str:
    """Text without stray spaces, or NULL for a blank. A whole number has no decimal point."""
    if column is None:
        return NO_TEXT
    cell = column.sql
    if column.type == "VARCHAR":
        return f"CASE WHEN {_untidy(column)} THEN nullif({label(column)}, '') ELSE {cell} END"
    if column.type.endswith("]"):
        return f"nullif(array_to_string({cell}::VARCHAR[], ', '), '')"
    if column.type.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return rf"nullif(regexp_replace({cell}::VARCHAR, '\.0+$', ''), 'nan')"
    if column.type.startswith("TIMESTAMP"):
        return f"replace({cell}::VARCHAR, ' 00:00:00', '')"
    return f"{cell}::VARCHAR"


def _trim(cell: str, spaces: str = SPACES) -> str:
    # DuckDB's own trim() is ten times slower with so many characters.
    return f"regexp_replace({cell}, {literal(f'^[{spaces}]+|[{spaces}]+$')}, '', 'g')"


def _untidy(column: Column) -> str:
    """Whether text may be blank or have stray spaces."""
    cell = column.sql
    at_end = f"suffix({cell}, ' ')" if column.by_rule_2 else f"{cell}[-1] < '!'"
    return f"({cell} < '!' OR {at_end} OR strlen({cell}) <> length({cell}))"


def label(column: Column | None) -> str:
    """Text with few distinct values, which DuckDB trims once each. A blank is left as ''."""
    if column is not None and column.type == "VARCHAR":
        return _trim(column.sql, _SPACES_OF_RULE_2 if column.by_rule_2 else SPACES)
    return text(column)


def category(cell: str, missing: Set[str] = MISSING_WORDS) -> str:
    """Trimmed text as a category, or NULL for a `missing` word. pandas writes the code 1 as 1.0."""
    return (
        f"CASE WHEN suffix({cell}, '.0') THEN {cell}[:-3] "
        f"WHEN strlen({cell}) > {max(len(word.encode()) for word in missing)} THEN {cell} "
        f"WHEN lower({cell}) NOT IN ({literals(sorted(missing))}) THEN {cell} END"
    )


def identifier(column: Column, *, row_number: bool = False) -> str:
    """An id, as text. R writes the row number 100000 as 1e+05.

    A floating-point id that has lost digits is given in scientific notation, for `is_rounded`.
    """
    if row_number:
        return f"try_cast({number(column)} AS BIGINT)::VARCHAR"
    if (limit := _EXACT_BELOW.get(column.type)) and not column.by_rule_2:
        rounded = f"abs(nullif({column.sql}, 'nan')) >= {limit}"
        return f"if({rounded}, printf('%.16E', abs({column.sql})), {text(column)})"
    return text(column)


def is_floating(column: Column | None) -> bool:
    """Whether a column's type can round a whole number."""
    return column is not None and column.type in _EXACT_BELOW


def is_rounded(cell: str) -> str:
    """Whether an id has lost digits: 1.23457E+11 from Excel, or 1.2345e+17 from pandas or R."""
    pattern = r"\d([.,]\d+)?(E\+\d+|e\+(1[5-9]|[2-9]\d))"
    return f"(contains({cell}, '+') AND regexp_full_match({cell}, {literal(pattern)}))"


def number(column: Column | None, mark: numbers.ColumnMark | None = None) -> str:
    """What `parse_number` gives with this decimal mark, or NULL where it gives no number.

    With no mark, the point of 1.474 and the comma of 1,474 are both decimal, as in log odds.
    """
    if column is None:
        return NO_NUMBER
    cell = column.sql
    if column.type != "VARCHAR":
        return f"nullif(try_cast({cell} AS DOUBLE), 'nan')"
    if mark == "unknown" or mark == "disputed":
        marked = f"contains({cell}, ',')" if mark == "unknown" else "true"
        ambiguous = f"regexp_full_match({_tidy(cell)}, {literal(numbers.AMBIGUOUS)})"
        return f"if(CASE WHEN {marked} THEN {ambiguous} END, NULL, {number(column)})"
    with_point, with_comma = cell, f"replace({cell}, ',', '.')"
    casts = {
        ".": [with_point],
        ",": [f"if(contains({cell}, '.'), NULL, {with_comma})"],
        None: [with_point, with_comma],
    }
    quick = ", ".join(f"try_cast({each} AS DOUBLE)" for each in casts[mark])
    # DuckDB's cast would take 1_0 for 10, and +-1 for -1.
    return (
        f"CASE WHEN NOT (contains({cell}, '_') OR contains({cell}, '+-')) "
        f"THEN nullif(coalesce({quick}, {_typed_number(cell, mark)}), 'nan') END"
    )


def _typed_number(cell: str, mark: numbers.Mark | None) -> str:
    def matches(pattern: str) -> str:
        return f"regexp_full_match(typed, {literal(pattern)})"

    def digits(decimal: numbers.Mark) -> str:
        return f"regexp_replace(typed, {literal(numbers.grouping_pattern(decimal))}, '', 'g')"

    readings = {matches(numbers.AMBIGUOUS): digits(mark) if mark else "typed"}
    readings |= {matches(numbers.number_pattern(each)): digits(each) for each in numbers.MARKS}
    readings[matches(numbers.INFINITY)] = "typed"
    cases = " ".join(f"WHEN {test} THEN {reading}" for test, reading in readings.items())
    plain = f"replace(replace(CASE {cases} END, ',', '.'), '%', 'e-2')"
    # A list of one gives the tidied cell a name, so that it is worked out once.
    return f"list_transform([{_tidy(cell)}], lambda typed: try_cast({plain} AS DOUBLE))[1]"


def _tidy(cell: str) -> str:
    return f"replace({_trim(cell)}, {literal(numbers.MINUS)}, '-')"


def not_a_number(column: Column | None, mark: numbers.ColumnMark | None = None) -> str:
    """Whether a cell holds something that `parse_number` would refuse. See `number` for `mark`."""
    if column is None or (column.type != "VARCHAR" and not column.type.endswith(("]", ")"))):
        return "false"
    stated = f"lower(coalesce({text(column)}, '')) NOT IN ({literals(sorted(MISSING_WORDS))})"
    return f"CASE WHEN {number(column, mark)} IS NULL THEN {stated} ELSE false END"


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
