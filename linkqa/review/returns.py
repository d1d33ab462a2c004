"""Reading a returned file: a sheet in any form, a CROW file, or one of the page's journals.

A row is matched on its review id alone, since spreadsheets alter the rest. A row that cannot be
read is reported, and the others still count.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

import pandas as pd

from linkqa.errors import InputError
from linkqa.review import crow
from linkqa.review.answers import (
    COMMENT,
    OTHER_ID,
    REVIEW_ID,
    REVIEWER,
    TWO_VERDICTS,
    VERDICT,
    Answer,
    Problems,
    parse_verdict,
    suits,
)
from linkqa.review.inbox import Returned
from linkqa.review.journal import is_journal, read_journal
from linkqa.review.ledger import NONE, UNSURE, Partner
from linkqa.review.review_ids import parse_row_id, release_tag
from linkqa.review.search_answers import Mark, UnclearAnswerError, search_answer
from linkqa.study.review import file_name_part
from linkqa.tables.header import fold
from linkqa.tables.rows import Table, read_rows
from linkqa.tables.write import unprotect

_UNKNOWN_VERDICT = "unknown verdict. Write match, non-match or unsure (or y, n, ?)."
_UNKNOWN_ID = "unknown review_id. Copy it again from the sheet in the outbox."
_NO_ID = "there is a verdict but no review_id. Copy it again from the sheet in the outbox."
_OTHER_RELEASE = "this is from a sheet of another release. Move it to that release's inbox."


@dataclass(frozen=True)
class Assignment:
    """What must be known of an assignment to read its answer."""

    kind: str
    reviewer: str
    sheet: str


@dataclass(frozen=True)
class Issued:
    """The assignments by review id, each search's proposals in order, and the named reviewers."""

    assignments: Mapping[str, Assignment]
    proposals: Mapping[str, Sequence[Partner]]
    reviewers: Sequence[str]

    @classmethod
    def of(
        cls,
        reviews: pd.DataFrame,
        proposals: Mapping[str, Sequence[Partner]],
        reviewers: Sequence[str],
    ) -> "Issued":
        rows = reviews[["review_id", "kind", "reviewer", "sheet"]].to_numpy().tolist()
        return cls({key: Assignment(*rest) for key, *rest in rows}, proposals, reviewers)

    @cached_property
    def tags(self) -> set[str]:
        return set(map(release_tag, self.assignments))

    def why_unknown(self, review_id: str) -> str:
        return _UNKNOWN_ID if release_tag(review_id) in self.tags else _OTHER_RELEASE

    def named(self, name: str) -> str:
        """The study's reviewer who goes by this name, or ""."""
        part = file_name_part(name)
        return next((known for known in self.reviewers if file_name_part(known) == part), "")


def read_return(file: Returned, issued: Issued, problems: Problems) -> list[Answer]:
    """The file's answers, one for each review at most. Raises InputError if it is no sheet."""
    read = _journal_answers if is_journal(file.name) else _sheet_answers
    return [replace(a, file=file.name, sha256=file.sha256) for a in read(file, issued, problems)]


def _journal_answers(file: Returned, issued: Issued, problems: Problems) -> Iterator[Answer]:
    for answer in read_journal(file.copy.read_bytes(), file.name, problems):
        assignment = issued.assignments.get(answer.review_id)
        if assignment is None:
            problems.add(file.name, issued.why_unknown(answer.review_id), answer.row)
        elif not suits(assignment.kind, answer.verdict, has_partners=bool(answer.partners)):
            problems.add(file.name, _UNKNOWN_VERDICT, answer.row)
        else:
            yield answer


def _sheet_answers(file: Returned, issued: Issued, problems: Problems) -> Iterator[Answer]:
    table = read_rows(file.copy, [REVIEW_ID])
    by_crow = not table.find(VERDICT) and not table.find(OTHER_ID)
    if not table.find(crow.MATCH_COLUMN if by_crow else VERDICT):
        if by_crow and table.find("id_l") and not table.find(COMMENT):
            return  # A CROW sheet gains its Match column only when CROW first saves it.
        raise InputError(
            f"{file.name} has no column named {VERDICT}. Give that name back to the verdicts."
        )
    marks = _marks(table, file.name, issued, problems, by_crow=by_crow)
    blank = not any(mark.is_filled for rows in marks.values() for mark in rows)
    if marks and blank and not by_crow:
        cause = f"its {VERDICT} column is empty. Was it saved before it was copied?"
        problems.add(file.name, cause)
    for review_id, rows in marks.items():
        assignment = issued.assignments[review_id]
        try:
            if unknown := [mark for mark in rows if mark.verdict is None]:
                raise UnclearAnswerError(_UNKNOWN_VERDICT, unknown)
            if assignment.kind == "pair":
                answer = _pair_answer(review_id, rows)
            else:
                proposals = issued.proposals.get(review_id, ())
                answer = search_answer(review_id, rows, proposals, by_crow=by_crow)
        except UnclearAnswerError as unclear:
            problems.add(file.name, unclear.cause, *unclear.rows)
            continue
        if answer is not None:
            comment = " | ".join(dict.fromkeys(mark.comment for mark in rows if mark.comment))
            reviewer = _reviewer(file, rows, assignment, issued)
            yield replace(answer, comment=comment, reviewer=reviewer)


def _marks(
    table: Table, name: str, issued: Issued, problems: Problems, *, by_crow: bool
) -> dict[str, list[Mark]]:
    """What is written on the rows of each review that this release issued."""
    verdicts = crow.MATCH_COLUMN if by_crow else VERDICT
    comments = COMMENT if table.find(COMMENT) else crow.COMMENT_COLUMN
    columns = map(table.column, (REVIEW_ID, verdicts, OTHER_ID, comments, REVIEWER))
    marks = defaultdict(list)
    for row, key, cell, other_id, comment, reviewer in zip(table.rows, *columns, strict=True):
        verdict = parse_verdict(cell)
        # CROW has no button for it, so a clerk who is unsure says so in the comment.
        if by_crow and verdict and parse_verdict(comment) == UNSURE:
            verdict = UNSURE
        review_id, proposal = parse_row_id(key) or ("", 0)
        mark = Mark(row.number, proposal, verdict, unprotect(other_id), comment, reviewer)
        if review_id in issued.assignments and proposal <= len(issued.proposals.get(review_id, ())):
            marks[review_id].append(mark)
        elif review_id:
            problems.add(name, issued.why_unknown(review_id), row.number)
        elif (verdict or other_id) and fold(key) != REVIEW_ID:
            # Any other row is a note, a total or the header over again.
            problems.add(name, _UNKNOWN_ID if key else _NO_ID, row.number)
    return marks


def _pair_answer(review_id: str, rows: Sequence[Mark]) -> Answer | None:
    given = [mark for mark in rows if mark.verdict]
    if len({mark.verdict for mark in given}) > 1:
        raise UnclearAnswerError(TWO_VERDICTS, given)
    if not given:
        return None
    if given[0].verdict == NONE:
        raise UnclearAnswerError(_UNKNOWN_VERDICT, given)
    return Answer(review_id, str(given[0].verdict), row=given[0].row)


def _reviewer(file: Returned, rows: Sequence[Mark], assignment: Assignment, issued: Issued) -> str:
    """Who gave a verdict. A cell counts only if it names a reviewer, as reports show the name."""
    account = crow.crow_user(PurePosixPath(file.name).name, assignment.sheet)
    claimed = (issued.named(name) for name in [*(mark.reviewer for mark in rows), account] if name)
    return next(filter(None, claimed), assignment.reviewer or account)
