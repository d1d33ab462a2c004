"""The text that strata and subgroups need of each pair, as one number for each hashed pair.

A pair's *traits* are values such as its pass, its sex or its region. Few combinations occur, so SQL
hashes each pair's, and NumPy then deals only in the number of each combination.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from linkqa.core.arrays import Codes, Counts
from linkqa.frame.engine.bridge import column_of
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, Block, DiskColumn, narrowed
from linkqa.frame.engine.fingerprints import run_starts
from linkqa.frame.engine.hashed_pairs import HashedPairs
from linkqa.frame.engine.sql import aliased, quote
from linkqa.frame.engine.workers import Workers


@dataclass(frozen=True)
class Traits:
    """`table` has a row for each combination, with its number as `trait`.

    A part's `codes` are its own, and its `numbers` turn them into those of the table. With no
    trait there are no codes, and all pairs are alike.
    """

    table: pa.Table
    pairs: HashedPairs
    codes: DiskColumn | None = None
    numbers: Sequence[Codes] = ()

    def __len__(self) -> int:
        return max(int(self.table.num_rows), 1)

    def __getitem__(self, part: int) -> Block:
        if self.codes is None:
            return np.zeros(self.pairs.count(part), np.uint8)
        return self.numbers[part].take(self.codes[part])


def read_traits(
    workers: Workers, hashed: HashedPairs, pairs: str, traits: Mapping[str, str]
) -> Traits:
    """Work out some named expressions, for a query over PART that keeps its rows in order."""
    if not traits:
        return Traits(pa.table({"trait": [0]}), hashed)
    values, column = _with_hash(pairs, traits), DiskColumn(workers.scratch)

    def number(part: int) -> pa.Table:
        batches = hashed.scan.batches(part, f"SELECT row, hash FROM ({values})")
        hashes = [np.empty(0, np.uint64), *(batch["hash"].to_numpy() for batch in batches)]
        codes, firsts = _number(np.concatenate(hashes))
        column[part] = codes
        is_first = np.zeros(len(codes), bool)
        is_first[firsts] = True
        return hashed.read(part, values, is_first).drop_columns("row")

    return _united(hashed, column, workers.map(number, hashed.parts))


def join_traits(
    database: Database, hashed: HashedPairs, pairs: str, traits: Mapping[str, str]
) -> Traits:
    """As `read_traits`, for a query that joins all the pairs to tables which the session holds."""
    known: dict[int, int] = {}

    def numbered(batches: pa.RecordBatchReader) -> Iterator[tuple[Counts, Block]]:
        for batch in batches:
            hashes, before = batch["hash"].to_numpy(), len(known)
            codes, firsts = _number(hashes)
            own = np.array([known.setdefault(one, len(known)) for one in hashes[firsts].tolist()])
            examples.append(batch.take(firsts[own >= before]))
            yield batch["row"].to_numpy(), own.take(codes)

    examples: list[pa.RecordBatch] = []
    with database.joins_as_written():
        batches = database.connection.sql(_with_hash(pairs, traits)).to_arrow_reader(BLOCK_ROWS)
        column = column_of(hashed, numbered(batches), np.int32)
    table = pa.Table.from_batches(examples, batches.schema).drop_columns("row")
    one = _united(hashed, column, [table])
    return Traits(one.table, hashed, column, [*one.numbers] * len(hashed.parts))


def _with_hash(pairs: str, traits: Mapping[str, str]) -> str:
    values = f"SELECT row, {aliased(traits)} FROM ({pairs})"
    hashes = ", ".join(f"strong_hash({quote(name)})" for name in traits)
    return f"SELECT *, hash({hashes}) AS hash FROM ({values})"


def _number(hashes: Block) -> tuple[Block, Codes]:
    """Each row's combination as a number from 0, and the first row that has each number."""
    starts = run_starts(hashes)
    codes, seen = pd.factorize(hashes.take(starts), size_hint=1000)
    firsts = starts.take(np.maximum.accumulate(codes).searchsorted(np.arange(len(seen))))
    return narrowed(codes, len(seen)).repeat(np.diff(starts, append=len(hashes))), firsts


def _united(hashed: HashedPairs, codes: DiskColumn, examples: Sequence[pa.Table]) -> Traits:
    """The traits of all parts, from each one's table of the combinations that its codes number."""
    table = pa.concat_tables(examples)
    _, firsts, numbers = np.unique(table["hash"].to_numpy(), return_index=True, return_inverse=True)
    table = table.take(firsts).drop_columns("hash").append_column("trait", [np.arange(len(firsts))])
    ends = np.cumsum([len(one) for one in examples])
    return Traits(table, hashed, codes, np.split(narrowed(numbers, len(firsts)), ends[:-1]))
