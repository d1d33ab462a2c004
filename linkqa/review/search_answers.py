"""From the rows of one searched record to its partners."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from linkqa.review.answers import TWO_VERDICTS, Answer
from linkqa.review.ledger import FOUND, MATCH, NON_MATCH, NONE, UNSURE, Partner, encode_partners

_ID_IN_COMMENT = re.compile(r"\s*ids?\s*[:=](.+)", re.IGNORECASE)
_BETWEEN_IDS = re.compile(r"[;|\n]")


@dataclass(frozen=True)
class Mark:
    """What a clerk wrote on one row. `verdict` is "" if blank, and None if it is no verdict."""

    row: int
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

    def __init__(self, cause: str, marks: Sequence[Mark]) -> None:
        super().__init__(cause)
        self.cause = cause
        self.rows = [mark.row for mark in marks]


def search_answer(
    review_id: str, rows: Sequence[Mark], proposals: Sequence[Partner], *, by_crow: bool
) -> Answer | None:
    """The answer that these rows give, if any. An id that was typed in has no source yet."""
    filled = [mark for mark in rows if mark.is_filled]
    judged = {mark.proposal for mark in filled if mark.verdict}
    all_judged = judged >= set(range(1, len(proposals) + 1))
    # CROW saves every few pairs, so it may have stopped in the middle of a record's proposals.
    if not filled or (by_crow and not all_judged):
        return None
    if len({(mark.proposal, mark.verdict) for mark in filled if mark.verdict}) > len(judged):
        raise UnclearAnswerError(TWO_VERDICTS, filled)
    partners = [proposals[m.proposal - 1] for m in filled if m.proposal and m.verdict == MATCH]
    partners += [("", typed) for mark in rows for typed in _typed_ids(mark, by_crow=by_crow)]
    verdict = _verdict(filled, found=bool(partners), all_judged=all_judged, by_crow=by_crow)
    kept = encode_partners(partners if verdict == FOUND else ())
    return Answer(review_id, verdict, kept, row=filled[0].row)


def _verdict(filled: Sequence[Mark], *, found: bool, all_judged: bool, by_crow: bool) -> str:
    own = {mark.verdict for mark in filled if not mark.proposal}
    # CROW shows a record without proposals beside an empty one, which is rightly no match.
    says_none = bool(own & {NONE, NON_MATCH}) and not (by_crow and found)
    if any(mark.verdict == UNSURE for mark in filled):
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
    if says_none or all_judged or any(mark.verdict == NONE for mark in filled):
        return NONE
    raise UnclearAnswerError(
        "only some of a record's proposals are ruled out. Write match beside its partner, or "
        "none on the record's own row.",
        filled,
    )


def _typed_ids(mark: Mark, *, by_crow: bool) -> list[str]:
    in_comment = _ID_IN_COMMENT.fullmatch(mark.comment) if by_crow else None
    parts = _BETWEEN_IDS.split(in_comment[1] if in_comment else mark.other_id)
    return [part.strip() for part in parts if part.strip()]
