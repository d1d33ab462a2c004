"""Which linker wrote a file of pairs, going by the names of its columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from linkqa.tables.header import fold


@dataclass(frozen=True)
class Convention:
    """What a linker calls its columns. `record_id` is the name of the ids in its input."""

    linker: str
    id_l: str
    id_r: str
    record_id: str | None = None
    counts_rows: bool = False
    suffixes: tuple[str, str] = ("_l", "_r")
    probability: str | None = None
    weight: str | None = None
    weight_base: Literal["2", "e"] = "2"


OTHER = "another linker"
USUAL_IDS = (("unique_id_l", "unique_id_r"), (".x", ".y"), ("inds.a", "inds.b"), ("id_a", "id_b"))

_ROW_COUNTERS = (
    Convention("reclin2", ".x", ".y", counts_rows=True, weight_base="e"),
    Convention("fastLink", "inds.a", "inds.b", counts_rows=True),
)
_SUFFIXES = {
    ("_l", "_r"): "Splink",
    ("_a", "_b"): "hlink",
    ("_1", "_2"): "recordlinkage",
    ("_left", "_right"): OTHER,
    ("_x", "_y"): OTHER,
    ("1", "2"): OTHER,
}
_OTHER_IDS = (("left_id", "right_id"), ("l_id", "r_id"), ("ltable_id", "rtable_id"))
_PROBABILITIES = ("match_probability", "mpost", "posterior", "probability", "prob")
_WEIGHTS = ("match_weight", "weights", "weight", "score")
_DECISIONS = ("prediction", "decision", "link", "linked", "is_link", "selected", "select")
_RECLIN2_SCORES = ("weights", "mpost", "upost", "mprob", "uprob", "probability", "prob", "score")
_FIELD = 3
"""The doubt about a name that has nothing of an id about it."""
_ID_STEM = re.compile(r"(^|_)(hist|rec|record|person|u|uu)?id$")
_NOT_A_RECORD = re.compile(r"^(cluster|household|hh|source)")


def recognise(columns: Sequence[str], ids: tuple[str, str] | None = None) -> list[Convention]:
    """The conventions that a header fits: one, unless the ids could be several columns or none.

    `ids` names the two id columns, where the user has said which they are.

    >>> [(found.linker, found.probability) for found in recognise([".x", ".y", "mpost"])]
    [('reclin2', 'mpost')]
    """
    spelt = {fold(column): column for column in columns}
    fits = [
        one for one in _every_convention(columns) if {fold(one.id_l), fold(one.id_r)} <= {*spelt}
    ]
    if ids is not None:
        named = [one for one in fits if (fold(one.id_l), fold(one.id_r)) == tuple(map(fold, ids))]
        fits = named or [Convention(OTHER, *ids)]
    elif fits:
        best = min(map(_doubt, fits))
        fits = [one for one in fits if _doubt(one) == best]
        # Two fields side by side are not ids, unless they open the table as an index does.
        if best == _FIELD:
            opening = [column for column in columns if column][:2]
            fits = [one for one in fits if [one.id_l, one.id_r] == opening]
    return [_with_scores(one, spelt) for one in fits]


def decision_columns(columns: Sequence[str], convention: Convention) -> list[str]:
    """The columns that would be the linker's decision, if they held only yes and no.

    A column called match or label is left out, since it is as likely to hold the truth.
    """
    if convention.linker != "reclin2":
        return [column for column in columns if fold(column) in _DECISIONS]
    # reclin2's comparisons are logical too, but it adds them before the scores.
    scores = {convention.probability, convention.weight}
    places = [place for place, column in enumerate(columns) if column in scores]
    after = columns[min(places) + 1 :] if places else [c for c in columns if fold(c) in _DECISIONS]
    return [column for column in after if column and fold(column) not in _RECLIN2_SCORES]


def _every_convention(columns: Sequence[str]) -> Iterator[Convention]:
    yield from _ROW_COUNTERS
    # pandas gives the name level_0 to an index that has none.
    yield Convention("recordlinkage", "level_0", "level_1", suffixes=("_1", "_2"))
    yield from (Convention(OTHER, left, right, "id") for left, right in _OTHER_IDS)
    spelt = {fold(column): column for column in columns}
    for column in columns:
        for (left, right), linker in _SUFFIXES.items():
            stem = fold(column).removesuffix(left)
            if fold(column).endswith(left) and stem + right in spelt and not stem.endswith("_"):
                yield Convention(linker, column, spelt[stem + right], stem, suffixes=(left, right))


def _doubt(convention: Convention) -> int:
    stem = convention.record_id
    if stem is None or stem == "unique_id":
        return 0
    if stem == "id":
        return 1
    return 2 if _ID_STEM.search(stem) and not _NOT_A_RECORD.match(stem) else _FIELD


def _with_scores(convention: Convention, spelt: dict[str, str]) -> Convention:
    probability = next((spelt[name] for name in _PROBABILITIES if name in spelt), None)
    weight = next((spelt[name] for name in _WEIGHTS if name in spelt), None)
    # A series has the one column 0, where a table of comparisons goes on to 1.
    if probability is None and "0" in spelt and "1" not in spelt:
        probability = "0"
    is_splink = convention.record_id == "unique_id" or {"match_weight", "match_key"} & {*spelt}
    linker = OTHER if convention.linker == "Splink" and not is_splink else convention.linker
    return replace(convention, linker=linker, probability=probability, weight=weight)
