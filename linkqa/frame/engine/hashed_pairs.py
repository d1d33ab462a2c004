"""A table of pairs as a few columns of numbers on disk, with its keys as 64-bit fingerprints.

Finding repeats, summing rivals and ordering the draw all need every pair's keys. On text, each is
a pass of DuckDB's that waits on memory for every row. On fingerprints each is a quick pass of
NumPy's, and the text is read once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Mask
from linkqa.core.errors import InputError
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, DiskColumn, RowNumbers, runs
from linkqa.frame.engine.fingerprints import Fingerprints, hash_texts, text_bytes
from linkqa.frame.engine.sql import literals

MOST_MATCH_KEYS = 1000
KEYS = ("key_l", "key_r")

_TYPES = {"key_l": "u8", "key_r": "u8", "weight": "f8", "key_code": "i2", "flag": "?"}
_ODD_NUMBER = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class HashedPairs:
    """The columns `key_l`, `key_r`, `weight`, `key_code` and `flag`.

    A key code is a position in `match_keys`, from 1. `plain` says that no key can need trimming.
    """

    rows: RowNumbers
    columns: Mapping[str, DiskColumn]
    match_keys: tuple[str, ...]
    plain: bool

    def __getitem__(self, name: str) -> DiskColumn:
        return self.columns[name]

    @property
    def blocks(self) -> range:
        return self["weight"].blocks

    def delete(self) -> None:
        for column in self.columns.values():
            column.delete()


def combined(first: Fingerprints, *others: Fingerprints) -> Fingerprints:
    """The fingerprints of pairs from those of their keys."""
    return sum((other * _ODD_NUMBER for other in others), first)


def hash_pairs(database: Database, view: str, *, flag: str) -> HashedPairs:
    """Read a view of pairs. Its `flag` is whatever condition the caller needs to know of a row."""
    match_keys = _match_keys(database, view)
    batches = database.connection.sql(
        f"SELECT row, key_l, key_r, weight, {_key_code_sql(match_keys)} AS key_code, "
        f"coalesce({flag}, false) AS flag FROM {view}"
    ).to_arrow_reader(BLOCK_ROWS)
    columns = {name: DiskColumn(database.scratch, dtype) for name, dtype in _TYPES.items()}
    rows, plain = [], True
    for batch in batches:
        rows.append(runs(batch["row"].to_numpy()))
        plain = plain and all(_is_plain(batch[key]) for key in KEYS)
        for key in KEYS:
            columns[key].append(hash_texts(batch[key]))
        for name in ("weight", "key_code", "flag"):
            columns[name].append(batch[name].to_numpy(zero_copy_only=False))
    return HashedPairs(RowNumbers(rows), columns, match_keys, plain)


def rows_among(database: Database, pairs: HashedPairs, rows: str) -> Mask:
    """For each of the hashed pairs, whether a query names its `row`."""
    among = np.zeros(len(pairs.rows), bool)
    for batch in database.connection.sql(rows).to_arrow_reader(BLOCK_ROWS):
        among[pairs.rows.positions(batch["row"].to_numpy())] = True
    return among


def provide_column(database: Database, name: str, pairs: HashedPairs, column: DiskColumn) -> None:
    """Make a SQL function from a `row` to its value in a column of small whole numbers."""
    mapped = cache(column.mapped)

    def look_up(rows: pa.ChunkedArray) -> pa.Array:
        return pa.array(mapped().take(pairs.rows.positions(rows.to_numpy())).astype(np.int32))

    database.provide(name, look_up, ["BIGINT"], "INTEGER")


def _key_code_sql(match_keys: tuple[str, ...]) -> str:
    return f"coalesce(list_position([{literals(match_keys)}]::VARCHAR[], match_key), 0)::SMALLINT"


def _match_keys(database: Database, view: str) -> tuple[str, ...]:
    found = database.rows(
        f"SELECT DISTINCT match_key FROM {view} WHERE match_key <> '' LIMIT {MOST_MATCH_KEYS + 1}"
    )
    if len(found) > MOST_MATCH_KEYS:
        raise InputError(
            f"The column match_key should name each pair's blocking rule, but it has more than "
            f"{MOST_MATCH_KEYS:,} values. Rename it if it holds something else."
        )
    return tuple(sorted(key for (key,) in found))


def _is_plain(texts: pa.StringArray) -> bool:
    """Whether none is empty, and all are ASCII with no space or control character."""
    data, sizes = text_bytes(texts)
    return bool(sizes.all() and data.view(np.int8).min(initial=127) > ord(" "))
