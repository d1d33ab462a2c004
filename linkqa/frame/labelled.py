"""A list of links, non-links or true pairs may say of each row whether it really is one."""

from dataclasses import dataclass

from linkqa.errors import InputError
from linkqa.frame import cells
from linkqa.frame.files import Column, InputFile, name_rows, read_errors, select_rows
from linkqa.frame.session import Session
from linkqa.frame.sql import literals
from linkqa.tables.header import fold
from linkqa.tables.label_columns import SCORE, is_vague, label_columns

# Beside the words of a decision, those of someone who checks links.
_YES = ("m", "same", "correct", "duplicate", "positive", "accept", "accepted", "confirmed")
_NO = ("nm", "different", "incorrect", "distinct", "negative", "reject", "rejected", "mismatch")


@dataclass(frozen=True)
class Label:
    """A file's label: the column's name, SQL for whether a row is a match, and how many are not."""

    name: str
    sql: str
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
        yeses, noes, varied = session.rows(
            "SELECT count(*) FILTER (says), count(*) FILTER (NOT says), min(cell) <> max(cell) "
            f"FROM ({rows})"
        )[0]
    # An empty column, or one that only names a method, says nothing of any row.
    if not noes and (is_vague(name) or not (yeses or varied)):
        return None
    refuse_rows(
        session,
        file,
        f"FROM ({rows}) WHERE says IS NULL",
        f"a {name} that is missing, or is neither yes nor no",
        f"Write 1 or 0 there, or remove the row. If {name} does not say whether a pair is a match, "
        "rename the column.",
    )
    return Label(name, says, noes)


def _says(name: str, column: Column) -> str:
    word = f"lower({cells.text(column)})"
    others = (
        f"WHEN {word} IN ({literals(_YES)}) THEN true WHEN {word} IN ({literals(_NO)}) THEN false"
    )
    if fold(name) == SCORE:
        score = cells.number(column)
        others += f" WHEN {score} BETWEEN 0 AND 1 AND {score} <> 0.5 THEN {score} > 0.5"
    return f"coalesce({cells.yes_or_no(column)}, CASE {others} END)"
