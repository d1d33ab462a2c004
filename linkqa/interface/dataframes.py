"""pandas and Polars DataFrames, turned into the tables that the rest of linkqa reads."""

import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from linkqa.core.errors import InputError
from linkqa.release.digests import digest_input
from linkqa.tables.rows import Table, arrow_rows, read_rows


@runtime_checkable
class PolarsDataFrame(Protocol):
    """A Polars DataFrame. It is known by this method, so that Polars need not be installed."""

    def to_arrow(self) -> pa.Table: ...


FilePath = str | PathLike[str]
Tabular = pd.DataFrame | PolarsDataFrame | FilePath
"""A table, in memory or in a file."""


def as_rows(table: Tabular, name: str, expected: Sequence[str]) -> Table:
    """A small table as text. It must have the `expected` columns, and messages call it `name`."""
    if isinstance(table, str | PathLike):
        return read_rows(Path(table).expanduser(), expected)
    return arrow_rows(_as_arrow(table, name), Path(name), expected)


def as_file(table: Tabular, name: str, copies: Path) -> Path:
    """A table's path. A DataFrame is saved under `copies`, in a folder named for its content.

    So the same data always gives the same file, and other data never replaces a pinned input.
    """
    if isinstance(table, str | PathLike):
        return Path(table).expanduser().absolute()
    with tempfile.TemporaryDirectory(dir=copies) as scratch:
        draft = Path(scratch, f"{name}.parquet")
        parquet.write_table(_as_arrow(table, name).combine_chunks(), draft, store_schema=False)
        path = copies / digest_input(draft)[:16] / draft.name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            draft.replace(path)
    return path


def _as_arrow(table: pd.DataFrame | PolarsDataFrame, name: str) -> pa.Table:
    if not isinstance(table, pd.DataFrame):
        if isinstance(table, PolarsDataFrame):
            return table.to_arrow()
        raise InputError(f"{name} is a {type(table).__name__}. Give a DataFrame or a path.")
    # An unnamed index of whole numbers is only what sorting or filtering has left behind.
    index = table.index
    says_nothing = index.names == [None] and (index.dtype.kind in "iu" or index.empty)
    is_in_columns = all(level in table.columns for level in index.names)
    table = table.reset_index(drop=says_nothing or is_in_columns, allow_duplicates=True)
    # Arrow refuses a column of mixed types, and quotes one of its values in doing so.
    columns = [
        pa.array(cells.astype("str") if cells.dtype.name in ("object", "category") else cells)
        for _, cells in table.items()
    ]
    return pa.table(columns, names=[str(column) for column in table.columns])
