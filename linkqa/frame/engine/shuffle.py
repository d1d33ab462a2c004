"""Bringing together the rows that share a fingerprint, from all the parts of a table.

Each part writes its rows in order of *key range*. Each range is then read back from every part, and
is small enough to sort in memory. So the work grows no faster than the table, on any number of
machines.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from linkqa.core.arrays import Codes, Counts
from linkqa.frame.engine.disk_columns import (
    Block,
    DiskColumn,
    blocks,
    discard,
    in_blocks,
    new_folder,
    written_whole,
)
from linkqa.frame.engine.fingerprints import LARGEST, Fingerprints, run_starts
from linkqa.frame.engine.index import Index, directory_of
from linkqa.frame.engine.workers import Item, Result, Workers

RANGE_ROWS = 2**18
MOST_RANGE_ROWS = 2**22
USUAL_RANGES = 128
"""Ranges grow with their table, within those limits, since each reads a little of every part."""
CACHED_KEYS = 2**24
"""A larger lookup is searched in order of key, which spares the processor's page tables."""

Columns = Sequence[Block]
"""Fingerprints, and any other columns of the same rows."""


def by_key_range(
    workers: Workers,
    parts: Iterable[Item],
    read: Callable[[Item], Columns],
    summarise: Callable[[int, Columns], Result],
    *,
    rows: int,
) -> list[Result]:
    """Summarise all the rows of each range of fingerprints, in ascending order of range.

    Args:
        workers: They share the parts, and then the ranges.
        parts: One or more.
        read: Gives a part's rows.
        summarise: Takes a range's number and its rows, which it may change.
        rows: About how many rows there are in all.
    """
    parts, folder = list(parts), new_folder(workers.scratch)
    size = min(max(rows // USUAL_RANGES, RANGE_ROWS), MOST_RANGE_ROWS)
    bits = (rows // size).bit_length()

    def deal(number: int) -> tuple[Counts, list[np.dtype]]:
        columns = read(parts[number])
        order, bounds = _in_ranges(columns[0], bits)
        with written_whole(folder / str(number)) as path, path.open("wb") as file:
            for column in columns:
                file.write(column.take(order).data)
        return bounds, [column.dtype for column in columns]

    dealt = workers.map(deal, range(len(parts)))
    bounds, kinds = np.array([one for one, _ in dealt]), dealt[0][1]

    def collect(number: int) -> Result:
        starts, sizes = bounds[:, number], bounds[:, number + 1] - bounds[:, number]
        columns, ends = [np.empty(sizes.sum(), kind) for kind in kinds], np.cumsum(sizes)
        for part in np.flatnonzero(sizes):
            with (folder / str(part)).open("rb", buffering=0) as file:
                before = 0
                for column in columns:
                    file.seek(before + starts[part] * column.itemsize, os.SEEK_SET)
                    into = column[ends[part] - sizes[part] : ends[part]]
                    if file.readinto(into.data) != into.nbytes:
                        raise EOFError("A temporary file was cut short.")
                    before += bounds[part, -1] * column.itemsize
        return summarise(number, columns)

    summaries = workers.map(collect, range(2**bits))
    # Not in the background, since the next step needs the room.
    shutil.rmtree(folder, ignore_errors=True)
    return summaries


def _in_ranges(keys: Fingerprints, bits: int) -> tuple[Codes, Counts]:
    """An order in which the keys go range by range, and where each range starts in it."""
    kind = np.min_scalar_type(2**bits - 1)
    ranges = in_blocks(lambda some: (some >> 64 - bits).astype(kind), keys)
    order = np.argsort(ranges, kind="stable")
    starts = ranges.searchsorted(np.arange(2**bits, dtype=kind), sorter=order)
    return order, np.append(starts, len(keys))


@dataclass(frozen=True)
class Lookup:
    """Sorted fingerprints and their values, in files that every worker maps into memory.

    Each column of `values` has one more row, of zeros, for a fingerprint that is absent.
    """

    folder: Path
    kinds: Sequence[np.dtype]

    @cached_property
    def index(self) -> Index:
        return Index(self._mapped("0", np.dtype("u8")), self._mapped("directory", np.dtype("u8")))

    @cached_property
    def values(self) -> list[Block]:
        return [self._mapped(str(number), kind) for number, kind in enumerate(self.kinds, 1)]

    def __len__(self) -> int:
        return self.index.absent

    def __reduce__(self) -> tuple[type["Lookup"], tuple[Path, Sequence[np.dtype]]]:
        """An executor maps the files for itself."""
        return Lookup, (self.folder, self.kinds)

    def find(self, wanted: Fingerprints, values: Block | None = None) -> Block:
        """The position of each fingerprint, or what one column of `values` has there."""
        # A linker writes a record's pairs one after another, so each such run is looked up once.
        if np.count_nonzero(wanted[1:] == wanted[:-1]) > len(wanted) / 4:
            firsts = run_starts(wanted)
            found = self.find(wanted.take(firsts), values)
            return found.repeat(np.diff(firsts, append=len(wanted)))
        found = np.empty(len(wanted), np.int64 if values is None else values.dtype)
        order = _in_ranges(wanted, 8)[0] if len(self) > CACHED_KEYS else None
        for block in blocks(len(wanted)):
            some = block if order is None else order[block]
            positions = self.index.find(wanted[some])
            found[some] = positions if values is None else values.take(positions, mode="clip")
        return found

    def holds_all(self, workers: Workers, keys: DiskColumn, parts: range) -> bool:
        """Whether it has every fingerprint of a column."""
        return all(workers.map(lambda part: (self.find(keys[part]) < len(self)).all(), parts))

    def delete(self) -> None:
        for mapped in ("index", "values"):
            vars(self).pop(mapped, None)
        discard(self.folder)

    def _mapped(self, name: str, kind: np.dtype) -> Block:
        return np.asarray(np.memmap(self.folder / name, kind, "r"))


def make_lookup(
    workers: Workers,
    parts: Iterable[Item],
    read: Callable[[Item], Columns],
    summarise: Callable[..., Columns],
    *,
    rows: int,
) -> Lookup:
    """As `by_key_range`, where `summarise` takes a range's columns and gives a lookup's rows."""
    ranges, folder = DiskColumn(workers.scratch), new_folder(workers.scratch)

    def keep(number: int, columns: Columns) -> list[np.dtype]:
        summary = summarise(*columns)
        for place, column in enumerate(summary):
            ranges[number * len(summary) + place] = column
        return [column.dtype for column in summary]

    kinds = by_key_range(workers, parts, read, keep, rows=rows)
    width = len(kinds[0])

    def join_ranges(place: int) -> None:
        with written_whole(folder / str(place)) as path, path.open("wb") as file:
            for number in range(len(kinds)):
                file.write(ranges[number * width + place].data)
            file.write(np.array([0 if place else LARGEST], kinds[0][place]).data)
        if not place:
            with written_whole(folder / "directory") as path:
                path.write_bytes(directory_of(np.memmap(folder / "0", "u8", "r")).data)

    workers.map(join_ranges, range(width))
    ranges.delete()
    return Lookup(folder, kinds[0][1:])
