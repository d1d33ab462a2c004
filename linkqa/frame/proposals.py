"""The few records that a clerk should look at first, whatever the blocking was."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
from scipy.sparse import lil_array

from linkqa.estimation.records import File, Record, partner_file
from linkqa.frame.compared_fields import compared_fields
from linkqa.frame.engine.postings import mapped
from linkqa.frame.engine.similarity import KEY, featured, most_similar
from linkqa.frame.engine.sql import names
from linkqa.frame.inputs.records import records_named, records_sql
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import open_records
from linkqa.frame.members import lists_to_settle
from linkqa.frame.model import Frame
from linkqa.study.model import Study
from linkqa.tables.header import fold

PROPOSALS = 5
"""The most similar records of all."""
FURTHER_PROPOSALS = 10
"""Where a record may have several partners: the next most similar that are in no sampled pair."""

_BATCH_ROWS = 25_000
_RANKED_FOR_FURTHER = 200


@dataclass(frozen=True)
class _Files:
    """The searched `side` with its compared `fields`, and the features of the partners' file."""

    side: File
    fields: Sequence[str]
    shared: Sequence[str]
    partners: Iterable[pa.RecordBatch]


def propose(study: Study, units: pd.DataFrame, frame: Frame, scratch: Path) -> pd.DataFrame:
    """Propose partners for searched records, from the whole of the other file.

    The order never depends on which candidate pairs were linked. Nor does the choice, except that
    a record's whole cluster is listed among the rest where clusters are settled.

    Args:
        study: The study, whose record files are read.
        units: Each record's `unit`, `side`, `id_l` and `source_l`.
        frame: The frame that they were drawn from.
        scratch: A folder for temporary files.

    Returns:
        For each `unit`, the `rank`, `id` and `source` of the records most like it.
    """
    proposals: list[list[Record]] = []
    if not units.empty:
        side = units["side"].iloc[0]
        records = list(zip(units["source_l"], units["id_l"], strict=True))
        plan, most = frame.search_plan(), _most_proposals(study, side)
        settles = bool(plan and plan.settles)
        with open_records(study, scratch, frame) as session:
            files = _compared(session, frame, side, twice=study.linkage.one_file and not settles)
            proposals = _rank(session, files, [[record] for record in records])
            if settles:
                proposals = lists_to_settle(frame.folder, records, proposals, step=most)
            elif not study.linkage.has_one_partner(side):
                places = frame.candidates(units).values()
                proposals = _with_further(session, files, records, proposals, list(places))
            if not settles:
                proposals = [ranked[:most] for ranked in proposals]
        # One that an id names may look nothing like its record, and must still be put to the clerk.
        known = frame.known_partners()
        for unit, ranked in zip(units["unit"], proposals, strict=True):
            ranked += [one for one in known.get(unit, ()) if one not in ranked][:most]
    rows = [
        (unit, rank, id_, source)
        for unit, ranked in zip(units["unit"], proposals, strict=True)
        for rank, (source, id_) in enumerate(ranked, 1)
    ]
    return pd.DataFrame(rows, columns=["unit", "rank", "id", "source"]).astype({"rank": "int64"})


def _most_proposals(study: Study, side: File) -> int:
    return PROPOSALS + (0 if study.linkage.has_one_partner(side) else FURTHER_PROPOSALS)


def _compared(session: Session, frame: Frame, side: File, *, twice: bool) -> _Files:
    """Features that are needed `twice` are kept on the disk in between."""
    fields, other = compared_fields(session, frame), partner_file(session.study.linkage, side)
    shared = [name for name in fields[side] if fold(name) in map(fold, fields[other])]
    batches = _batches(session, other, fields[other])
    partners = session.workers.stream(lambda batch: featured(batch, shared), batches)
    kept = list(mapped(partners, session.scratch)) if twice else partners
    return _Files(side, fields[side], shared, kept)


def _with_further(
    session: Session,
    files: _Files,
    records: Sequence[Record],
    rankings: Sequence[list[Record]],
    places: Sequence[Mapping[Record, str]],
) -> list[list[Record]]:
    """Partners in the frame are counted by the review of pairs, and would crowd out the lost."""
    firsts = [ranked[:PROPOSALS] for ranked in rankings]
    if session.study.linkage.one_file:
        # A lost duplicate may be little like the record, and much like its other duplicates.
        blends = [[record, *first] for record, first in zip(records, firsts, strict=True)]
        rankings = _rank(session, files, blends)
    return [
        first + [one for one in ranked if one not in first and place.get(one) in (None, "cut_off")]
        for first, ranked, place in zip(firsts, rankings, places, strict=True)
    ]


def _rank(
    session: Session, files: _Files, blends: Sequence[Sequence[Record]]
) -> list[list[Record]]:
    """The partners' file by likeness to each blend of records, whose first counts for half."""
    linkage, side = session.study.linkage, files.side
    named = pd.DataFrame([one for blend in blends for one in blend], columns=["source", "id"])
    query = (
        f"SELECT {names([*KEY, *files.fields])} {records_named(session, side, named)} ORDER BY ALL"
    )
    wanted = session.connection.sql(query).to_arrow_table()
    keys = zip(wanted["source"].to_pylist(), wanted["id"].to_pylist(), strict=True)
    column = {record: place for place, record in enumerate(keys)}
    shares = lil_array((len(blends), wanted.num_rows))
    for row, (first, *others) in enumerate(blends):
        shares[row, column[first]] = 1
        for other in others:
            shares[row, column[other]] = 1 / len(others)
    most = (
        PROPOSALS
        if linkage.has_one_partner(side) and not session.study.inputs.clusters
        else _RANKED_FOR_FURTHER
    )
    sought = featured(wanted, files.shared)
    similar = most_similar(
        sought, files.partners, most=most, blend=shares.tocsr(), each=session.workers.stream
    )
    rankings: list[list[Record]] = [[] for _ in blends]
    for row, id_, source in similar.itertuples(index=False):
        if not linkage.one_file or (source, id_) != blends[row][0]:
            rankings[row].append((source, id_))
    return rankings


def _batches(session: Session, side: File, fields: Sequence[str]) -> Iterator[pa.Table]:
    # A hash gives an order that is random, and the same however the file is sorted.
    shuffled = f"FROM ({records_sql(session, side)}) ORDER BY md5(source || id), source, id"
    query = session.connection.sql(f"SELECT {names([*KEY, *fields])} {shuffled}")
    for batch in query.to_arrow_reader(_BATCH_ROWS):
        yield pa.Table.from_batches([batch])
