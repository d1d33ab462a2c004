"""A list of links, non-links or true pairs may say of each row whether it really is one."""

from dataclasses import dataclass

from linkqa.core.errors import InputError
from linkqa.frame.engine.database import Database
from linkqa.frame.engine.sql import literals
from linkqa.frame.reading import cells
from linkqa.frame.reading.files import read_errors, refuse_rows, select_rows
from linkqa.frame.reading.input_file import Column, InputFile
from linkqa.study.inputs import Columns
from linkqa.tables.header import fold
from linkqa.tables.label_columns import SCORE, is_vague, label_columns

# Beside the words of a decision, those of someone who checks links.
_YES = ("m", "same", "correct", "duplicate", "positive", "accept", "accepted", "confirmed")
_NO = ("nm", "different", "incorrect", "distinct", "negative", "reject", "rejected", "mismatch")
_UNSURE = ("", "unsure", "u", "?", "0.5", "0,5")
_BARE = "[01.,]+|t|f|true|false|y|n|yes|no"
"""A yes or a no that does not say to what."""


@dataclass(frozen=True)
class Label:
    """A file's label: the column's name, SQL for whether a row is a match, and the counts."""

    name: str
    sql: str
    yeses: int
    noes: int


def find_label(
    database: Database, file: InputFile, named: Columns, *, of_linker: bool, unsure: bool = False
) -> Label | None:
    """Find the column that says whether each row of a list of pairs is a match.

    Args:
        database: The open database.
        file: The list of pairs.
        named: The study's columns. One that is named for something else is no label.
        of_linker: Whether the list is the linker's, and not the truth.
        unsure: Whether a row may be left undecided, which makes its label NULL.

    Returns:
        The label, or None if every row is what the file is a list of.

    Raises:
        InputError: A row's label is neither yes nor no, or its labels disagree.
    """
    taken = {fold(name) for _, name in named if isinstance(name, str)}
    columns = {
        name: column
        for name in label_columns(file, of_linker=of_linker)
        if fold(name) not in taken and (column := file.column(name))
    }
    read = (_read(database, file, name, column, unsure) for name, column in columns.items())
    found = [label for label in read if label]
    for other in found[1:]:
        rows = select_rows(database, file, {"differ": f"({found[0].sql}) <> ({other.sql})"})
        fault = f"a {found[0].name} and a {other.name} that disagree"
        refuse_rows(database, file, f"FROM ({rows}) WHERE differ", fault, "Remove one column.")
    return found[0] if found else None


def _read(
    database: Database, file: InputFile, name: str, column: Column, unsure: bool
) -> Label | None:
    says = _says(name, column)
    rows = select_rows(database, file, {"says": says, "cell": cells.text(column)})
    with read_errors(file.source):
        yeses, noes, varied, in_words = database.rows(
            "SELECT count(*) FILTER (says), count(*) FILTER (NOT says), min(cell) <> max(cell), "
            f"bool_or(says IS NOT NULL AND NOT regexp_full_match(lower(cell), '{_BARE}')) "
            f"FROM ({rows})"
        )[0]
    # An empty column, or one that only names a method, says nothing of any row.
    if not noes and (is_vague(name) or not (yeses or varied or unsure)):
        return None
    if is_vague(name) and not in_words and not fold(name).startswith(("match", "link")):
        raise InputError(
            f"{file.source.name}: the column {name} holds yes and no, and may or may not say which "
            "pairs are matches.\nIf it does, rename it to is_match. If not, give it another name, "
            f"such as other_{name}."
        )
    undecided = f"lower(coalesce(cell, '')) IN ({literals(_UNSURE)})" if unsure else "false"
    refuse_rows(
        database,
        file,
        f"FROM ({rows}) WHERE says IS NULL AND NOT {undecided}",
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
