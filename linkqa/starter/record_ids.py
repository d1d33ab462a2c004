"""Which records the ids in the pairs refer to.

Small whole numbers fit many readings: an id column, row positions from 0 or from 1, and either file
on either side. A wrong one shows clerks the wrong people. So each reading that holds the ids is
tried on the data, and the names of the columns decide only what the data leaves open.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.likeness import SAMPLE_SIZE, likeness
from linkqa.frame.preview import Records
from linkqa.starter.draft import Draft
from linkqa.starter.linkers import Convention, looks_like_an_id
from linkqa.study.inputs import FIRST_ROW, ROW_FROM_ZERO, ROW_NUMBER
from linkqa.tables.header import fold

NO_RECORDS = (
    "There are no files of records, so clerks see only what the pairs hold, and matches lost by "
    "blocking are not searched for. To search, start again with --left, and --right for two files."
)

_EXPECTED, _ID_COLUMN, _OTHER_COLUMN, _POSITION = range(4)
"""How much doubt a way of reading the ids starts with."""


@dataclass(frozen=True, eq=False)
class Referring:
    """Rows from the file `name` whose ids refer to records: some `pairs`, and the best `links`."""

    name: str
    convention: Convention
    pairs: pd.DataFrame
    links: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Reading:
    """One side's ids, read as the column or the row positions `record_id` of some records.

    `found` has the record of each of the best links. `agreement` is the share of the fields in the
    pairs that equal those of their records, or None if there are none to compare.
    """

    records: Records
    record_id: str
    doubt: int
    holds_every_id: bool
    found: pd.DataFrame
    agreement: float | None


Join = tuple[Reading, Reading]


def join_records(
    referring: Referring, left: Records, right: Records, record_id: str | None
) -> Join:
    """Find the records of the pairs' left and right ids.

    Args:
        referring: The pairs.
        left: The records that were given as the left ones.
        right: Those given as the right ones. In a dedupe they are `left` itself.
        record_id: How the user says that the ids are to be read, if they have said.

    Returns:
        The reading of each side. Its records are `right` and `left` if those were exchanged.
    """
    joins: list[Join] = []
    for files in [(left, right)] if left is right else [(left, right), (right, left)]:
        sides = (
            _readings(referring, records, side, record_id)
            for records, side in zip(files, "lr", strict=True)
        )
        joins += [
            (one, other)
            for one, other in product(*sides)
            if one.record_id == other.record_id
            # No linker counts the rows of one file from 0 and those of the other from 1.
            or (left is not right and {one.record_id, other.record_id} != {*FIRST_ROW})
        ]
    if not joins:
        raise _no_ids(referring, left, right)
    joins = _best_by_data(referring, joins, left)
    if not all(reading.holds_every_id for reading in joins[0]):
        raise _no_ids(referring, left, right)
    if rivals := [join for join in joins if not _same_records(join, joins[0])]:
        raise _several_ids(referring, [joins[0], *rivals])
    return joins[0]


def name_records(join: Join, given_left: Records, draft: Draft) -> None:
    """Put the files of records and their ids in the draft, and say if the files were exchanged."""
    left, right = join
    draft.inputs["left"] = left.records.file.source
    draft.columns["record_id"] = left.record_id
    if not draft.linkage.one_file:
        draft.inputs["right"] = right.records.file.source
    if fold(right.record_id) != fold(left.record_id):
        draft.columns["record_id_right"] = right.record_id
    if left.records is not given_left:
        draft.assumptions.append(
            f"The pairs have the records of {left.records.name} on their left, so --left and "
            f"--right are exchanged: {left.records.name} is the left file in this study."
        )


def describe(join: Join) -> str:
    """A sentence that says how the ids are read."""
    names = dict.fromkeys(reading.record_id for reading in join)
    ways = (
        f"its position, from {FIRST_ROW[name]}" if name in FIRST_ROW else f"in the column {name}"
        for name in names
    )
    sentence = f"A record's id is {', and on the right '.join(ways)}."
    if names.keys() & FIRST_ROW:
        return f"{sentence} The records must stay in the order in which they were linked."
    return sentence


def _readings(
    referring: Referring, records: Records, side: str, record_id: str | None
) -> list[Reading]:
    convention = referring.convention
    own = convention.id_l if side == "l" else convention.id_r
    expected = {records.spelt(name) for name in (convention.record_id, own) if name}
    shares = records.id_shares(referring.pairs[f"id_{side}"])
    if said := record_id and records.spelt(record_id):
        expected, shares = {said}, {said: shares.get(said, 0)}
    readings = []
    for name, share in shares.items():
        doubt = _EXPECTED if name in expected else _doubt(name)
        # An id column that lacks a few of the ids must not give way to one that has them by chance.
        if share < (0.5 if doubt <= _ID_COLUMN else 1):
            continue
        if doubt == _OTHER_COLUMN and not records.identifies(name):
            continue
        pairs, links = (rows.head(SAMPLE_SIZE) for rows in (referring.pairs, referring.links))
        found = records.look_up(name, _of_side(pd.concat([pairs, links]), side))
        agreement = _agreement(pairs, side, found.iloc[: len(pairs)])
        readings.append(
            Reading(records, name, doubt, share == 1, found.iloc[len(pairs) :], agreement)
        )
    return readings


def _doubt(name: str) -> int:
    if name in FIRST_ROW:
        return _POSITION
    # R and pandas save their row names in a first column that has no name.
    is_id = looks_like_an_id(name) or fold(name).endswith("id") or name == "(column 1)"
    return _ID_COLUMN if is_id else _OTHER_COLUMN


def _of_side(pairs: pd.DataFrame, side: str) -> pd.DataFrame:
    return pairs[[f"id_{side}", f"source_{side}"]].set_axis(["id", "source"], axis=1)


def _agreement(pairs: pd.DataFrame, side: str, found: pd.DataFrame) -> float | None:
    shares = [
        _lower(stated).eq(_lower(cells)).mean()
        for name, cells in found.items()
        if (stated := pairs.get(f"{side}:{fold(str(name))}")) is not None
    ]
    return float(sum(shares) / len(shares)) if shares else None


def _lower(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.astype("str").str.casefold().reset_index(drop=True)


def _best_by_data(referring: Referring, joins: list[Join], left: Records) -> list[Join]:
    """The joins that nothing in the data tells against, and among those the least doubtful."""
    agreements = [sum(reading.agreement or 0 for reading in join) / 2 for join in joins]
    # A linker may have cleaned the fields, and then they say nothing.
    if max(agreements) > 0.5:
        joins = [
            j for j, share in zip(joins, agreements, strict=True) if share > max(agreements) - 0.1
        ]
    if any(not _same_records(join, joins[0]) for join in joins):
        measured = [likeness(one.found, other.found) for one, other in joins]
        best = max(measured, key=lambda each: each.score)
        joins = [join for join, each in zip(joins, measured, strict=True) if not best.beats(each)]

    def doubt(join: Join) -> tuple[int, ...]:
        one, other = join
        sources = referring.pairs[["source_l", "source_r"]].iloc[0]
        named = sum(map(_is_named, join, sources))
        exchanged = one.records is not left
        lacks_ids = not (one.holds_every_id and other.holds_every_id)
        return (
            one.doubt + other.doubt,
            lacks_ids,
            -named,
            exchanged,
            one.record_id != other.record_id,
        )

    least = min(map(doubt, joins))
    return [join for join in joins if doubt(join) == least]


def _is_named(reading: Reading, source: object) -> bool:
    """Whether the source that the pairs state is this file's name, or that of its records."""
    records = reading.records
    stated = reading.found.get(records.source, ()) if records.source else ()
    return fold(records.file.source.stem) == fold(str(source)) or source in set(stated)


def _same_records(join: Join, other: Join) -> bool:
    return all(
        one.records is two.records and one.found.index.equals(two.found.index)
        for one, two in zip(join, other, strict=True)
    )


def _no_ids(referring: Referring, left: Records, right: Records) -> InputError:
    convention = referring.convention
    ids = f"every {convention.id_l} and {convention.id_r} of {referring.name}"
    if left is right:
        return InputError(
            f"No column of {left.name} holds {ids}. Check that it is the file that was linked, "
            "with its ids. Two files need both --left and --right."
        )
    return InputError(
        f"{left.name} and {right.name} do not hold {ids}, in either order. Check that they are "
        "the whole of the files that were linked, with their ids."
    )


def _several_ids(referring: Referring, joins: Sequence[Join]) -> InputError:
    names = dict.fromkeys(reading.record_id for join in joins for reading in join)
    meanings = {ROW_NUMBER: " for rows counted from 1", ROW_FROM_ZERO: " for rows counted from 0"}
    options = (f"--record-id {shlex.quote(name)}{meanings.get(name, '')}" for name in names)
    return InputError(
        f"The ids in {referring.name} could refer to the records in several ways, and the records "
        f"do not show which is right. Give {', or '.join(options)}."
    )
