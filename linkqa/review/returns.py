"""Reading a returned file: a sheet in any form, a CROW file, or one of the page's journals.

A row is matched on its review id, and its other cells must not contradict that. A row that cannot
be read is reported, and the others still count.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.model import read_frame
from linkqa.release.session import Release
from linkqa.review import crow
from linkqa.review.alignment import misaligned_rows, sorted_alone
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
from linkqa.review.cards import cards_by_sheet, read_proposals
from linkqa.review.inbox import Returned
from linkqa.review.journal import is_journal, read_journal
from linkqa.review.ledger import NONE, UNSURE, Partner
from linkqa.review.review_ids import parse_row_id, release_tag
from linkqa.review.search_answers import ReturnedRow, UnclearAnswerError, search_answer
from linkqa.review.sheets import Sheet, make_sheet
from linkqa.study.review import file_name_part
from linkqa.tables.header import fold
from linkqa.tables.rows import Table, read_rows
from linkqa.tables.write import unprotect

_UNKNOWN_VERDICT = "unknown verdict. Write match, non-match or unsure (or y, n, ?)."
_UNKNOWN_ID = "unknown review_id. Copy it again from the sheet in the outbox."
_NO_ID = "there is a verdict but no review_id. Copy it again from the sheet in the outbox."
_OTHER_RELEASE = "this is from a sheet of another release. Move it to that release's inbox."
_SORTED_ALONE = (
    "its verdicts are in sorted order, but its rows are not. Was that column sorted by itself? "
    "Undo the sort, or answer a fresh copy from the outbox."
)
_MISALIGNED = (
    "the records shown may not be those of the review_id, so these verdicts do not count. Was the "
    "sheet sorted in part? Undo the sort, or replace this file with a fresh copy from the outbox "
    "and answer these rows again."
)


@dataclass(frozen=True)
class Assignment:
    """What must be known of an assignment to read its answer."""

    kind: str
    reviewer: str
    sheet: str


@dataclass(frozen=True)
class Issued:
    """What a release has sent out. `reviews` are the ledger's reviews that are on a sheet."""

    release: Release
    reviews: pd.DataFrame

    @cached_property
    def assignments(self) -> Mapping[str, Assignment]:
        """The assignments by review id."""
        rows = self.reviews[["review_id", "kind", "reviewer", "sheet"]].to_numpy().tolist()
        return {key: Assignment(*rest) for key, *rest in rows}

    @cached_property
    def proposals(self) -> Mapping[str, Sequence[Partner]]:
        """Each search's proposals in order, by review id."""
        return read_proposals(self.release.folder, self.reviews)

    def sheets(self, review_ids: Collection[str], table: Table) -> list[Sheet]:
        """The sheets that hold these reviews, each in the layout that is most like the table's."""
        folder, reviews, sheets = self.release.folder, self.reviews, []
        id_names = read_frame(folder / self.release.state.frame_name).id_names
        names = reviews.loc[reviews["review_id"].isin(list(review_ids)), "sheet"]
        found = set(map(fold, table.columns))
        for cards in cards_by_sheet(folder, reviews[reviews["sheet"].isin(names)]).values():
            layouts = make_sheet(cards, id_names), crow.crow_sheet(cards)
            sheets.append(max(layouts, key=lambda one: len(found & set(map(fold, one.columns)))))
        return sheets

    @cached_property
    def tags(self) -> set[str]:
        return set(map(release_tag, self.assignments))

    def why_unknown(self, review_id: str) -> str:
        return _UNKNOWN_ID if release_tag(review_id) in self.tags else _OTHER_RELEASE

    def named(self, name: str) -> str:
        """The study's reviewer who goes by this name, or ""."""
        part, reviewers = file_name_part(name), self.release.given.review.reviewers
        return next((known for known in reviewers if file_name_part(known) == part), "")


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
    by_review = _rows_by_review(table, file.name, issued, problems, by_crow=by_crow)
    sheets = issued.sheets(by_review, table)
    verdicts = {key: rows[0].verdict for key, rows in by_review.items() if rows[0].verdict}
    if any(sorted_alone(verdicts, sheet) for sheet in sheets):
        raise InputError(f"{file.name}: {_SORTED_ALONE}")
    misaligned = misaligned_rows(table, sheets)
    if misaligned:
        problems.add(file.name, _MISALIGNED, *misaligned)
    blank = not any(row.is_filled for rows in by_review.values() for row in rows)
    if by_review and blank and not by_crow:
        cause = f"its {VERDICT} column is empty. Was it saved before it was copied?"
        problems.add(file.name, cause)
    for review_id, rows in by_review.items():
        # The rows of a search give one answer together, so one doubtful row spoils it.
        if any(row.number in misaligned for row in rows):
            continue
        assignment = issued.assignments[review_id]
        try:
            if unknown := [row for row in rows if row.verdict is None]:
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
            comment = " | ".join(dict.fromkeys(row.comment for row in rows if row.comment))
            reviewer = _reviewer(file, rows, assignment, issued)
            yield replace(answer, comment=comment, reviewer=reviewer)


def _rows_by_review(
    table: Table, name: str, issued: Issued, problems: Problems, *, by_crow: bool
) -> dict[str, list[ReturnedRow]]:
    """What is written on the rows of each review that this release issued."""
    verdicts = crow.MATCH_COLUMN if by_crow else VERDICT
    comments = COMMENT if table.find(COMMENT) else crow.COMMENT_COLUMN
    columns = map(table.column, (REVIEW_ID, verdicts, OTHER_ID, comments, REVIEWER))
    by_review = defaultdict(list)
    for row, key, cell, other_id, comment, reviewer in zip(table.rows, *columns, strict=True):
        verdict = parse_verdict(cell)
        # CROW has no button for it, so a clerk who is unsure says so in the comment.
        if by_crow and verdict and parse_verdict(comment) == UNSURE:
            verdict = UNSURE
        review_id, proposal = parse_row_id(key) or ("", 0)
        written = ReturnedRow(row.number, proposal, verdict, unprotect(other_id), comment, reviewer)
        if review_id in issued.assignments and proposal <= len(issued.proposals.get(review_id, ())):
            by_review[review_id].append(written)
        elif review_id:
            problems.add(name, issued.why_unknown(review_id), row.number)
        elif (verdict or other_id) and fold(key) != REVIEW_ID:
            # Any other row is a note, a total or the header over again.
            problems.add(name, _UNKNOWN_ID if key else _NO_ID, row.number)
    return by_review


def _pair_answer(review_id: str, rows: Sequence[ReturnedRow]) -> Answer | None:
    given = [row for row in rows if row.verdict]
    if len({row.verdict for row in given}) > 1:
        raise UnclearAnswerError(TWO_VERDICTS, given)
    if not given:
        return None
    if given[0].verdict == NONE:
        raise UnclearAnswerError(_UNKNOWN_VERDICT, given)
    return Answer(review_id, str(given[0].verdict), row=given[0].number)


def _reviewer(
    file: Returned, rows: Sequence[ReturnedRow], assignment: Assignment, issued: Issued
) -> str:
    """Who gave a verdict. A cell counts only if it names a reviewer, as reports show the name."""
    account = crow.crow_user(PurePosixPath(file.name).name, assignment.sheet)
    claimed = (issued.named(name) for name in [*(row.reviewer for row in rows), account] if name)
    return next(filter(None, claimed), assignment.reviewer or account)
