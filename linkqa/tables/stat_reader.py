"""Stata, SPSS and SAS files, with the values that their users see.

Such a file stores a date as a count of days or seconds, a category as a code with a label, and a
missing value as a code such as 99 or `.a`. pyreadstat turns the dates and missing values back.
`stat_files` runs this module as a program.
"""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyreadstat

from linkqa.tables.formats import file_format
from linkqa.tables.stat_files import UNREADABLE

_READERS: dict[str, Any] = {
    "Stata": pyreadstat.read_dta,
    "Stata 13 or older": pyreadstat.read_dta,
    "SPSS": pyreadstat.read_sav,
    "SPSS portable": pyreadstat.read_por,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}
_STATE_NO_ENCODING = ("Stata 13 or older", "SAS transport")
_CELLS_AT_ONCE = 10_000_000
_MEANS_YES = re.compile(r"yes|true|link(ed)?|match(ed)?", re.IGNORECASE)


def read_table(path: Path, encoding: str | None = None) -> pa.Table:
    """Read a Stata, SPSS or SAS file whole.

    Args:
        path: The file.
        encoding: The code page of its text, for the formats that do not state their own.

    Returns:
        Its columns, with missing values as nulls and labels in place of a category's codes.
    """
    kind = file_format(path)
    reader = _READERS[kind]
    options: dict[str, Any] = {"output_format": "dict"}
    if kind in _STATE_NO_ENCODING:
        options["encoding"] = encoding or "cp1252"
    _, about = reader(path, metadataonly=True, **options)
    rows = _CELLS_AT_ONCE // about.number_columns
    chunks = pyreadstat.read_file_in_chunks(reader, path, chunksize=rows, **options)
    tables = [_as_table(chunk) for chunk, _ in chunks]
    empty = _as_table({name: [] for name in about.column_names})
    table = pa.concat_tables(tables or [empty], promote_options="permissive")
    # A transport file does not count its rows, but is made of whole 80-byte lines.
    cut_short = kind == "SAS transport" and path.stat().st_size % 80
    if cut_short or (about.number_rows or 0) > len(table):
        raise EOFError
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if labels := about.variable_value_labels.get(name):
            column = _labelled(column, labels)
        if about.readstat_variable_types[name] == "float" and pa.types.is_floating(column.type):
            column = _as_typed(column)
        columns[name] = column.cast(pa.string()) if pa.types.is_null(column.type) else column
    return pa.table(columns)


def _as_table(chunk: Mapping[str, Any]) -> pa.Table:
    return pa.table({name: pa.array(cells, from_pandas=True) for name, cells in chunk.items()})


def _labelled(column: pa.ChunkedArray, labels: Mapping[Any, str]) -> pa.ChunkedArray:
    """The labels of a column in which every value has one, and otherwise the column as it is.

    An age with a label only for 90, "90 or over", stays a number. So does a flag of 0 and 1, which
    may be a decision or an outcome, unless its labels say that 0 means yes.
    """
    codes = column.unique().drop_null()
    found = codes.to_pylist()
    is_flag = set(found) <= {0, 1} and not _MEANS_YES.fullmatch(labels.get(0, "").strip())
    if not found or is_flag or any(code not in labels for code in found):
        return column
    return pa.array([labels[code] for code in found]).take(pc.index_in(column, codes))


def _as_typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Stata keeps 0.9 in single precision, as 0.89999998, which would miss a threshold of 0.9.

    Whole numbers stay in single precision, by which an id that it has rounded can be told.
    """
    single = column.cast(pa.float32())
    if pc.all(pc.equal(pc.floor(single), single)).as_py():
        return single
    return single.cast(pa.string()).cast(pa.float64())


def _copy(source: str, copy: str, encoding: str) -> None:
    try:
        table = read_table(Path(source), encoding or None)
    except Exception:  # The library raises errors of many kinds, and they may quote a value.
        sys.exit(UNREADABLE)
    pq.write_table(table, copy)


if __name__ == "__main__":
    _copy(*sys.argv[1:])
