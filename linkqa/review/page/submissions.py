"""What the page sends, checked and turned into answers."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from linkqa.review.answers import Answer, suits
from linkqa.review.ledger import encode_partners
from linkqa.review.page.desk import Desk
from linkqa.review.page.refusals import WrongAnswerError
from linkqa.review.page.searches import Searches
from linkqa.review.page.views import Screen
from linkqa.review.typed_ids import as_typed, identity

LONGEST_COMMENT = 2000
Typed = Annotated[str, Field(min_length=1, max_length=500)]
Ids = Annotated[list[Typed], Field(default_factory=list, max_length=1000)]


class AboutReview(BaseModel):
    """A request about one review."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    review_id: str


class Withdrawal(AboutReview):
    """`confirmed` says that the clerk agreed to change a finished release."""

    confirmed: bool = False


class Submission(Withdrawal):
    """A verdict. With `change`, it may replace the clerk's earlier one."""

    verdict: Literal["match", "non-match", "unsure", "found", "none"]
    partners: Ids
    comment: str = Field("", max_length=LONGEST_COMMENT)
    change: bool = False


class Words(AboutReview):
    """What a clerk typed in the search box."""

    text: Typed


class Listing(AboutReview):
    """The records that are on screen, and those that are ticked."""

    listed: Ids
    ticked: Ids


def submit(desk: Desk, searches: Searches, reviewer: str, sent: Submission) -> Screen:
    """Check and save a reviewer's answer, and return their next screen."""
    task, snapshot = desk.task(reviewer, sent.review_id)
    if not suits(task.kind, sent.verdict, has_partners=bool(sent.partners)):
        raise WrongAnswerError
    proposed = {as_typed(one): one for one in snapshot.proposals.get(task.review_id, ())}
    others = searches.partners(task, [text for text in sent.partners if text not in proposed])
    partners = [proposed[text] for text in sent.partners if text in proposed]
    encoded = encode_partners([*partners, *map(identity, others)])
    answer = Answer(task.review_id, sent.verdict, encoded, sent.comment, reviewer)
    return desk.answer(answer, change=sent.change, confirmed=sent.confirmed)
