"""The text that strata and subgroups need of each pair, as one number for each hashed pair.

A pair's *traits* are values such as its pass, its sex or its region. Few combinations occur,
so SQL works them out in one pass, and NumPy then deals only in the number of each combination.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkqa.core.arrays import Codes
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, Block, DiskColumn, rows_of
from linkqa.frame.engine.hashed_pairs import HashedPairs
from linkqa.frame.engine.sql import aliased


@dataclass(frozen=True)
class Traits:
    """`table` has a row for each combination, with its number as `trait`.

    `numbers` has each pair's. It is None if no trait was asked for, so that all pairs are alike.
    """

    table: pa.Table
    numbers: DiskColumn | None
    pairs: int

    def __getitem__(self, block: int) -> Block:
        if self.numbers is None:
            return np.zeros(len(range(self.pairs)[rows_of(block)]), np.int32)
        return self.numbers[block]

    def alike_in(self, columns: Sequence[str]) -> Codes:
        """For each combination, the number of one that stands for all which share these traits."""
        codes, examples = _number(self.table.select(columns), self.table.num_rows)
        return examples.take(codes)


def read_traits(
    database: Database, hashed: HashedPairs, pairs: str, traits: Mapping[str, str]
) -> Traits:
    """Work out some named expressions for the `pairs` of a query. Any other pair gets number 0."""
    size = len(hashed.rows)
    if not traits:
        return Traits(pa.table({"trait": [0]}), None, size)
    if not size:
        nothing = f"SELECT {aliased({'trait': '0', **traits})} FROM ({pairs}) LIMIT 0"
        return Traits(database.connection.sql(nothing).to_arrow_table(), None, size)
    numbers = DiskColumn(database.scratch, np.int32)
    of_pairs = numbers.allocate(size)
    known: dict[tuple[object, ...], int] = {}
    with database.joins_as_written():
        query = database.connection.sql(f"SELECT row, {aliased(traits)} FROM ({pairs})")
        batches = query.to_arrow_reader(BLOCK_ROWS)
        found = [batches.schema.remove(0).empty_table()]
        for batch in batches:
            values = pa.Table.from_batches([batch]).drop_columns("row")
            codes, examples = _number(values, batch.num_rows)
            values, before = values.take(examples), len(known)
            combinations = zip(*(column.to_pylist() for column in values.columns), strict=True)
            own = np.array([known.setdefault(one, len(known)) for one in combinations], np.int32)
            found.append(values.filter(own >= before))
            of_pairs[hashed.rows.positions(batch["row"].to_numpy())] = own.take(codes)
    table = pa.concat_tables(found)
    return Traits(table.append_column("trait", pa.array(np.arange(len(table)))), numbers, size)


def _number(table: pa.Table, rows: int) -> tuple[Codes, Codes]:
    """Each row's combination of values as a number from 0, and a row that has each number."""
    codes = np.zeros(rows, np.intp)
    for column in table.columns:
        values = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
        codes, _ = pd.factorize(codes * len(values.dictionary) + values.indices.to_numpy())
    examples = np.empty(codes.max(initial=-1) + 1, np.intp)
    examples[codes] = np.arange(rows)
    return codes, examples
