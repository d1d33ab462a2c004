"""What the page is sent. A view is made from records alone, so it cannot hold a score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from linkqa.frame.records import RecordValues
from linkqa.review.answers import Answer
from linkqa.review.cards import ends, field_column, field_names
from linkqa.review.ledger import decode_partners
from linkqa.review.page.differences import Comparison, compare
from linkqa.review.page.snapshot import Task
from linkqa.review.typed_ids import as_typed, identity
from linkqa.tables.header import fold

Stage = Literal["reviewing", "preparing", "with_others", "paused", "finished", "signed"]
"""Why there is nothing to review, if so. While `preparing`, a clerk waits; after that they stop."""

_LONGEST_SUMMARY = 70


@dataclass(frozen=True)
class PairView:
    """A pair to judge: its two ids, and a comparison for each field."""

    review_id: str
    fields: list[str]
    ids: list[str]
    values: list[Comparison]
    kind: str = "pair"


@dataclass(frozen=True)
class RecordView:
    """The record whose partners are sought."""

    id: str
    values: list[str]


@dataclass(frozen=True)
class CandidateView:
    """A possible partner, compared field by field with the searched record."""

    id: str
    values: list[Comparison]


@dataclass(frozen=True)
class SearchView:
    """A record to search for, and the partners that are proposed for it."""

    review_id: str
    fields: list[str]
    record: RecordView
    proposals: list[CandidateView]
    kind: str = "search"

    @property
    def sought(self) -> dict[str, str]:
        """The searched record's values by field."""
        return dict(zip(self.fields, self.record.values, strict=True))


@dataclass(frozen=True)
class Found:
    """The records that a clerk's request brought up, best first."""

    records: list[CandidateView]


@dataclass(frozen=True)
class Given:
    """A verdict as it stands, so that the page can fill it in again."""

    review_id: str
    verdict: str
    comment: str
    partners: list[str]


@dataclass(frozen=True)
class HistoryEntry:
    """A verdict, with a line for each of its records by which a clerk can recognise it."""

    given: Given
    records: list[str]


@dataclass(frozen=True)
class History:
    """Some of a reviewer's `total` verdicts."""

    entries: list[HistoryEntry]
    total: int


@dataclass(frozen=True)
class Screen:
    """All that one reviewer sees. `last` is the verdict that Undo would withdraw."""

    study: str
    reviewer: str
    stage: Stage
    done: int
    left: int
    with_others: int
    one_file: bool
    last: Given | None
    review: PairView | SearchView | None


def review_view(task: Task, cards: pd.DataFrame) -> PairView | SearchView:
    """The view of a pair from its card, or of a search from those of its record and proposals."""
    fields, (first, *others) = field_names(cards), cards.to_dict("records")
    if task.kind == "pair":
        left, right = (_values(first, fields, end) for end in "lr")
        ids = [_id(first, end) for end in "lr"]
        return PairView(task.review_id, fields, ids, list(map(compare, left, right)))
    own, other = ends(task.side)
    record = RecordView(_id(first, own), _values(first, fields, own))
    proposals = [_beside(record, _id(one, other), _values(one, fields, other)) for one in others]
    return SearchView(task.review_id, fields, record, proposals)


def candidate_view(record: RecordValues, search: SearchView) -> CandidateView:
    """A record from the file, set beside the one that is sought."""
    by_name = {fold(name): value for name, value in record.items()}
    values = [by_name.get(fold(name), "") for name in search.fields]
    return _beside(search.record, as_typed(identity(record)), values)


def given(answer: Answer) -> Given:
    """An answer as the page would send it."""
    partners = list(map(as_typed, decode_partners(answer.partners)))
    return Given(answer.review_id, answer.verdict, answer.comment, partners)


def history_entry(answer: Answer, task: Task, cards: pd.DataFrame) -> HistoryEntry:
    """An answer with the start of its pair's records, or of its searched record."""
    fields, [card] = field_names(cards), cards.head(1).to_dict("records")
    shown = "lr" if task.kind == "pair" else ends(task.side)[0]
    lines = (" · ".join(filter(None, [_id(card, e), *_values(card, fields, e)])) for e in shown)
    return HistoryEntry(given(answer), list(map(_shortened, lines)))


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_SUMMARY else line[:_LONGEST_SUMMARY] + "…"


def _beside(sought: RecordView, record_id: str, values: Sequence[str]) -> CandidateView:
    return CandidateView(record_id, list(map(compare, sought.values, values)))


def _values(card: Mapping[object, str], fields: Sequence[str], end: str) -> list[str]:
    return [card[field_column(name, end)] for name in fields]


def _id(card: Mapping[object, str], end: str) -> str:
    return as_typed((card[f"source_{end}"], card[f"id_{end}"]))
