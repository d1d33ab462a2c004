"""A clerk's search of a whole file of records: by some words, by an id, or by likeness.

Only the fields that clerks see are searched, so that no search can reveal a withheld one.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from linkqa.core.arrays import Floats
from linkqa.estimation.records import File
from linkqa.frame.blinding import fields_for_clerks
from linkqa.frame.engine.features import FEATURE_BITS, record_features
from linkqa.frame.engine.postings import SEGMENT_ROWS, Query, Segment, invert, mapped
from linkqa.frame.engine.similarity import KEY, rarity_of
from linkqa.frame.engine.sql import aliased, quote
from linkqa.frame.inputs.records import record_fields, record_role, records_sql
from linkqa.frame.inputs.sources import FILES, open_records
from linkqa.frame.model import Frame
from linkqa.frame.records import RecordValues, by_typed_id
from linkqa.study.model import Study
from linkqa.tables.header import fold

PAGE = 20
"""The records that one search shows, or one request for more proposals."""

# The commonest features take most of the time and say least, so a query reads only as many of
# their occurrences as the file has records, within these limits.
_OCCURRENCES = 1_000_000, 4_000_000
_LEAST_SHARE = 0.2
_WEIGHT_OF_LIKENESS = 0.3
_WEIGHT_OF_RESPELLING = 0.6
_MOST_BY_RESPELLING = 0.9
_LONGEST_RESPELLED = 40
_DAY_FIRST = re.compile(r"\b(\d\d?)[/. -](\d\d?)[/. -](\d{4})\b")


class Finder:
    """One file's records, indexed. Any number of threads may search it at once."""

    def __init__(self, records: Sequence[pa.RecordBatch], scratch: Path) -> None:
        self._records = records
        self._fields: list[str] = records[0].schema.names[len(KEY) :] if records else []
        tables = (pa.Table.from_batches([batch]).select(self._fields) for batch in records)
        postings = mapped((invert(record_features(one, self._fields)) for one in tables), scratch)
        self._segments = list(map(Segment.of, map(len, records), postings))
        self._holders = np.zeros(2**FEATURE_BITS, np.int64)
        for segment in self._segments:
            self._holders[segment.codes] += np.diff(segment.starts)
        self._most_occurrences = np.clip(sum(map(len, records)), *_OCCURRENCES)
        self._rarity = rarity_of(self._holders, sum(map(len, records))).astype(np.float64)
        self._lengths = [
            np.sqrt(np.maximum(segment.totals(self._rarity), 1e-9)).astype(np.float32)
            for segment in self._segments
        ]

    def named(self, typed: Collection[str]) -> dict[str, list[RecordValues]]:
        """The records that each text names, as an id or as source:id."""
        ends = {text[at + 1 :] for text in typed for at, sign in enumerate(text) if sign == ":"}
        ids = pa.array([*typed, *ends], pa.string())
        rows = (batch.filter(pc.is_in(batch["id"], ids)).to_pylist() for batch in self._records)
        return by_typed_id(record for some in rows for record in some)

    def like(self, records: Sequence[Mapping[str, str]], *, most: int) -> list[RecordValues]:
        """The records most like these, best first. The first counts as much as all the others."""
        return self._best(self._likeness(records), most)

    def search(self, text: str, sought: Mapping[str, str], *, most: int) -> list[RecordValues]:
        """Find records by words from any of their fields, however those are spelt.

        Args:
            text: Words, parts of words, or dates.
            sought: The fields of the record whose partner is wanted.
            most: How many records to return.

        Returns:
            The records that hold most of the text's runs of three characters, rare ones counting
            for more. Among those that hold about as much, the ones most like `sought` come first.
        """
        codes, others = self._codes([{"": text}, {"": " ".join(_respellings(text))}])
        typed, others = self._query(codes, self._rarity[codes]), np.setdiff1d(others, codes)
        respelled = self._query(others, self._rarity[others] * _WEIGHT_OF_RESPELLING)
        whole, likeness = max(typed.weights.sum(), 1e-9), self._likeness([sought])

        def score(number: int) -> Floats:
            held = self._segments[number].scores(typed)
            nearly = self._segments[number].scores(respelled) + held
            share = np.maximum(held, np.minimum(nearly, _MOST_BY_RESPELLING * whole)) / whole
            return (share + _WEIGHT_OF_LIKENESS * likeness(number)) * (share >= _LEAST_SHARE)

        return self._best(score, most)

    def _likeness(self, records: Sequence[Mapping[str, str]]) -> Callable[[int], Floats]:
        """From a segment's number to the cosine of each of its records with a blend of these."""
        each = self._codes(records)
        shares = [1.0, *(1 / (len(each) - 1) for _ in each[1:])]
        weights = [
            share * self._rarity[codes] / np.sqrt(max(self._rarity[codes].sum(), 1e-9))
            for share, codes in zip(shares, each, strict=True)
        ]
        codes, places = np.unique(np.concatenate(each), return_inverse=True)
        query = self._query(codes, np.bincount(places, np.concatenate(weights)).astype(np.float64))
        return lambda number: self._segments[number].scores(query) / self._lengths[number]

    def _codes(self, records: Sequence[Mapping[str, str]]) -> list[NDArray[np.int32]]:
        """The features of each record. The two files may name their fields differently."""
        fields = [{fold(k): v for k, v in one.items() if k not in KEY} for one in records]
        names = sorted({name for one in fields for name in one} or {""})
        table = pa.table({name: [one.get(name, "") for one in fields] for name in names})
        features = record_features(table, self._fields)
        return np.split(features.indices.astype(np.int32), features.indptr[1:-1])

    def _query(self, codes: NDArray[np.int32], weights: Floats) -> Query:
        holders = self._holders[codes]
        order = np.argsort(holders, kind="stable")
        kept = order[np.cumsum(holders[order]) - holders[order] < self._most_occurrences]
        return Query(codes[kept], weights[kept])

    def _best(self, score: Callable[[int], Floats], most: int) -> list[RecordValues]:
        """The records with the highest scores above 0. Ties go to the earlier record."""
        best: list[tuple[float, int, int]] = []
        for number in range(len(self._segments)):
            scores = score(number)
            rows = np.flatnonzero(scores > (-best[-1][0] if len(best) == most else 0))
            if len(rows) > most:
                rows = rows[scores[rows] >= np.partition(scores[rows], -most)[-most]]
            rows = rows[np.argsort(-scores[rows], kind="stable")[:most]]
            best = sorted([*best, *((-scores[row], number, row) for row in rows.tolist())])[:most]
        return [self._records[number].slice(row, 1).to_pylist()[0] for _, number, row in best]


def open_finder(study: Study, side: File, frame: Frame, scratch: Path) -> Finder:
    """Read and index a file of records.

    Args:
        study: The study, whose record files are read.
        side: The file to index.
        frame: The release's frame.
        scratch: A private folder. The index takes room on its disk, and leaves no file in it.

    Returns:
        A finder, whose records have `id`, `source` and the fields that clerks see, all as text.
    """
    with open_records(study, scratch, frame) as session, session.in_file_order():
        fields = {one: list(record_fields(session, record_role(session, one))) for one in FILES}
        every = [*fields["left"], *fields["right"]]
        shown = fields_for_clerks(study, every, frame.clerk_fields, list(session.files.values()))
        kept = [*KEY, *(name for name in fields[side] if fold(name) in map(fold, shown))]
        columns = aliased({name: f"coalesce({quote(name)}, '')" for name in kept})
        query = session.connection.sql(f"SELECT {columns} FROM ({records_sql(session, side)})")
        records = list(mapped(query.to_arrow_reader(SEGMENT_ROWS), scratch))
    return Finder(records, scratch)


def _respellings(text: str) -> Iterator[str]:
    """What the text may stand for: two letters exchanged, or a date in another order.

    >>> list(_respellings("Lee 2/3/1984"))
    ['1984-03-02 1984-02-03', 'eLe', 'Lee']
    """
    for day, month, year in _DAY_FIRST.findall(text):
        yield f"{year}-{month:0>2}-{day:0>2} {year}-{day:0>2}-{month:0>2}"
    for word in re.findall(r"[^\W\d_]+", text[:_LONGEST_RESPELLED]):
        for at in range(len(word) - 1):
            yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
