"""Whether the ids of the pairs lead to the records that the linker compared.

Ids from 1 to n are found in any file of n records, so exchanged files and miscounted rows pass
every contract. Clerks would then see strangers side by side, and rightly reject every link.

A sample of pairs is joined to the records as the study says, and in each way that is commonly
meant instead. A good join makes linked records alike, and agrees with the fields that the pairs
themselves hold.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkqa.core.errors import InputError
from linkqa.estimation.records import File
from linkqa.frame.inputs.pair_tables import identity_cells
from linkqa.frame.inputs.records import record_role, sample_records
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sides import sided_columns
from linkqa.frame.inputs.sources import (
    FILES,
    PAIR_ROLES,
    RecordRole,
    first_role,
    first_sources,
    record_id,
    source_sql,
)
from linkqa.frame.likeness import SAMPLE_SIZE, Likeness, likeness
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import first_rows
from linkqa.study.inputs import FIRST_ROW
from linkqa.tables.header import fold

HEAD_ROWS = 50_000
"""A file of pairs is sampled from its first rows, which spares a pass over all of them."""

EXCHANGE = "exchange inputs.left and inputs.right"
UNLESS_RIGHT = "If the study is right as it stands, set columns.check_ids to false."


@dataclass(frozen=True)
class Join:
    """One way in which the ids of a pair may lead to records.

    `exchanged` takes the left id to the right file, and the reverse. `first_rows` has, for the left
    and the right id, the number of its file's first row, or None if ids are read as the study says.
    """

    exchanged: bool = False
    first_rows: tuple[int | None, int | None] = (None, None)


@dataclass(frozen=True)
class Fit:
    """What a join gives: how alike the paired records are, and how like the pairs' own fields."""

    paired: Likeness
    own: tuple[Likeness, ...]

    def beats(self, other: "Fit") -> bool:
        """Whether this fit is clearly better in some respect, and clearly worse in none."""
        both = list(zip((self.paired, *self.own), (other.paired, *other.own), strict=False))
        return any(a.beats(b) for a, b in both) and not any(b.beats(a) for a, b in both)

    @property
    def total(self) -> float:
        """The mean similarity of a pair, summed over the respects."""
        return sum(np.nan_to_num(each.similarity).mean() for each in (self.paired, *self.own))


def check_joins(session: Session) -> None:
    """Raise InputError if the records show that the ids lead to the wrong ones."""
    if not (may_doubt_ids(session) and session.study.inputs.left):
        return
    file = session.files[first_role(session)].source.name
    files = " and ".join(dict.fromkeys(_name(session, side) for side in FILES))
    stated, rivals = _fits(session, best_links(session), first_role(session), _rivals(session))
    if mend := _mend(session, stated, rivals):
        raise InputError(f"{file}: its ids lead to the wrong records in {files}.\n{mend}")
    if _named_crosswise(session) and not stated.beats(rivals[Join(exchanged=True)]):
        raise InputError(
            f"{file}: the source that it gives for its left records is the name of inputs.right, "
            f"and the reverse.\nIn the study file, {EXCHANGE}. {UNLESS_RIGHT}"
        )
    advice = (
        "Give the records exactly as the linker read them, with the same ids and in the same "
        f"order, and check columns.record_id. {UNLESS_RIGHT}"
    )
    for side, own in zip(FILES, stated.own, strict=False):
        if own.unrelated or _partly_contradicted(own):
            raise InputError(
                f"{file}: the fields that it holds for its {side} records contradict the records "
                f"that its ids lead to in {_name(session, side)}.\n{advice}"
            )
    # Where the pairs' own fields confirm the ids, unlike links are the linker's own doing.
    confirmed = stated.own and all(own.identifying and own.alike for own in stated.own)
    if stated.paired.unrelated and not confirmed:
        raise InputError(
            f"{file}: its best links are hardly more alike than random pairs of records, so its "
            f"ids seem to lead to the wrong records in {files}.\n{advice}"
        )


def better_join(session: Session) -> str:
    """Advice on another way to read the ids, if one clearly fits the records better."""
    if not may_doubt_ids(session):
        return ""
    return _mend(
        session, *_fits(session, best_links(session), first_role(session), _rivals(session))
    )


def fits_better_exchanged(session: Session, pairs: pd.DataFrame, role: str) -> bool:
    """Whether some `pairs` of the input `role` fit the records better the other way round."""
    stated, rivals = _fits(session, pairs, role, [Join(exchanged=True)])
    return rivals[Join(exchanged=True)].beats(stated)


def may_doubt_ids(session: Session) -> bool:
    """False once a release has started, since its inputs were accepted and pinned."""
    return session.first_frame is None and session.study.columns.check_ids


def best_links(session: Session) -> pd.DataFrame:
    """The ids and keys of the links most likely to be true, with no left record twice."""
    return best_pairs(session, "frame.links", "cluster_size").drop_duplicates("key_l")


def best_pairs(session: Session, pairs: str, *tie_breaks: str) -> pd.DataFrame:
    """The ids and keys of the highest scores in a table. The same table gives the same sample."""
    order = ", ".join(["weight DESC NULLS LAST", *tie_breaks, "hash(key_l, key_r)"])
    return session.table(
        f"SELECT id_l, id_r, key_l, key_r FROM {pairs} ORDER BY {order} LIMIT {SAMPLE_SIZE}"
    )


def joined_records(
    session: Session, pairs: pd.DataFrame, joins: Iterable[Join]
) -> dict[Join, tuple[pd.DataFrame, pd.DataFrame]]:
    """For each join, the fields of the pairs' left and right records. An unknown one is blank."""
    wanted: dict[RecordRole, dict[tuple[Join, str], pd.Series]] = {}
    joins = list(joins)
    for join in joins:
        files = FILES[::-1] if join.exchanged else FILES
        for end, side, first in zip("lr", files, join.first_rows, strict=True):
            labels = pairs[f"key_{end}"]
            if first is not None:
                ids = pairs[f"id_{end}"].astype("str")
                labels = ids.where(ids.str.fullmatch("[0-9]{1,15}"), "-9").astype("int64") - first
            wanted.setdefault(record_role(session, side), {})[join, end] = labels
    found: dict[tuple[Join, str], pd.DataFrame] = {}
    for role, asked in wanted.items():
        found |= zip(asked, _look_up(session, role, list(asked.values())), strict=True)
    return {join: (found[join, "l"], found[join, "r"]) for join in joins}


def _look_up(session: Session, role: RecordRole, asked: list[pd.Series]) -> list[pd.DataFrame]:
    """The records that each series names: by their keys, or by their positions if numbers."""
    keys = {key for labels in asked if labels.dtype != "int64" for key in labels.dropna()}
    positions = {number for labels in asked if labels.dtype == "int64" for number in labels}
    found = sample_records(session, role, keys, positions)
    return [
        found.droplevel("key" if labels.dtype == "int64" else "position")
        .reindex(labels)
        .reset_index(drop=True)
        for labels in asked
    ]


def _fits(
    session: Session, pairs: pd.DataFrame, role: str, rivals: Iterable[Join]
) -> tuple[Fit, dict[Join, Fit]]:
    """The fit of the study's own join and of each rival, on `pairs` and on the fields of `role`."""
    ids, own_fields = _own_fields(session, role)
    fits: dict[Join, Fit] = {}
    for join, records in joined_records(
        session, pd.concat([pairs, ids]), [Join(), *rivals]
    ).items():
        paired = likeness(*(side[: len(pairs)] for side in records))
        if fits and fits[Join()].paired.beats(paired):
            fits[join] = Fit(paired, ())  # It has lost, whatever the own fields say.
            continue
        own = (likeness(a, b[len(pairs) :]) for a, b in zip(own_fields, records, strict=False))
        fits[join] = Fit(paired, tuple(own))
    return fits.pop(Join()), fits


def _own_fields(session: Session, role: str) -> tuple[pd.DataFrame | None, list[pd.DataFrame]]:
    """The ids and keys of some of a file's pairs, and their left and right fields, if any."""
    file, columns = session.files[role], session.study.columns
    sided = sided_columns(columns, file) if role in PAIR_ROLES else {}
    if not (fields := [name for name, field in sided.items() if field.on_both_sides]):
        return None, []
    sources = source_sql(session, file, of_pairs=True)
    identity = identity_cells(session, file, (columns.id_l, columns.id_r), sources)
    wanted = {}
    for end, side in zip("lr", FILES, strict=True):
        record, source = identity[f"id_{end}"], identity[f"source_{end}"]
        wanted[f"id_{end}"] = record
        wanted[f"key_{end}"] = session.key(record, source)
        wanted |= {f"{end}:{name}": cells.text(getattr(sided[name], side)) for name in fields}
    head = first_rows(session, file, wanted, HEAD_ROWS)
    spread = np.linspace(0, len(head) - 1, min(len(head), SAMPLE_SIZE // 2)).astype(int)
    sample = head.take(spread).to_pandas()
    own = [sample[[f"{end}:{name}" for name in fields]].set_axis(fields, axis=1) for end in "lr"]
    return sample[["id_l", "id_r", "key_l", "key_r"]], own


def _rivals(session: Session) -> Iterator[Join]:
    """The joins that a study may have meant, the simplest first."""
    dedupe = session.study.linkage.one_file
    if not dedupe:
        yield Join(exchanged=True)
    if session.ingested.several_sources:
        return
    first = FIRST_ROW.get(record_id(session, "left"))
    for exchanged in (False,) if dedupe else (False, True):
        yield from (Join(exchanged, (start, start)) for start in (0, 1) if start != first)
    if first is not None:
        # A header that was taken for a record, or a record for the header, moves every row.
        for start in (first + 1, first - 1):
            if start not in (0, 1):
                yield Join(False, (start, start))
            if not dedupe:
                yield from (Join(False, (start, None)), Join(False, (None, start)))


def _mend(session: Session, stated: Fit, rivals: dict[Join, Fit]) -> str:
    better = {join: fit.total for join, fit in rivals.items() if fit.beats(stated)}
    if not better:
        return ""
    # Two files in much the same order cannot show which of them is a row out.
    best = [join for join, total in better.items() if total >= 0.85 * max(better.values())]
    if all(None in join.first_rows and not join.exchanged for join in best):
        causes = " Or else ".join(_moved_rows(session, join) for join in best)
        return f"They fit once the rows are moved by one: {causes}"
    join = max(best, key=better.__getitem__)
    start = join.first_rows[0]
    if join == Join(exchanged=True):
        return (
            f"They fit the other way round: {EXCHANGE} in the study file. Splink puts the source "
            "whose name sorts first on the left, whatever order it was given."
        )
    if None in join.first_rows or start not in (0, 1):
        return f"They fit once the rows are moved by one: {_moved_rows(session, join)}"
    setting = next(name for name, first in FIRST_ROW.items() if first == start)
    steps = [f"set columns.record_id to {setting}"]
    steps += ["remove columns.record_id_right"] if session.study.columns.record_id_right else []
    steps += [EXCHANGE] if join.exchanged else []
    return f"They fit as row numbers from {start}: {' and '.join(steps)} in the study file."


def _moved_rows(session: Session, join: Join) -> str:
    moved = {s: start for s, start in zip(FILES, join.first_rows, strict=True) if start is not None}
    files = " and of ".join(dict.fromkeys(_name(session, side) for side in moved))
    if max(moved.values()) > FIRST_ROW[record_id(session, "left")]:
        return (
            f"the first record of {files} is missing, or was read as the header. Put one full row "
            "of column names directly above it."
        )
    return (
        f"there is a row too many above the first record of {files}, such as a second header. "
        "Remove it."
    )


def _partly_contradicted(own: Likeness) -> bool:
    """Whether a tenth of the ids lead to strangers, as when a file has gained or lost some rows.

    Half of all strangers rank in the lower half. One field alone may have been recoded.
    """
    strangers = int((own.ranks < 0.5).sum())
    return own.identifying > 1 and strangers >= max(5, own.compared / 20)


def _named_crosswise(session: Session) -> bool:
    """Whether the pairs' left and right sources are the names of the right and left files."""
    if session.study.linkage.one_file or session.ingested.several_sources:
        return False
    stems = [fold(_name(session, side).split(".")[0]) for side in FILES]
    return stems[0] != stems[1] and [*map(fold, first_sources(session))] == stems[::-1]


def _name(session: Session, side: File) -> str:
    return session.files[record_role(session, side)].source.name
