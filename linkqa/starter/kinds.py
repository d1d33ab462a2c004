"""Whether the pairs link two files or one, and whether a record has one partner or several."""

import filecmp

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.linkage import LinkageKind
from linkqa.frame.preview import SAMPLE_ROWS
from linkqa.starter.draft import Draft, Given

_MANY_LINKS = 1.5
"""Links to a linked record past which repeats cannot be the odd error of a one-to-one linkage."""
_SHARED, _LOPSIDED = 0.1, 5
"""One side shares its partners if its linked records have this many further links each, and so many
times as many as those of the other side. False links repeat both sides' records alike."""
_NEARLY_ALL = 0.9


def is_dedupe(name: str, pairs: pd.DataFrame, given: Given, *, stacked: bool) -> bool:
    """Whether both records of a pair come from one set.

    Args:
        name: The name of the file of pairs.
        pairs: Its opening rows.
        given: The user's files and options.
        stacked: Whether the left records have a column of sources.
    """
    if given.left and not given.right and given.linkage and not given.linkage.one_file:
        raise InputError(f"A {given.linkage} linkage has two files of records. Give --right too.")
    left, right = given.left, given.right
    is_same = bool(left and right and left.samefile(right))
    is_copy = is_same or bool(left and right and filecmp.cmp(left, right, shallow=False))
    if given.linkage and given.linkage.one_file and right and not is_copy:
        raise InputError("A dedupe has one file of records. Give it as --left, without --right.")
    if given.linkage or is_same:
        return given.linkage is None or given.linkage.one_file
    has_sources = pairs["source_l"].notna().any()
    one_set = shares_a_source(pairs) if has_sources else _ids_are_of_one_set(pairs)
    if right:
        if has_sources and one_set and not is_copy:
            raise InputError(
                f"{name} has pairs within one source, so it is a dedupe. Stack the records in one "
                "file with a source_dataset column, and give that as --left, without --right."
            )
        return is_copy and one_set
    if not given.left or one_set or stacked:
        return one_set or stacked
    # Two files may use the same ids, so that one of them seems to hold both sides.
    if has_sources or (pairs["id_l"] == pairs["id_r"]).any():
        raise InputError(
            f"{name} seems to link two files, but only --left is given. Give the other file as "
            "--right, or give --linkage dedupe if both ids do come from one file."
        )
    return True


def settle_linkage(links: pd.DataFrame, given: Given, draft: Draft, *, dedupe: bool) -> None:
    """Note the kind of linkage in the draft. `links` are the opening links."""
    left, right = (max(links[name].nunique(), 1) for name in ("id_l", "id_r"))
    linked_records = min(left, right)
    most, fewest = (len(links) / records - 1 for records in sorted((left, right)))
    if given.linkage:
        draft.linkage = given.linkage
    elif dedupe and draft.only_crosses_sources:
        draft.linkage = LinkageKind.ACROSS_SOURCES
        draft.assumptions.append(
            "The linkage is across_sources, since no pair lies within one source. Duplicates "
            "there are then not counted as missed. If they were sought, change it to dedupe."
        )
    elif dedupe:
        draft.linkage = LinkageKind.DEDUPE
        reason = "there is one file of records" if given.left else "both ids come from one set"
        draft.assumptions.append(f"This is a dedupe, since {reason}.")
    elif fewest < _SHARED < most and most > _LOPSIDED * fewest:
        one, many = ("left", "right") if left > right else ("right", "left")
        draft.linkage = LinkageKind.MANY_TO_ONE if left > right else LinkageKind.ONE_TO_MANY
        draft.assumptions.append(
            f"The linkage is {draft.linkage}, since a linked {many} record has {1 + most:.1f} "
            f"links on average, and a {one} record seldom more than one. If a {many} record too "
            "can have only one true partner, change it to one_to_one."
        )
    elif len(links) > _MANY_LINKS * linked_records:
        draft.linkage = LinkageKind.MANY_TO_MANY
        draft.assumptions.append(
            "The linkage is many_to_many, since linked records often have several links. "
            "If a record can have only one true partner, change it to one_to_one."
        )
    else:
        repeats = len(links) - linked_records
        false = f"That makes at least {repeats:,} of the links false. "
        draft.assumptions.append(
            "The linkage is one_to_one: two files, in which a record has at most one true partner. "
            f"{false if repeats > 0 else ''}If it may have several, change it to many_to_one (left "
            "records share partners), one_to_many or many_to_many."
        )


def shares_a_source(pairs: pd.DataFrame) -> bool:
    """Whether the pairs' sources are not simply one file on the left and another on the right."""
    left, right = (set(pairs[name].dropna()) for name in ("source_l", "source_r"))
    return bool(left & right) or len(left | right) > 2


def _ids_are_of_one_set(pairs: pd.DataFrame) -> bool:
    """A dedupe meets many records on both sides."""
    left, right = pairs["id_l"].fillna(""), pairs["id_r"].fillna("")
    if set(left.tolist()).isdisjoint(right.tolist()):
        return False
    return _ordered(left, right) or _mirrored(pairs)


def _ordered(left: "pd.Series[str]", right: "pd.Series[str]") -> bool:
    """A dedupe lists each pair once, always in one order."""
    numbers = [pd.to_numeric(side, errors="coerce") for side in (left, right)]
    orders = [left < right, left > right, numbers[0] < numbers[1], numbers[0] > numbers[1]]
    return any(order.all() for order in orders)


def _mirrored(pairs: pd.DataFrame) -> bool:
    """A file that is matched with itself has each pair in both orders, with the same score.

    Each record is then paired with itself too, unless all such pairs were removed.
    """
    scores = [name for name in pairs.columns if name.startswith("number:")]
    rows = pairs[["id_l", "id_r", *scores]].dropna(subset=["id_l", "id_r"]).drop_duplicates()
    rows = rows.astype({"id_l": "str", "id_r": "str"}).round(6)
    is_self = rows["id_l"] == rows["id_r"]
    others = rows[~is_self]
    # The opening rows of a long file stop before the mirrors of its later records.
    reached = others if len(pairs) < SAMPLE_ROWS else others[others["id_r"].isin(rows["id_l"])]
    mirrors = reached.merge(others.rename(columns={"id_l": "id_r", "id_r": "id_l"}))
    if reached.empty or len(mirrors) < _NEARLY_ALL * len(reached):
        return False
    with_self = reached["id_l"].isin(rows["id_l"][is_self])
    return not is_self.any() or bool(with_self.mean() >= _NEARLY_ALL)
