"""The few records that a clerk should look at first, whatever the blocking was."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from linkqa.frame.records import is_for_clerks, records_sql
from linkqa.frame.session import Session, open_session
from linkqa.frame.sql import names
from linkqa.search.reserve import File, Record, partner_file, read_candidates
from linkqa.search.similarity import KEY, most_similar
from linkqa.study.model import Study

PROPOSALS = 5
"""The most similar records of all."""
FURTHER_PROPOSALS = 10
"""Where a record may have several partners: the next most similar that are in no sampled pair."""

_BATCH_ROWS = 25_000
_RANKED_FOR_FURTHER = 200

_WANTED = "SELECT {columns} FROM ({records}) SEMI JOIN searched USING (id, source) ORDER BY ALL"
# A hash gives an order that is random, and the same however the file is sorted.
_SHUFFLED = "SELECT {columns} FROM ({records}) ORDER BY md5(source || id), source, id"


def propose(study: Study, units: pd.DataFrame, frame_dir: Path, scratch: Path) -> pd.DataFrame:
    """For each record unit, `rank`, `id` and `source` of the records most like it.

    Neither the choice nor the order depends on which pairs were linked.
    """
    rows = []
    if not units.empty:
        places = read_candidates(frame_dir, units)
        with open_session(study, scratch) as session:
            rows = list(_proposals(session, units, places))
    table = pd.DataFrame(rows, columns=["unit", "rank", "source", "id"])
    return table[["unit", "rank", "id", "source"]].astype({"rank": "int64"})


def _proposals(
    session: Session, units: pd.DataFrame, places: Mapping[str, Mapping[Record, str]]
) -> Iterator[tuple[str, int, str, str]]:
    linkage, side = session.study.linkage, units["side"].iloc[0]
    further = 0 if linkage == "one_to_one" else FURTHER_PROPOSALS
    unit_of = dict(
        zip(zip(units["source_l"], units["id_l"], strict=True), units["unit"], strict=True)
    )
    wanted = _searched_records(session, side, units)
    records = list(zip(wanted["source"].to_pylist(), wanted["id"].to_pylist(), strict=True))
    most = _RANKED_FOR_FURTHER if further else PROPOSALS
    similar = most_similar(wanted, _batches(session, partner_file(linkage, side)), most=most)
    for row, found in similar.groupby("row"):
        record = records[int(str(row))]
        unit = unit_of[record]
        ranked = list(zip(found["source"], found["id"], strict=True))
        ranked = [other for other in ranked if linkage != "dedupe" or other != record]
        # Partners in the frame are counted by the review of pairs, and would crowd out the lost.
        outside = [one for one in ranked[PROPOSALS:] if places[unit].get(one) in (None, "cut_off")]
        for rank, other in enumerate([*ranked[:PROPOSALS], *outside[:further]], 1):
            yield unit, rank, *other


def _searched_records(session: Session, side: File, units: pd.DataFrame) -> pa.Table:
    searched = units[["id_l", "source_l"]].astype("str").set_axis(KEY, axis=1)
    session.connection.register("searched", searched)
    query = _WANTED.format(**_records(session, side))
    return session.connection.execute(query).to_arrow_table()


def _batches(session: Session, side: File) -> Iterator[pa.Table]:
    query = _SHUFFLED.format(**_records(session, side))
    for batch in session.connection.execute(query).to_arrow_reader(_BATCH_ROWS):
        yield pa.Table.from_batches([batch])


def _records(session: Session, side: File) -> dict[str, str]:
    """A file's records, and their columns but for those that the linker added."""
    records = records_sql(session, side)
    columns = [row[0] for row in session.rows(f"DESCRIBE {records}")]
    fields = [name for name in columns if name not in KEY and is_for_clerks(session.study, name)]
    return {"records": records, "columns": names([*KEY, *fields])}
