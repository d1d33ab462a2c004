"""What the page sends, checked and turned into answers."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from linkqa.estimation.records import partner_file
from linkqa.frame.model import read_frame
from linkqa.frame.records import RecordValues, find_records
from linkqa.release.folder import Folder, numbered
from linkqa.review.answers import Answer, suits
from linkqa.review.ledger import Partner, encode_partners
from linkqa.review.page.desk import Desk
from linkqa.review.page.snapshot import Task
from linkqa.review.page.views import CandidateView, Screen, candidate_view, search_view
from linkqa.review.typed_ids import as_typed, one_partner
from linkqa.study.model import Study
from linkqa.tables.header import fold

LONGEST_COMMENT = 2000
TypedId = Annotated[str, Field(min_length=1, max_length=500)]


class WrongAnswerError(Exception):
    """The verdict does not suit the kind of review."""


class Submission(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    review_id: str
    verdict: Literal["match", "non-match", "unsure", "found", "none"]
    partners: list[TypedId] = Field(default_factory=list, max_length=200)
    comment: str = Field("", max_length=LONGEST_COMMENT)


class Lookup(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    review_id: str
    id: TypedId


def submit(desk: Desk, reviewer: str, sent: Submission) -> Screen:
    """Check and save a reviewer's answer, and return their next screen."""
    task, snapshot = desk.task(reviewer, sent.review_id)
    if not suits(task.kind, sent.verdict, has_partners=bool(sent.partners)):
        raise WrongAnswerError
    proposed = {
        as_typed(partner): partner for partner in snapshot.proposals.get(task.review_id, ())
    }
    typed = _records(desk.study, task, [text for text in sent.partners if text not in proposed])
    partners = [proposed[text] for text in sent.partners if text in proposed]
    encoded = encode_partners([*partners, *map(_identity, typed)])
    return desk.answer(Answer(task.review_id, sent.verdict, encoded, sent.comment, reviewer))


def look_up(desk: Desk, reviewer: str, sent: Lookup) -> CandidateView:
    """The record that a typed id names, beside the searched one, so that a slip shows at once."""
    task, snapshot = desk.task(reviewer, sent.review_id)
    if task.kind == "pair":
        raise WrongAnswerError
    view = search_view(task.review_id, snapshot.cards_of(task), task.side)
    [record] = _records(desk.study, task, [sent.id])
    by_name = {fold(name): value for name, value in record.items()}
    values = [by_name.get(fold(name), "") for name in view.fields]
    return candidate_view(as_typed(_identity(record)), view.record, values)


def _records(study: Study, task: Task, typed: list[str]) -> list[RecordValues]:
    if not typed:
        return []
    frame = read_frame(study.release_dir / numbered("frames", 1))
    # A run empties the release's own scratch folder whenever it starts.
    with tempfile.TemporaryDirectory(dir=Folder(study.release_dir).private) as scratch:
        found = find_records(
            study, partner_file(study.linkage, task.side), typed, frame, Path(scratch)
        )
    itself = (task.source_l, task.id_l) if study.linkage.one_file else None
    return [one_partner(found[text], itself=itself) for text in typed]


def _identity(record: RecordValues) -> Partner:
    return record["source"], record["id"]
