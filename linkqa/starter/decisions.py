"""Which of a linker's pairs are its links."""

from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.preview import SAMPLE_ROWS, Table, Tables
from linkqa.starter import survey
from linkqa.starter.draft import Draft, Given
from linkqa.starter.linkers import Convention
from linkqa.starter.scores import Scores
from linkqa.starter.survey import Pairs
from linkqa.tables.header import fold
from linkqa.tables.missing import MISSING_IDS

# A column called match, is_match or label is left out, since it is as likely to hold the truth.
_DECISIONS = (
    *("prediction", "predicted", "predicted_label", "predicted_labels", "decision"),
    *("link", "linked", "is_link", "selected", "select"),
)
_RECLIN2_SCORES = ("weights", "mpost", "upost", "mprob", "uprob", "probability", "prob", "score")
_CLASSES = {"L", "P", "N"}
"""RecordLinkage's link, possible link and non-link."""
_MOST_CLASSES = 5
_SETTINGS = {"probability": "threshold", "weight": "weight_threshold", "score": "score_threshold"}


def possible_decisions(file: Table, convention: Convention, given: Given) -> list[str]:
    """The columns that may be the decision."""
    if given.decision:
        return [survey.named_column(file, given.decision, "--decision")]
    return _candidates(file, convention)


def links_in_file(tables: Tables, pairs: Pairs, path: Path, draft: Draft) -> pd.DataFrame:
    """Take the links from a file of their own, and return its opening rows."""
    convention = pairs.convention
    ids = convention.id_l, convention.id_r
    try:
        file = survey.open_table(tables, path, ids)
        is_alike = all(_same_name(file, pairs.file, name) for name in ids)
    except InputError:
        is_alike = False
    if not is_alike:
        raise InputError(
            f"{path.name} must name its ids as {pairs.name} does: {convention.id_l} and "
            f"{convention.id_r}. Rename them, or if it holds clusters, give --cluster COLUMN."
        )
    draft.inputs |= {"pairs": pairs.file.source, "links": path}
    draft.assumptions.append(f"The links are the pairs in {path.name}, whatever their scores.")
    return _listed_links(Pairs(file, convention), draft)


def links_among(pairs: Pairs, scores: Scores, given: Given, draft: Draft) -> pd.DataFrame:
    """Find the decision in the pairs themselves, and return those of their rows that are links."""
    if given.threshold is not None:
        return _links_by_threshold(pairs, scores, given.threshold, draft)
    if not given.links_only:
        if column := _decision_column(pairs, given):
            return _links_by_decision(pairs, column, given, draft)
        if scores and pairs.convention.linker != "fastLink":
            return _links_by_threshold(pairs, scores, None, draft)
        if pairs.convention.linker != "fastLink" and not _lists_only_links(pairs):
            raise _no_decision(pairs)
    draft.inputs["links"] = pairs.file.source
    draft.assumptions.append(
        f"Every pair in {pairs.name} is a link. With no non-links, the sample measures precision, "
        "and recall can come only from a search of the records."
    )
    return _listed_links(pairs, draft)


def _same_name(file: Table, other: Table, column: str) -> bool:
    """A column that is given by its place must have the same heading in both files."""
    names = [each.find(column) for each in (file, other)]
    return None not in names and len({fold(name or "") for name in names}) == 1


def _candidates(file: Table, convention: Convention) -> list[str]:
    names = [fold(column) for column in file.columns]
    scores = [place for place, name in enumerate(names) if name in _RECLIN2_SCORES]
    # reclin2's comparisons are logical too, but it adds them before the scores.
    if convention.linker == "reclin2" and scores:
        after = file.columns[scores[0] :]
        return [column for column in after if column and fold(column) not in _RECLIN2_SCORES]
    return [column for column in file.columns if fold(column) in (*_DECISIONS, "class")]


def _decision_column(pairs: Pairs, given: Given) -> str | None:
    rows = pairs.rows
    names = [name.removeprefix("text:") for name in rows.columns if name.startswith("text:")]
    named = [name for name in names if given.decision or fold(name) in _DECISIONS]
    readable = [
        name
        for name in names
        if _has_classes(pairs, name)
        or (rows[f"is_link:{name}"].notna().all() and (name in named or fold(name) != "class"))
    ]
    if len(readable) > 1:
        raise InputError(
            f"{pairs.name} has several columns that could be the decision: {', '.join(readable)}. "
            "Say which with --decision COLUMN."
        )
    if readable:
        return readable[0]
    if given.link_value:
        raise InputError("Name the column that holds the --link-value, with --decision COLUMN.")
    for name in named:
        if given.decision or 0 < rows[f"text:{name}"].nunique() <= _MOST_CLASSES:
            raise InputError(
                f"{pairs.name}: {name} is not yes or no (or 1 or 0) in every row. Give the value "
                "that means a link as --link-value VALUE, and every other will be a non-link."
            )
    return None


def _has_classes(pairs: Pairs, name: str) -> bool:
    values = set(pairs.rows[f"text:{name}"])
    return values <= _CLASSES and (values != {"N"} or fold(name) == "class")


def _links_by_decision(pairs: Pairs, name: str, given: Given, draft: Draft) -> pd.DataFrame:
    rows, value = pairs.rows, given.link_value
    sentence = f"The links are the pairs where {name} is {value or 'true'}."
    if value is None and _has_classes(pairs, name):
        value, linked = "L", rows[f"text:{name}"] == "L"
        sentence = f"The links are the pairs where {name} is L. A possible link, P, is a non-link."
    else:
        linked = rows[f"is_link:{name}"].astype(bool)
    if given.link_value and len(rows) < SAMPLE_ROWS and not linked.any():
        raise InputError(f"{pairs.name}: {name} is never {value}. Check --link-value.")
    if pairs.convention.linker == "hlink" and fold(name) == "prediction" and not given.decision:
        _refuse_hlink_before_its_last_step(pairs, name)
    draft.inputs |= {"pairs": pairs.file.source, "decision": name}
    draft.inputs |= {"link_value": value} if value else {}
    draft.assumptions.append(sentence)
    return rows[linked]


def _refuse_hlink_before_its_last_step(pairs: Pairs, name: str) -> None:
    """hlink drops every link of a right record that has several. Without any, it drops none."""
    if linked_twice := pairs.count_linked_twice(name):
        raise InputError(
            f"{pairs.name}: {name} links {linked_twice:,} of the right records more than once, and "
            "hlink drops those links in its last step. Save its table predicted_matches and give "
            f"that as --links FILE. If you do use every predicted link, give --decision {name}."
        )


def _lists_only_links(pairs: Pairs) -> bool:
    """Whether a file with no score has nothing in it that could set some pairs apart."""
    convention, file = pairs.convention, pairs.file
    fields = {name for both in convention.fields(file).values() for name in both}
    known = {*map(fold, [convention.id_l, convention.id_r, *fields]), "", "pass", "match_key"}
    others = {fold(name) for name in file.columns} - known
    if convention.linker == "csvlink" or not (others or fields):
        return True
    # recordlinkage keeps its comparisons beside its links, as it does beside its candidates.
    is_indexed = convention.linker == "recordlinkage" and not others & {"match", "label"}
    both = pairs.rows[["id_l", "id_r"]].replace(list(MISSING_IDS), None).dropna()
    # Among candidates, most records have several partners.
    fewest = min(both["id_l"].nunique(), both["id_r"].nunique())
    return (is_indexed or not others) and 10 <= len(both) <= 1.2 * fewest


def _links_by_threshold(
    pairs: Pairs, scores: Scores, threshold: float | None, draft: Draft
) -> pd.DataFrame:
    if threshold is None:
        even_odds = {"probability": 0.5, "weight": 0.0}
        kind = next((kind for kind in even_odds if kind in scores), None)
        if kind is None:
            raise _no_decision(pairs, f"the least {scores['score']} of a link with --threshold")
        least = even_odds[kind]
    else:
        fitting = [kind for kind in scores if kind != "probability" or 0 <= threshold <= 1]
        if not fitting:
            raise InputError(
                f"{pairs.name}: {scores['probability']} is a probability, so give a --threshold "
                "from 0 to 1, or name another score with --score COLUMN."
                if scores
                else f"--threshold needs a score, and none of {pairs.name} is recognised. "
                "Name it with --score COLUMN."
            )
        kind, least = fitting[0], threshold
    draft.inputs |= {"pairs": pairs.file.source, _SETTINGS[kind]: least}
    check = " If your rule was another, change it before the first run."
    draft.assumptions.append(
        f"The links are the pairs with {scores[kind]} of {least:g} or more."
        + (check if threshold is None else "")
    )
    return pairs.rows[pairs.rows[f"number:{scores[kind]}"] >= least]


def _no_decision(
    pairs: Pairs, by_score: str = "a score with --score COLUMN --threshold LEAST"
) -> InputError:
    return InputError(
        f"{pairs.name} does not show which pairs are links. Give them as --links FILE, or the "
        f"column that marks them with --decision COLUMN, or {by_score}. If every row is a link, "
        "give --links-only."
    )


def _listed_links(links: Pairs, draft: Draft) -> pd.DataFrame:
    """The opening rows of a file of links, without any that the run will not take for links."""
    if label := links.drop_labelled_no():
        draft.assumptions.append(f"But a row whose {label} says no is not a link.")
    # csvlink, and a merge that keeps every record, give an unlinked record a row to itself.
    if unlinked := links.drop_unpaired():
        draft.inputs["outer_join"] = True
        draft.assumptions.append(
            f"A row of {links.name} that lacks an id is a record with no link. It has {unlinked:,}."
        )
    return links.rows
