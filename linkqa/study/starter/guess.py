"""The settings that a linker's files imply. Each guess is stated, and none is made blind."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from linkqa.errors import InputError
from linkqa.frame.files import InputFile
from linkqa.frame.session import Session
from linkqa.study.inputs import ROW_NUMBER
from linkqa.study.model import Linkage
from linkqa.study.starter import survey
from linkqa.study.starter.linkers import OTHER, Convention, decision_columns, recognise
from linkqa.study.starter.record_ids import record_id
from linkqa.study.starter.survey import Pairs
from linkqa.tables.header import fold

_MANY_LINKS = 1.5
"""Links to a linked record past which repeats cannot be the odd error of a one-to-one linkage."""


@dataclass(frozen=True)
class Given:
    """The user's files, and whatever they have said about them."""

    pairs: Path
    links: Path | None = None
    left: Path | None = None
    right: Path | None = None
    linkage: Linkage | None = None
    ids: tuple[str, str] | None = None
    decision: str | None = None
    threshold: float | None = None


@dataclass
class Draft:
    """The settings found so far, and a sentence for each thing that was assumed."""

    linkage: Linkage = "one_to_one"
    inputs: dict[str, Path | str | float] = field(default_factory=dict)
    columns: dict[str, str | tuple[str, str]] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)


def guess(session: Session, given: Given) -> Draft:
    """Work out the inputs, the columns and the kind of linkage."""
    _check_options(given)
    draft = Draft()
    file = survey.open_table(session, given.pairs, given.ids)
    if _is_cluster_table(file, given) and given.links is None:
        return _clusters_alone(file, given, draft)
    convention = _convention(file, given)
    decisions = [given.decision] if given.decision else decision_columns(file.columns, convention)
    if given.decision and not file.column(given.decision):
        raise InputError(f"{file.source.name} has no column named {given.decision} (--decision).")
    pairs = _checked_scores(survey.survey_pairs(session, file, convention, decisions))
    _name_columns(pairs, draft)
    if given.links:
        links = _links_file(session, pairs, given.links, given, draft)
    else:
        links = _links_among(pairs, decisions, given, draft)
    draft.linkage = _linkage(pairs, links, given, draft)
    _add_records(session, pairs, given, draft)
    return draft


def _check_options(given: Given) -> None:
    ways = {"--links": given.links, "--decision": given.decision, "--threshold": given.threshold}
    if len(used := [way for way, value in ways.items() if value is not None]) > 1:
        raise InputError(f"{' and '.join(used)} each say which pairs are links. Give only one.")
    if given.right and (not given.left or given.linkage == "dedupe"):
        raise InputError(
            "Give both --left and --right for two files, or --left alone for a dedupe."
        )
    if given.left and not given.right and given.linkage not in (None, "dedupe"):
        raise InputError(f"A {given.linkage} linkage has two files of records. Give --right too.")


def _is_cluster_table(file: InputFile, given: Given) -> bool:
    return bool(file.column("cluster_id")) and not recognise(file.columns, given.ids)


def _clusters_alone(file: InputFile, given: Given, draft: Draft) -> Draft:
    if not file.column("unique_id") or given.right:
        raise InputError(
            f"{file.source.name} looks like a table of clusters. That needs the columns "
            "cluster_id and unique_id, and one file of records, given as --left."
        )
    draft.inputs["clusters"] = file.source
    if given.left:
        draft.inputs["left"] = given.left
    draft.assumptions.append(
        f"{file.source.name} holds a dedupe's clusters, and any two records in a cluster are a "
        "link. With no candidate pairs, recall can come only from a search of the records."
    )
    return replace(draft, linkage="dedupe")


def _convention(file: InputFile, given: Given) -> Convention:
    fits = recognise(file.columns, given.ids)
    if len(fits) == 1:
        return fits[0]
    problem = (
        f"has several columns that could be the ids ({', '.join(one.id_l for one in fits)})"
        if fits
        else "has no id columns of a known linker (unique_id_l and unique_id_r, .x and .y, "
        "inds.a and inds.b, id_a and id_b, id_1 and id_2)"
    )
    raise InputError(
        f"{file.source.name} {problem}. Check that it holds the pairs, under a header that names "
        "every column, and say which two are the ids: --ids LEFT RIGHT."
    )


def _checked_scores(pairs: Pairs) -> Pairs:
    """recordlinkage's one column may be a probability or a sum of comparisons."""
    convention, rows = pairs.convention, pairs.rows
    if convention.probability != "0" or rows["probability"].dropna().between(0, 1).all():
        return pairs
    rows = rows.assign(weight=rows["probability"], probability=float("nan"))
    return Pairs(pairs.file, replace(convention, probability=None, weight="0"), rows)


def _name_columns(pairs: Pairs, draft: Draft) -> None:
    convention, name = pairs.convention, pairs.file.source.name
    draft.columns = {"id_l": convention.id_l, "id_r": convention.id_r}
    scores = {"probability": convention.probability, "weight": convention.weight}
    draft.columns |= {setting: column for setting, column in scores.items() if column}
    if convention.weight and convention.weight_base != "2":
        draft.columns["weight_base"] = convention.weight_base
    if convention.suffixes != ("_l", "_r"):
        draft.columns["suffixes"] = convention.suffixes
    origin = "" if convention.linker == OTHER else f" came from {convention.linker}, and"
    scored = " and ".join(f"{column} as its {kind}" for kind, column in scores.items() if column)
    draft.assumptions.append(
        f"{name}{origin} has the ids {convention.id_l} and {convention.id_r}, "
        f"with {scored or 'no score'}."
    )


def _links_file(
    session: Session, pairs: Pairs, path: Path, given: Given, draft: Draft
) -> pd.DataFrame | None:
    """The opening rows of the file of links, or None if it holds clusters."""
    file, convention = survey.open_table(session, path), pairs.convention
    draft.inputs["pairs"] = pairs.file.source
    if _is_cluster_table(file, replace(given, ids=None)):
        if given.right or given.linkage not in (None, "dedupe"):
            raise InputError(f"{path.name} holds clusters, which need a dedupe: give --left alone.")
        draft.inputs["clusters"] = path
        draft.assumptions.append(f"Any two records in one cluster of {path.name} are a link.")
        return None
    try:
        file = survey.open_table(session, path, (convention.id_l, convention.id_r))
        links = survey.survey_pairs(session, file, convention)
    except InputError:
        if file.column(convention.id_l) and file.column(convention.id_r):
            raise
        raise InputError(
            f"{path.name} must name its ids as {pairs.file.source.name} does: {convention.id_l} "
            f"and {convention.id_r}. Rename them, or give a table with cluster_id for a dedupe."
        ) from None
    draft.inputs["links"] = path
    draft.assumptions.append(f"The links are the pairs in {path.name}, whatever their scores.")
    return links.rows


def _links_among(pairs: Pairs, decisions: list[str], given: Given, draft: Draft) -> pd.DataFrame:
    """Find the decision in the pairs themselves, and return those that are links."""
    file, convention, rows = pairs.file, pairs.convention, pairs.rows
    name = file.source.name
    usable = [] if given.threshold is not None else list(filter(pairs.is_yes_or_no, decisions))
    if given.decision and not usable:
        raise InputError(f"{name}: {given.decision} must be yes or no (or 1 or 0) in every row.")
    if len(usable) > 1:
        raise InputError(
            f"{name} has several columns that could be the decision: {', '.join(usable)}. "
            "Say which with --decision COLUMN."
        )
    if usable:
        draft.inputs |= {"pairs": file.source, "decision": usable[0]}
        draft.assumptions.append(f"The links are the pairs where {usable[0]} is true.")
        return rows[rows[f"yes:{usable[0]}"].astype(bool)]
    is_bare = len([column for column in file.columns if column and fold(column) != "pass"]) == 2
    if given.threshold is None and (convention.linker == "fastLink" or is_bare):
        draft.inputs["links"] = file.source
        draft.assumptions.append(
            f"Every pair in {name} is a link. With no non-links, the sample measures precision, "
            "and recall can come only from a search of the records."
        )
        return rows
    return _links_by_threshold(pairs, given.threshold, draft)


def _links_by_threshold(pairs: Pairs, threshold: float | None, draft: Draft) -> pd.DataFrame:
    convention, name = pairs.convention, pairs.file.source.name
    if convention.probability and (threshold is None or 0 <= threshold <= 1):
        setting, score, column, even = "threshold", "probability", convention.probability, 0.5
    elif convention.weight and (threshold is not None or convention.linker == "Splink"):
        setting, score, column, even = "weight_threshold", "weight", convention.weight, 0.0
    else:
        raise InputError(
            f"{name} does not show which pairs are links. Give them as --links FILE, name a "
            "yes-or-no column with --decision, or give the least score of a link with --threshold "
            "(from 0 to 1 for a probability)."
        )
    least = even if threshold is None else threshold
    draft.inputs |= {"pairs": pairs.file.source, setting: least}
    check = (
        " If your rule was another, change it before the first run." if threshold is None else ""
    )
    draft.assumptions.append(f"The links are the pairs with {column} of {least:g} or more.{check}")
    return pairs.rows[pairs.rows[score] >= least]


def _linkage(pairs: Pairs, links: pd.DataFrame | None, given: Given, draft: Draft) -> Linkage:
    if given.linkage:
        return given.linkage
    one_file = survey.looks_like_one_file(pairs.rows)
    if given.right and one_file and pairs.rows["source_l"].notna().any():
        raise InputError(
            f"{pairs.file.source.name} has pairs within one source, so it is a dedupe. Stack the "
            "records in one file with a source_dataset column, and give that as --left alone."
        )
    if links is None or (not given.right and (given.left or one_file)):
        reason = "there is one file of records" if given.left else "both ids come from one set"
        draft.assumptions.append(f"This is a dedupe, since {reason}.")
        return "dedupe"
    if survey.links_per_record(links) > _MANY_LINKS:
        draft.assumptions.append(
            "The linkage is many_to_many, since linked records often have several links. "
            "If a record can have only one true partner, change it to one_to_one."
        )
        return "many_to_many"
    draft.assumptions.append(
        "The linkage is one_to_one: two files, in which a record has at most one true partner. "
        "If not, change it to many_to_many or dedupe."
    )
    return "one_to_one"


def _add_records(session: Session, pairs: Pairs, given: Given, draft: Draft) -> None:
    convention = pairs.convention
    if given.left is None:
        if convention.counts_rows or "clusters" in draft.inputs:
            draft.columns["record_id"] = convention.record_id or ROW_NUMBER
        draft.assumptions.append(
            "There are no files of records, so clerks see only what the pairs hold, and matches "
            "lost by blocking are not searched for. To search, start again with --left and --right."
        )
        return
    _refuse_one_of_two_files(session, pairs, given.left, given)
    left = record_id(session, pairs, given.left, "l")
    right = record_id(session, pairs, given.right or given.left, "r")
    draft.inputs |= {"left": given.left} | ({"right": given.right} if given.right else {})
    draft.columns["record_id"] = left
    if fold(right) != fold(left):
        draft.columns["record_id_right"] = right
    draft.assumptions.append(
        "The ids count the rows of the records from 1, so those files must be in the order in "
        "which they were linked."
        if left == ROW_NUMBER
        else f"A record's id is in the column {' or '.join(dict.fromkeys([left, right]))}."
    )


def _refuse_one_of_two_files(session: Session, pairs: Pairs, left: Path, given: Given) -> None:
    """Two files may use the same ids, so that one of them seems to hold both sides."""
    rows = pairs.rows
    if given.right or given.linkage or survey.open_table(session, left).column("source_dataset"):
        return
    across = rows["source_l"].notna() & (rows["source_l"] != rows["source_r"])
    if across.any() or (rows["id_l"] == rows["id_r"]).any():
        raise InputError(
            f"{pairs.file.source.name} seems to link two files, but only --left is given. "
            "Give --right too, or --linkage dedupe if both ids do come from one file."
        )
