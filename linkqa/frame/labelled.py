"""A list of links, non-links or true pairs may say of each row whether it really is one."""

from collections.abc import Mapping
from dataclasses import dataclass

from linkqa.core.errors import InputError
from linkqa.frame import cells
from linkqa.frame.files import Column, InputFile, name_rows, read_errors, select_rows
from linkqa.frame.session import Session
from linkqa.frame.sql import literals
from linkqa.tables.header import fold
from linkqa.tables.label_columns import SCORE, is_vague, label_columns

# Beside the words of a decision, those of someone who checks links.
_YES = ("m", "same", "correct", "duplicate", "positive", "accept", "accepted", "confirmed")
_NO = ("nm", "different", "incorrect", "distinct", "negative", "reject", "rejected", "mismatch")
_OTHER_LIST = {"links": "non_links", "non_links": "links"}
_BARE = "[01.,]+|t|f|true|false|y|n|yes|no"
"""A yes or a no that does not say to what."""


@dataclass(frozen=True)
class Label:
    """A file's label: the column's name, SQL for whether a row is a match, and the counts."""

    name: str
    sql: str
    yeses: int
    noes: int


def find_label(session: Session, file: InputFile, *, of_linker: bool) -> Label | None:
    """Find the column that says whether each row of a list of pairs is a match.

    Args:
        session: The session. A column that its study names for something else is no label.
        file: The list of pairs.
        of_linker: Whether the list is the linker's, and not the truth.

    Returns:
        The label, or None if every row is what the file is a list of.

    Raises:
        InputError: A row's label is neither yes nor no, or its labels disagree.
    """
    taken = {fold(name) for _, name in session.study.columns if isinstance(name, str)}
    columns = {
        name: column
        for name in label_columns(file, of_linker=of_linker)
        if fold(name) not in taken and (column := file.column(name))
    }
    found = [label for name in columns if (label := _read(session, file, name, columns[name]))]
    for other in found[1:]:
        rows = select_rows(session, file, {"differ": f"({found[0].sql}) <> ({other.sql})"})
        fault = f"a {found[0].name} and a {other.name} that disagree"
        refuse_rows(session, file, f"FROM ({rows}) WHERE differ", fault, "Remove one column.")
    return found[0] if found else None


def list_labels(session: Session) -> dict[str, Label]:
    """The label of the links, and of the non-links, if it says that some of their rows are not.

    A release that is drawn again honours only the labels that it began with.
    """
    began, labels = session.first_frame, {}
    for role in _OTHER_LIST:
        if role in session.files and (began is None or role in began.relabelled):
            label = find_label(session, session.files[role], of_linker=True)
            if label and (label.noes if role == "links" else label.yeses):
                labels[role] = label
    return labels


def sort_by_label(
    session: Session, stated: Mapping[str, str], labels: Mapping[str, Label]
) -> dict[str, str]:
    """Keep in the links only the rows labelled yes, and in the non-links only those labelled no.

    Args:
        session: The session. Where the links are its only pairs, their file gives non-links too.
        stated: A query for each file of pairs, with `is_match` where it has a label.
        labels: What `list_labels` found.

    Returns:
        A query for the pairs in each role.

    Raises:
        InputError: One list has a row that belongs in the other, which lacks it.
    """
    kept = dict(stated)
    for role, label in labels.items():
        other = _OTHER_LIST[role]
        belongs = "is_match" if role == "links" else "NOT is_match"
        rows = f"SELECT * EXCLUDE (is_match) FROM ({stated[role]})"
        kept[role], strays = f"{rows} WHERE {belongs}", f"{rows} WHERE NOT {belongs}"
        if other in stated:
            refuse_rows(
                session,
                session.files[role],
                f"FROM ({strays}) ANTI JOIN ({stated[other]}) USING (id_l, id_r)",
                f"a {label.name} that belongs in {session.files[other].source.name}",
                f"Move each such row there. If {label.name} is not the linker's decision, rename "
                "the column.",
            )
        elif "pairs" not in stated:
            kept[other], session.files[other] = strays, session.files[role]
    return kept


def refuse_rows(session: Session, file: InputFile, rows: str, fault: str, mend: str) -> None:
    """Raise InputError if the query gives any `row` of the file. `fault` completes "1 row has"."""
    count, first = session.rows(f"SELECT count(DISTINCT row), min(row) FROM ({rows})")[0]
    if count:
        have = "1 row has" if count == 1 else f"{count:,} rows have"
        where = name_rows(file, [first])[0]
        raise InputError(f"{file.source.name}: {have} {fault} (first: {where}).\n{mend}")


def _read(session: Session, file: InputFile, name: str, column: Column) -> Label | None:
    says = _says(name, column)
    rows = select_rows(session, file, {"says": says, "cell": cells.text(column)})
    with read_errors(file.source):
        yeses, noes, varied, in_words = session.rows(
            "SELECT count(*) FILTER (says), count(*) FILTER (NOT says), min(cell) <> max(cell), "
            f"bool_or(says IS NOT NULL AND NOT regexp_full_match(lower(cell), '{_BARE}')) "
            f"FROM ({rows})"
        )[0]
    # An empty column, or one that only names a method, says nothing of any row.
    if not noes and (is_vague(name) or not (yeses or varied)):
        return None
    if is_vague(name) and not in_words and not fold(name).startswith(("match", "link")):
        raise InputError(
            f"{file.source.name}: the column {name} holds yes and no, and may or may not say which "
            "pairs are matches.\nIf it does, rename it to is_match. If not, give it another name, "
            f"such as other_{name}."
        )
    refuse_rows(
        session,
        file,
        f"FROM ({rows}) WHERE says IS NULL",
        f"a {name} that is missing, or is neither yes nor no",
        f"Write 1 or 0 there, or remove the row. If {name} does not say whether a pair is a match, "
        "rename the column.",
    )
    return Label(name, says, yeses, noes)


def _says(name: str, column: Column) -> str:
    word = f"lower({cells.text(column)})"
    others = (
        f"WHEN {word} IN ({literals(_YES)}) THEN true WHEN {word} IN ({literals(_NO)}) THEN false"
    )
    if fold(name) == "class":
        # RecordLinkage writes L, P and N, and its possible link is not yet a link.
        others += f" WHEN {word} IN ('l', 'p') THEN {word} = 'l'"
    if fold(name) == SCORE:
        score = cells.number(column)
        others += f" WHEN {score} BETWEEN 0 AND 1 AND {score} <> 0.5 THEN {score} > 0.5"
    return f"coalesce({cells.yes_or_no(column)}, CASE {others} END)"
