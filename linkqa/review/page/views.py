"""A review as the page receives it. It is made from cards alone, so it cannot hold a score."""

from collections.abc import Mapping, Sequence

import pandas as pd

from linkqa.core.json_object import Json
from linkqa.review.cards import ends, field_column, field_names
from linkqa.review.page.differences import compare
from linkqa.review.typed_ids import as_typed


def pair_view(cards: pd.DataFrame) -> Json:
    fields, [card] = field_names(cards), cards.to_dict("records")
    left, right = (_values(card, fields, end) for end in "lr")
    return {
        "kind": "pair",
        "fields": fields,
        "ids": [_id(card, "l"), _id(card, "r")],
        "values": list(map(compare, left, right)),
    }


def search_view(cards: pd.DataFrame, side: str) -> Json:
    fields, (own, other) = field_names(cards), ends(side)
    record, *proposals = cards.to_dict("records")
    values = _values(record, fields, own)
    return {
        "kind": "search",
        "fields": fields,
        "record": {"id": _id(record, own), "values": values},
        "proposals": [
            candidate_view(_id(card, other), values, _values(card, fields, other))
            for card in proposals
        ],
    }


def candidate_view(record_id: str, sought: Sequence[str], values: Sequence[str]) -> Json:
    return {"id": record_id, "values": list(map(compare, sought, values))}


def _values(card: Mapping[object, str], fields: Sequence[str], end: str) -> list[str]:
    return [card[field_column(name, end)] for name in fields]


def _id(card: Mapping[object, str], end: str) -> str:
    return as_typed((card[f"source_{end}"], card[f"id_{end}"]))
