"""A table of pairs as a few columns of numbers on disk, with its keys as 64-bit fingerprints.

Finding repeats, summing rivals and ordering the draw all need every pair's keys. On text, each is
a pass of DuckDB's that waits on memory for every row. On fingerprints each is a quick pass of
NumPy's, and the text is read once.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Counts, Mask
from linkqa.frame.engine.disk_columns import (
    Block,
    DiskColumn,
    DiskMask,
)
from linkqa.frame.engine.fingerprints import Fingerprints, hash_texts, text_bytes
from linkqa.frame.engine.parts import PART, Scan
from linkqa.frame.engine.workers import Workers

KEYS = ("key_l", "key_r")
ODD_NUMBER = 0x9E3779B97F4A7C15

_TYPES = {"key_l": "u8", "key_r": "u8", "weight": "f8"}


@dataclass(frozen=True)
class HashedPairs:
    """The columns `key_l`, `key_r`, `weight` and `flag` of a scan, part by part."""

    scan: Scan
    columns: Mapping[str, DiskColumn]
    present: DiskMask
    """Which rows of the scan's table are pairs. The others are blank, or were set aside."""
    size: int
    plain: bool
    """Whether no key can need trimming."""
    flagged: bool
    lowest_weight: float

    def __getitem__(self, name: str) -> DiskColumn:
        return self.columns[name]

    @property
    def parts(self) -> range:
        return self.scan.parts

    def rows(self, part: int) -> Counts:
        """The `row` of each pair of a part, in ascending order."""
        rows = self.scan.table.rows(part)
        return rows if self.size == self.scan.table.bounds[-1] else rows[self.present[part]]

    def count(self, part: int) -> int:
        return len(self["weight"][part])

    def fingerprints(self, part: int) -> Fingerprints:
        """One for each pair, from its two keys."""
        return combined(*(self[key][part] for key in KEYS))

    def among(self, part: int, rows: Counts) -> Mask:
        """For each pair of a part, whether it is one of some sorted `rows`."""
        table, among = self.scan.table, np.zeros(self.scan.table.size(part), bool)
        own = table.positions(rows) - table.bounds[part]
        among[own[slice(*own.searchsorted([0, len(among)]))]] = True
        return among[self.present[part]]

    def read(self, part: int, select: str, wanted: Mask) -> pa.Table:
        """Run a query over PART, which has only the wanted pairs of a part."""
        return self.scan.read(part, select, self.in_table(part, wanted))

    def in_table(self, part: int, wanted: Mask) -> Mask:
        """Some of a part's pairs, as a mask of its rows in the scan's table."""
        rows = self.present[part]
        rows[np.flatnonzero(rows) if len(wanted) < len(rows) else ...] = wanted
        return rows

    def new_column(self, workers: Workers, values: Callable[[int], Block]) -> DiskColumn:
        """Write one more column, from a function that gives each part's values."""
        return filled(workers, DiskColumn(workers.scratch), self.parts, values)

    def new_mask(self, workers: Workers, values: Callable[[int], Mask]) -> DiskColumn:
        return filled(workers, DiskMask(workers.scratch), self.parts, values)

    def delete(self) -> None:
        for column in self.columns.values():
            column.delete()


class _Summary(NamedTuple):
    size: int
    plain: bool
    flagged: bool
    lowest_weight: float


def filled(
    workers: Workers, column: DiskColumn, parts: range, values: Callable[[int], Block]
) -> DiskColumn:
    """Have the workers write a column, from a function that gives each part's values."""
    workers.map(lambda part: column.__setitem__(part, values(part)), parts)
    return column


def combined(first: Fingerprints, *others: Fingerprints) -> Fingerprints:
    """The fingerprints of pairs from those of their keys."""
    return sum((other * ODD_NUMBER for other in others), first)


def hash_pairs(workers: Workers, scan: Scan, *, flag: str = "false") -> HashedPairs:
    """Read a scan of pairs. Its `flag` is whatever condition the caller needs to know of a row."""
    select = f"SELECT row, key_l, key_r, weight, coalesce({flag}, false) AS flag FROM {PART}"
    columns = {name: DiskColumn(workers.scratch) for name in _TYPES}
    columns["flag"], present = DiskMask(workers.scratch), DiskMask(workers.scratch)

    def hash_part(part: int) -> _Summary:
        table, plain, lowest = scan.table, True, np.nan
        is_pair, flags = np.zeros(table.size(part), bool), [np.empty(0, bool)]
        with ExitStack() as stack:
            files = {n: stack.enter_context(columns[n].writer(part, _TYPES[n])) for n in _TYPES}
            for batch in scan.batches(part, select):
                plain = plain and all(_is_plain(batch[key]) for key in KEYS)
                for key in KEYS:
                    files[key].write(hash_texts(batch[key]).data)
                weight = batch["weight"].to_numpy(zero_copy_only=False)
                files["weight"].write(weight.data)
                lowest = np.fmin.reduce(weight, initial=lowest)
                flags.append(batch["flag"].to_numpy(zero_copy_only=False))
                rows = batch["row"].to_numpy()
                first, last = table.positions(rows[[0, -1]]) - table.bounds[part]
                if last - first == len(rows) - 1:
                    is_pair[first : last + 1] = True
                else:
                    is_pair[table.positions(rows) - table.bounds[part]] = True
        present[part], columns["flag"][part] = is_pair, (flagged := np.concatenate(flags))
        return _Summary(len(flagged), plain, bool(flagged.any()), lowest)

    sizes, plain, flagged, lowest = zip(*workers.map(hash_part, scan.parts), strict=True)
    least = float(np.fmin.reduce(lowest))
    return HashedPairs(scan, columns, present, sum(sizes), all(plain), any(flagged), least)


def _is_plain(texts: pa.StringArray) -> bool:
    """Whether none is empty, and all are ASCII with no space or control character."""
    data, sizes = text_bytes(texts)
    return bool(sizes.all() and data.view(np.int8).min(initial=127) > ord(" "))
