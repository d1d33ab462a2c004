"""The rows of a review sheet, whichever format it is saved in."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from linkqa.review.answers import COMMENT, OTHER_ID, REVIEW_ID, REVIEWER, VERDICT
from linkqa.review.cards import ends, field_column, field_names
from linkqa.review.ledger import MATCH, NON_MATCH, NONE, UNSURE
from linkqa.review.review_ids import row_id
from linkqa.tables.header import fold

SOUGHT = "find a partner for"


@dataclass(frozen=True)
class Sheet:
    """A table of text. Clerks write in `answer_columns`, and choose a verdict from `choices`.

    The first column is the row's id, and `id_columns` hold the records' ids.
    `headings` are the rows, from 0, at which the block of a searched record begins.
    """

    columns: tuple[str, ...]
    rows: list[list[str]]
    id_columns: tuple[str, ...]
    answer_columns: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    headings: frozenset[int] = frozenset()


def make_sheet(cards: pd.DataFrame, id_names: Sequence[str]) -> Sheet:
    """Lay out the cards of one sheet, which also have their unit's `kind` and `side`."""
    searches = cards["kind"].iloc[0] == "record"
    return search_sheet(cards) if searches else pair_sheet(cards, id_names)


def pair_sheet(cards: pd.DataFrame, id_names: Sequence[str]) -> Sheet:
    """One row for each pair, with the two values of each field side by side."""
    shown = dict(zip(id_names, ("id_l", "id_r"), strict=True))
    if has_sources(cards):
        shown |= {"source_dataset_l": "source_l", "source_dataset_r": "source_r"}
    for name in field_names(cards):
        for end in "lr":
            shown[_unused(f"{name}_{end}", list(shown))] = field_column(name, end)
    values = cards[["review_id", *shown.values()]].to_numpy().tolist()
    return Sheet(
        columns=(REVIEW_ID, VERDICT, COMMENT, *shown),
        rows=[[review_id, "", "", *cells] for review_id, *cells in values],
        id_columns=tuple(id_names),
        answer_columns=(VERDICT, COMMENT),
        choices=(MATCH, NON_MATCH, UNSURE),
    )


def search_sheet(cards: pd.DataFrame) -> Sheet:
    """A block for each record: its own row, then one for each proposal, field under field.

    `cards` also has each record's `side`.
    """
    fields, sources = field_names(cards), has_sources(cards)
    columns = [REVIEW_ID, VERDICT, OTHER_ID, COMMENT, "record", "id", *["source"] * sources]
    for name in fields:
        columns.append(_unused(name, [*columns, REVIEWER, "match", "comments"]))
    rows = []
    for card in cards.to_dict("records"):
        proposal = card["proposal"]
        end = ends(card["side"])[bool(proposal)]
        rows.append(
            [
                *[row_id(card["review_id"], proposal), "", "", ""],
                f"proposal {proposal}" if proposal else SOUGHT,
                card[f"id_{end}"],
                *[card[f"source_{end}"]] * sources,
                *[card[field_column(name, end)] for name in fields],
            ]
        )
    return Sheet(
        columns=tuple(columns),
        rows=rows,
        id_columns=("id",),
        answer_columns=(VERDICT, OTHER_ID, COMMENT),
        choices=(MATCH, NONE, UNSURE),
        headings=frozenset(row for row, n in enumerate(cards["proposal"]) if n == 0),
    )


def has_sources(cards: pd.DataFrame) -> bool:
    """Whether any record on these cards names its source."""
    return bool((cards[["source_l", "source_r"]] != "").any(axis=None))


def _unused(name: str, taken: Sequence[str]) -> str:
    while fold(name) in map(fold, taken):
        name = f"record_{name}"
    return name
