"""Which labels of the pairs have enough records behind them to be named outside the release.

A label is counted only until it has `minimum_cell` records, so most are settled by the first batch
that holds them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes
from linkqa.core.disclosure import records_behind
from linkqa.frame.engine.disk_columns import BLOCK_ROWS, Block, blocks
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs
from linkqa.frame.inputs.decision import IMPLIED
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.domains import domain_traits


def nameable(session: Session, labels: Iterable[str], pairs: str) -> set[str]:
    """Those of `labels` that may be named, from a query for each pair's `label` and identity."""
    count = _RecordCount(session, labels)
    ends = "record_hash(id_l, source_l), record_hash(id_r, source_r)"
    for codes, left, right in _batches(session, count, pairs, ends):
        count.add(codes, left, right)
    return count.nameable()


def nameable_in_hashed(
    session: Session,
    labels: Iterable[str],
    hashed: HashedPairs,
    label_of_code: Sequence[str | None],
    read: Callable[[int], Block],
) -> set[str]:
    """As `nameable`, for hashed pairs. `read` gives a part's codes, with -1 for no label."""
    count = _RecordCount(session, labels)
    count.add_parts(hashed, label_of_code, read)
    return count.nameable()


def nameable_passes(session: Session) -> set[str]:
    """The passes that may be named. That of the links which clusters imply is our own label."""
    links = "SELECT pass AS label, * FROM frame.links"
    common = session.rows(
        f"SELECT label FROM ({links}) WHERE label IS NOT NULL GROUP BY label HAVING count(*) >= ?",
        [session.study.report.minimum_cell],
    )
    return nameable(session, [label for (label,) in common], links) | {IMPLIED}


def nameable_match_keys(session: Session) -> set[str]:
    """The match keys that may be named. The domains hold them, so no input is read again."""
    sides = [domain_traits(session, side) for side in session.decision.hashed]
    keys = [traits.table["match_key"].to_pylist() for traits in sides]
    count = _RecordCount(session, (key for of_side in keys for key in of_side if key))
    for traits, of_side in zip(sides, keys, strict=True):
        count.add_parts(traits.pairs, of_side, traits.__getitem__)
    return count.nameable()


class _RecordCount:
    """Labels, numbered from 0, and the pairs so far of those still `short` of records."""

    def __init__(self, session: Session, labels: Iterable[str]) -> None:
        self.labels = pd.Index(sorted(set(labels)), dtype=str)
        self.short = np.ones(len(self.labels), bool)
        self._minimum = session.study.report.minimum_cell
        self._pairs: list[Codes] = []
        self._uncounted = 0

    def add(self, codes: Codes, left: Block, right: Block) -> None:
        wanted = self.short[codes]
        self._pairs.append(np.column_stack([codes, left.view("i8"), right.view("i8")])[wanted])
        self._uncounted += int(wanted.sum())
        if self._uncounted >= BLOCK_ROWS:
            self._count()

    def add_parts(
        self, hashed: HashedPairs, label_of_code: Sequence[str | None], read: Callable[[int], Block]
    ) -> None:
        numbers = np.append(self.labels.get_indexer(pd.Index(label_of_code, dtype=str)), -1)
        for part in hashed.parts:
            if not np.append(self.short, False).take(numbers).any():
                break
            codes = read(part)
            for block in blocks(len(codes)):
                is_short = np.append(self.short, False).take(numbers)
                if len(found := block.start + np.flatnonzero(is_short.take(codes[block]))):
                    ends = (hashed[key][part].take(found) for key in KEYS)
                    self.add(numbers.take(codes.take(found)), *ends)

    def nameable(self) -> set[str]:
        if self._uncounted:
            self._count()
        return set(self.labels[~self.short])

    def _count(self) -> None:
        pairs = np.concatenate(self._pairs)
        self.short[np.flatnonzero(records_behind(*pairs.T) >= self._minimum)] = False
        kept = pd.DataFrame(pairs[self.short[pairs[:, 0]]], columns=["label", *KEYS])
        kept = kept.drop_duplicates()
        # More pairs of one record than this cannot change whether a label reaches the minimum.
        for key in KEYS:
            kept = kept.groupby(["label", key]).head(self._minimum)
        self._pairs, self._uncounted = [kept.to_numpy()], 0


def _batches(
    session: Session, count: _RecordCount, pairs: str, columns: str
) -> Iterator[list[Block]]:
    """Each pair's label, as its number, and its `columns`, for as long as any label is short."""
    if not count.short.any():
        return
    numbered = pd.DataFrame({"label": count.labels, "label_code": range(len(count.labels))})
    session.connection.register("wanted_labels", numbered)
    query = f"SELECT label_code, {columns} FROM ({pairs}) JOIN wanted_labels USING (label)"
    with (
        session.joins_as_written(),
        session.connection.sql(query).to_arrow_reader(BLOCK_ROWS) as batches,
    ):
        for batch in batches:
            yield [column.to_numpy() for column in batch.columns]
            if not count.short.any():
                break
