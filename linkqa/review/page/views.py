"""What the page is sent. A view is made from cards alone, so it cannot hold a score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from linkqa.review.cards import ends, field_column, field_names
from linkqa.review.page.differences import Comparison, compare
from linkqa.review.typed_ids import as_typed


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


@dataclass(frozen=True)
class Undone:
    """A verdict that was withdrawn, so that the page can fill it in again."""

    verdict: str
    comment: str
    partners: list[str]


@dataclass(frozen=True)
class Screen:
    """All that one reviewer sees: their progress, and the next review if there is one."""

    study: str
    reviewer: str
    done: int
    left: int
    with_others: int
    can_undo: bool
    review: PairView | SearchView | None
    undone: Undone | None = None


def pair_view(review_id: str, cards: pd.DataFrame) -> PairView:
    """The view of a pair, from its one card."""
    fields, [card] = field_names(cards), cards.to_dict("records")
    left, right = (_values(card, fields, end) for end in "lr")
    ids = [_id(card, end) for end in "lr"]
    return PairView(review_id, fields, ids, list(map(compare, left, right)))


def search_view(review_id: str, cards: pd.DataFrame, side: str) -> SearchView:
    """The view of a search, from the card of a record on that `side` and those of its proposals."""
    fields, (own, other) = field_names(cards), ends(side)
    first, *others = cards.to_dict("records")
    record = RecordView(_id(first, own), _values(first, fields, own))
    proposals = [
        candidate_view(_id(card, other), record, _values(card, fields, other)) for card in others
    ]
    return SearchView(review_id, fields, record, proposals)


def candidate_view(record_id: str, sought: RecordView, values: Sequence[str]) -> CandidateView:
    """A record with these `values`, set beside the one that is `sought`."""
    return CandidateView(record_id, list(map(compare, sought.values, values)))


def _values(card: Mapping[object, str], fields: Sequence[str], end: str) -> list[str]:
    return [card[field_column(name, end)] for name in fields]


def _id(card: Mapping[object, str], end: str) -> str:
    return as_typed((card[f"source_{end}"], card[f"id_{end}"]))
