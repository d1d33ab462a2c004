"""Names and values in SQL. A view cannot take parameters, so its values are quoted here."""

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path


def quote(name: str) -> str:
    """An identifier."""
    return '"' + name.replace('"', '""') + '"'


def unquote(identifier: str) -> str:
    """The name that an identifier stands for, whether or not it is quoted."""
    return identifier[1:-1].replace('""', '"') if identifier.startswith('"') else identifier


def literal(value: str | float | Path) -> str:
    """A value. A float keeps every digit, which DuckDB's decimal literals would not."""
    if isinstance(value, float):
        return f"'{value!r}'::DOUBLE"
    if isinstance(value, int):
        return str(value)
    return "'" + str(value).replace("'", "''") + "'"


def literals(values: Iterable[str | float | Path]) -> str:
    return ", ".join(map(literal, values))


def parquet(*paths: Path) -> str:
    """Parquet files as a table, even if a path has a *, a [ or a folder named like key=value."""
    # A column may be whole numbers or blank throughout one file. The union takes the widest type.
    return (
        f"read_parquet([{literals(glob.escape(str(path)) for path in paths)}], "
        f"hive_partitioning = false, union_by_name = {len(paths) > 1})"
    )


def copy_sql(select: str, path: Path, *more: str) -> str:
    """Write a query's rows as Parquet. Only a column of few values gets a dictionary."""
    options = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 2000, WRITE_BLOOM_FILTER false"
    return f"COPY ({select}) TO {literal(path)} ({', '.join([options, *more])})"


def names(columns: Iterable[str]) -> str:
    return ", ".join(map(quote, columns))


def aliased(columns: Mapping[str, str]) -> str:
    """A select list from column names and their expressions."""
    return ", ".join(f"{expression} AS {quote(name)}" for name, expression in columns.items())
