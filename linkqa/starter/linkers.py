"""Which linker wrote a file of pairs, going by the names of its columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from linkqa.study.inputs import ROW_FROM_ZERO, ROW_NUMBER
from linkqa.tables.header import Header, fold


@dataclass(frozen=True)
class Convention:
    """What a linker calls the columns of its pairs.

    `record_id` is the name of the ids in the linker's input, or says how it counts the rows there.
    `marks` are the patterns by which the pairs name a field of the left and of the right record.
    """

    linker: str
    id_l: str
    id_r: str
    record_id: str | None = None
    marks: tuple[str, str] = ("{}_l", "{}_r")

    def fields(self, header: Header) -> dict[str, tuple[str, str]]:
        """The left and right column of each field that the pairs hold for both records."""
        found = _marked(header, self.marks)
        return {stem: both for stem, both in found.items() if both[0] != self.id_l}


OTHER = "another linker"
USUAL_IDS = (
    ("unique_id_l", "unique_id_r"),
    (".x", ".y"),
    ("inds.a", "inds.b"),
    ("id_a", "id_b"),
    ("ltable_id", "rtable_id"),
)

_UNNAMED = ("(column 1)", "(column 2)")
_ROW_COUNTERS = (
    Convention("reclin2", ".x", ".y", ROW_NUMBER),
    Convention("fastLink", "inds.a", "inds.b", ROW_NUMBER),
    # These are the names that pandas gives to an index that has none.
    Convention("recordlinkage", "level_0", "level_1", ROW_FROM_ZERO),
    Convention("recordlinkage", "Unnamed: 0", "Unnamed: 1", ROW_FROM_ZERO),
    Convention("recordlinkage", "__index_level_0__", "__index_level_1__", ROW_FROM_ZERO),
)
_MARKS = {
    ("{}_l", "{}_r"): "Splink",
    ("{}_a", "{}_b"): "hlink",
    ("{}_1", "{}_2"): "recordlinkage",
    ("ltable_{}", "rtable_{}"): "Magellan",
    ("ltable.{}", "rtable.{}"): "Magellan",
    ("{}_left", "{}_right"): OTHER,
    ("left_{}", "right_{}"): OTHER,
    ("l_{}", "r_{}"): OTHER,
    ("{}_x", "{}_y"): OTHER,
    ("{}.x", "{}.y"): OTHER,
    ("{}.1", "{}.2"): OTHER,
    ("{}1", "{}2"): OTHER,
}
_FIELD = 3
"""The doubt about a name that has nothing of an id about it."""
_ID = re.compile(r"(^|[_.])(hist|rec|record|person|u|uu|z)?id$")
_NOT_A_RECORD = re.compile(r"^(cluster|household|hh|source)")


def recognise(header: Header, ids: tuple[str, str] | None = None) -> list[Convention]:
    """The conventions that a header fits: one, unless the ids could be several columns or none.

    `ids` names the two id columns, where the user has said which they are.

    >>> [found.linker for found in recognise(Header(None, (".x", ".y", "mpost")))]
    ['reclin2']
    """
    fits = list(_every_convention(header))
    if ids is not None:
        ids = ids if any(ids) else _UNNAMED
        named = [one for one in fits if (fold(one.id_l), fold(one.id_r)) == tuple(map(fold, ids))]
        fits = named[:1] or [Convention(OTHER, *ids)]
    elif fits:
        best = min(map(_doubt, fits))
        fits = [one for one in fits if _doubt(one) == best]
        # Two fields side by side are not ids, unless they open the table as an index does.
        if best == _FIELD:
            opening = [column for column in header.columns if column not in ("", "_id")][:2]
            fits = [one for one in fits if [one.id_l, one.id_r] == opening]
    return [_refined(one, header) for one in fits]


def looks_like_an_id(name: str) -> bool:
    """Whether a column's name is one that people give to the id of a record."""
    return bool(_ID.search(fold(name))) and not _NOT_A_RECORD.match(fold(name))


def _every_convention(header: Header) -> Iterator[Convention]:
    names = [fold(column) for column in header.columns]
    yield from (one for one in _ROW_COUNTERS if {fold(one.id_l), fold(one.id_r)} <= {*names})
    if names[:2] == ["", ""]:
        yield Convention("recordlinkage", *_UNNAMED, ROW_FROM_ZERO)
    from_r = {"class", "is_match"} & {*names} or "Weight" in header.columns
    if is_record_linkage := bool(from_r and {"id1", "id2"} <= {*names}):
        yield Convention("RecordLinkage", "id1", "id2", ROW_NUMBER)
    for marks, linker in _MARKS.items():
        for stem, (left, right) in _marked(header, marks).items():
            if from_r and not is_record_linkage and fold(left) == "id.1":
                yield Convention("RecordLinkage", left, right, ROW_NUMBER)
            else:
                yield Convention(linker, left, right, stem, marks)
    # csvlink puts the two records side by side, each under the names of its own file.
    for name in dict.fromkeys(names):
        places = [place for place, other in enumerate(names) if other == name]
        if len(places) == 2 and looks_like_an_id(name):
            yield Convention("csvlink", header.name_at(places[0]), header.name_at(places[1]), name)


def _marked(header: Header, marks: tuple[str, str]) -> dict[str, tuple[str, str]]:
    spelt = {fold(column): column for column in header.columns}
    before, after = marks[0].split("{}")
    stems = (
        name.removeprefix(before).removesuffix(after)
        for name in spelt
        if name.startswith(before) and name.endswith(after)
    )
    return {
        stem: (spelt[before + stem + after], spelt[marks[1].format(stem)])
        for stem in stems
        if stem and not stem.endswith(("_", ".")) and marks[1].format(stem) in spelt
    }


def _doubt(convention: Convention) -> int:
    stem = convention.record_id or ""
    if stem in ("unique_id", ROW_NUMBER, ROW_FROM_ZERO):
        return 0
    if stem == "id":
        return 1
    return 2 if looks_like_an_id(stem) else _FIELD


def _refined(convention: Convention, header: Header) -> Convention:
    """The fields may be marked otherwise than the ids, and many linkers borrow others' suffixes."""
    options = [convention, *(replace(convention, marks=marks) for marks in _MARKS)]
    convention = max(options, key=lambda option: len(option.fields(header)))
    names = set(map(fold, header.columns))
    signs = {
        "Splink": convention.record_id == "unique_id" or {"match_weight", "match_key"} & names,
        "hlink": convention.record_id == "histid" or "prediction" in names,
    }
    return convention if signs.get(convention.linker, True) else replace(convention, linker=OTHER)
