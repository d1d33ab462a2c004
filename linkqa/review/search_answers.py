"""From the rows of one searched record to its partners."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from linkqa.review.answers import TWO_VERDICTS, Answer
from linkqa.review.ledger import FOUND, MATCH, NON_MATCH, NONE, UNSURE, Partner, encode_partners

_ID_IN_COMMENT = re.compile(r"\s*ids?\s*[:=](.+)", re.IGNORECASE)
_BETWEEN_IDS = re.compile(r"[;|\n]")


@dataclass(frozen=True)
class ReturnedRow:
    """What a clerk wrote on one row. `verdict` is "" if blank, and None if it is no verdict."""

    number: int
    proposal: int
    verdict: str | None
    other_id: str
    comment: str
    reviewer: str

    @property
    def is_filled(self) -> bool:
        return self.verdict != "" or bool(self.other_id)


class UnclearAnswerError(Exception):
    """The rows of one review could mean more than one thing."""

    def __init__(self, cause: str, rows: Sequence[ReturnedRow]) -> None:
        super().__init__(cause)
        self.cause = cause
        self.rows = [row.number for row in rows]


def search_answer(
    review_id: str, rows: Sequence[ReturnedRow], proposals: Sequence[Partner], *, by_crow: bool
) -> Answer | None:
    """The answer that these rows give, if any. An id that was typed in has no source yet."""
    filled = [row for row in rows if row.is_filled]
    judged = {row.proposal for row in filled if row.verdict}
    all_judged = judged >= set(range(1, len(proposals) + 1))
    # CROW saves every few pairs, so it may have stopped in the middle of a record's proposals.
    if not filled or (by_crow and not all_judged):
        return None
    if len({(row.proposal, row.verdict) for row in filled if row.verdict}) > len(judged):
        raise UnclearAnswerError(TWO_VERDICTS, filled)
    partners = [proposals[m.proposal - 1] for m in filled if m.proposal and m.verdict == MATCH]
    partners += [("", typed) for row in rows for typed in _typed_ids(row, by_crow=by_crow)]
    verdict = _verdict(filled, found=bool(partners), all_judged=all_judged, by_crow=by_crow)
    kept = encode_partners(partners if verdict == FOUND else ())
    return Answer(review_id, verdict, kept, row=filled[0].number)


def _verdict(filled: Sequence[ReturnedRow], *, found: bool, all_judged: bool, by_crow: bool) -> str:
    own = {row.verdict for row in filled if not row.proposal}
    # CROW shows a record without proposals beside an empty one, which is rightly no match.
    says_none = bool(own & {NONE, NON_MATCH}) and not (by_crow and found)
    if any(row.verdict == UNSURE for row in filled):
        return UNSURE
    if found and says_none:
        raise UnclearAnswerError("a record has both none and a partner. Keep one.", filled)
    if found:
        return FOUND
    if MATCH in own:
        raise UnclearAnswerError(
            "match is on the row of the record itself. Write it on the row of the proposal that "
            "is its partner, or give the partner's id in other_id.",
            filled,
        )
    if says_none or all_judged or any(row.verdict == NONE for row in filled):
        return NONE
    raise UnclearAnswerError(
        "only some of a record's proposals are ruled out. Write match beside its partner, or "
        "none on the record's own row.",
        filled,
    )


def _typed_ids(row: ReturnedRow, *, by_crow: bool) -> list[str]:
    in_comment = _ID_IN_COMMENT.fullmatch(row.comment) if by_crow else None
    parts = _BETWEEN_IDS.split(in_comment[1] if in_comment else row.other_id)
    return [part.strip() for part in parts if part.strip()]
