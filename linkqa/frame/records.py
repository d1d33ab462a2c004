"""The records behind a sample, as clerks are shown them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import File
from linkqa.frame.blinding import fields_for_clerks
from linkqa.frame.engine.similarity import KEY
from linkqa.frame.engine.sql import aliased, names, quote
from linkqa.frame.inputs.records import (
    kept_fields,
    records_named,
    records_sql,
)
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import FILES, open_records
from linkqa.frame.model import FIELDS, Frame
from linkqa.study.model import Study
from linkqa.tables.header import Header, fold

RecordValues = dict[str, str]
"""A record's id, source and fields."""

_FIND_RECORDS = """
    FROM ({records})
    WHERE id IN (SELECT unnest($typed)) OR source || ':' || id IN (SELECT unnest($typed))
"""


def pair_fields(study: Study, pairs: pd.DataFrame, frame: Frame, scratch: Path) -> pd.DataFrame:
    """Look up the fields that clerks compare.

    Args:
        study: The study. Without record files, the fields are those that the frame kept.
        pairs: The pairs' ids and sources.
        frame: The frame that they were drawn from.
        scratch: A folder for temporary files.

    Returns:
        Under the index of `pairs`, "<field>_l" and "<field>_r" for each field that clerks see. A
        field that only one of the record files has is missing on the other side.
    """
    if study.inputs.left is None:
        return _for_clerks(study, _kept(pd.read_parquet(frame.folder / FIELDS), pairs), frame)
    with open_records(study, scratch, frame) as session:
        return present_fields(session, pairs, frame)


def present_fields(session: Session, pairs: pd.DataFrame, frame: Frame) -> pd.DataFrame:
    """What the session's inputs hold for some pairs, in the fields that `frame` lets clerks see."""
    if session.study.inputs.left is not None:
        records = [look_up(session, pairs, side) for side in FILES]
    else:
        session.connection.register("wanted", pairs[list(IDENTITY)].astype("str"))
        columns = {name: name for name in IDENTITY} | {
            f"field:{field}_{side[0]}": f"any_value({quote(f'{side}:{field}')})"
            for field in session.ingested.clerk_fields
            for side in FILES
        }
        listed = " UNION ALL BY NAME ".join(
            f"FROM frame.{role}_file SEMI JOIN wanted USING ({names(IDENTITY)})"
            for role in session.ingested.stated
        )
        query = f"SELECT {aliased(columns)} FROM ({listed or 'FROM wanted'}) GROUP BY ALL"
        records = _kept(session.table(query), pairs)
    return _for_clerks(session.study, records, frame, list(session.files.values()))


def _kept(kept: pd.DataFrame, pairs: pd.DataFrame) -> list[pd.DataFrame]:
    found = pairs[list(IDENTITY)].astype("str").merge(kept, how="left", on=list(IDENTITY))
    return [kept_fields(found, end).set_axis(pairs.index) for end in "lr"]


def _for_clerks(
    study: Study, records: Sequence[pd.DataFrame], frame: Frame, files: Sequence[Header] = ()
) -> pd.DataFrame:
    left, right = records
    fields = fields_for_clerks(study, [*left.columns, *right.columns], frame.clerk_fields, files)
    left, right = (side.rename(columns=fold) for side in (left, right))
    nothing = pd.Series(index=left.index, dtype="str")
    columns = {
        f"{field}_{suffix}": side.get(fold(field), nothing)
        for field in fields
        for suffix, side in (("l", left), ("r", right))
    }
    return pd.DataFrame(columns, index=left.index)


def searched_fields(study: Study, units: pd.DataFrame, frame: Frame, scratch: Path) -> pd.DataFrame:
    """The fields that clerks see of some searched records, which `id_l` and `source_l` name."""
    end = units["side"].iloc[0][0]
    pairs = pd.DataFrame("", index=units.index, columns=list(IDENTITY))
    pairs[[f"id_{end}", f"source_{end}"]] = units[["id_l", "source_l"]]
    fields = pair_fields(study, pairs, frame, scratch).filter(regex=f"_{end}$")
    return fields.rename(columns=lambda name: name[:-2]).fillna("")


def find_records(
    study: Study, side: File, typed: Collection[str], frame: Frame, scratch: Path
) -> dict[str, list[RecordValues]]:
    """Find the records that a clerk may mean by an id.

    Args:
        study: The study, whose record files are read.
        side: The file to look in.
        typed: Each is an id, or source:id.
        frame: The release's frame.
        scratch: A folder for temporary files.

    Returns:
        The records that each text could name. One that names none gives an empty list.
    """
    with open_records(study, scratch, frame) as session:
        query = _FIND_RECORDS.format(records=records_sql(session, side))
        table = session.table(query, {"typed": list(typed)})
    rows = table.fillna("").to_numpy().tolist()
    return by_typed_id(dict(zip(table.columns, map(str, row), strict=True)) for row in rows)


def by_typed_id(records: Iterable[RecordValues]) -> dict[str, list[RecordValues]]:
    """The records under each text that names them. Any other text gives an empty list."""
    found = defaultdict(list)
    for record in records:
        found[record["id"]].append(record)
        found[f"{record['source']}:{record['id']}"].append(record)
    return found


def look_up(session: Session, pairs: pd.DataFrame, side: File) -> pd.DataFrame:
    """The fields of each pair's record on one side."""
    wanted = pd.DataFrame({name: pairs[f"{name}_{side[0]}"] for name in KEY}, dtype="str")
    found = session.table(records_named(session, side, wanted)).astype("str")
    return wanted.merge(found, how="left", on=KEY).drop(columns=KEY).set_axis(pairs.index)
