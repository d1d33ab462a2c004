"""A sample of the reserve with its records, by which the fields for clerks are chosen."""

from pathlib import Path

import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.estimation.records import File
from linkqa.frame.drawing.identifying import FieldSample, reasons_to_withhold
from linkqa.frame.inputs.records import kept_fields, record_role, sample_records
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sides import sided_columns
from linkqa.frame.inputs.sources import FILES
from linkqa.frame.model import FIELDS, RESERVE
from linkqa.tables.header import fold
from linkqa.tables.missing import is_missing

_SIZE = 1000
"""The most links, non-links and further records of each file that are looked at."""


def judge_fields(session: Session, out: Path) -> dict[str, str] | None:
    """Say why each field is withheld from clerks. A deeper reserve keeps the first one's answer.

    Args:
        session: A session whose reserve has been drawn.
        out: The folder that holds the reserve.

    Returns:
        The frame's `clerk_fields`.
    """
    if session.first_frame:
        return session.first_frame.clerk_fields
    pairs = _pairs(session, out)
    if session.study.inputs.left is None:
        kept = pd.read_parquet(out / FIELDS).loc[pairs.index]
        files = [_records_in_pairs(session, kept, pairs, side) for side in FILES]
    else:
        files = [_records_in_file(session, pairs, side) for side in FILES]
    spelling = {fold(name): name for file in files[::-1] for name in file.columns}
    ends, unlinked = [], []
    for end, file in zip("lr", files, strict=True):
        records = file.astype("str").fillna("").rename(columns=lambda name: spelling[fold(name)])
        records = records.map(lambda cell: "" if is_missing(cell) else cell).astype("str")
        ends.append(records.reindex(pairs[f"key_{end}"], fill_value="").set_axis(pairs.index))
        unlinked.append(records.drop(index=_linked(session, records.index, end)))
    if not session.study.linkage.one_file:
        # The two files may number their records alike.
        pairs = pairs.assign(key_l="l" + pairs["key_l"], key_r="r" + pairs["key_r"])
    sample = FieldSample(pairs, ends[0], ends[1], (unlinked[0], unlinked[1]))
    return reasons_to_withhold(session.study, sample)


def _pairs(session: Session, out: Path) -> pd.DataFrame:
    """The first pairs of every stratum, indexed by their place in the reserve."""
    reserve = pd.read_parquet(out / RESERVE, columns=[*IDENTITY, "side", "position", "weight"])
    first = reserve.sort_values("position", kind="stable").groupby("side").head(_SIZE)
    pairs = first.sort_values("weight", ascending=False, kind="stable")
    keys = {f"key_{end}": pairs[f"id_{end}"] for end in "lr"}
    if session.ingested.several_sources:
        keys = {name: pairs[f"source_{name[-1]}"] + "\x1f" + ids for name, ids in keys.items()}
    return pairs.assign(is_link=pairs["side"] == "link", **keys)


def _records_in_pairs(
    session: Session, kept: pd.DataFrame, pairs: pd.DataFrame, side: File
) -> pd.DataFrame:
    records = kept_fields(kept, side[0]).set_axis(pairs[f"key_{side[0]}"])
    if not session.study.linkage.one_file:
        held = {
            fold(name)
            for role in session.ingested.stated
            for name, field in sided_columns(session.study.columns, session.files[role]).items()
            if getattr(field, side)
        }
        records = records[[name for name in records.columns if fold(name) in held]]
    # A link that is not among the pairs has no fields, though its record may have elsewhere.
    return records.groupby(level=0).first()


def _records_in_file(session: Session, pairs: pd.DataFrame, side: File) -> pd.DataFrame:
    role = record_role(session, side)
    # Spread over the file, whose first rows may all be of one region or year.
    every = session.ingested.rows[role] // _SIZE + 1
    return sample_records(session, role, pairs[f"key_{side[0]}"], every=every).droplevel("position")


def _linked(session: Session, keys: "pd.Index[str]", end: str) -> list[str]:
    ends = ["key_l", "key_r"] if session.study.linkage.one_file else [f"key_{end}"]
    session.connection.register("sampled_keys", pd.DataFrame({"key": keys.astype("str")}))
    found = session.rows(
        " UNION ".join(
            f"SELECT DISTINCT {one} FROM frame.links SEMI JOIN sampled_keys ON key = {one}"
            for one in ends
        )
    )
    return [key for (key,) in found]
