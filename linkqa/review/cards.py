"""All that a clerk is shown: two records side by side, and nothing of the linker's opinion.

A pair has one card. A search has one for each proposed partner, numbered from 1, and card 0 for
the record alone. A batch keeps its cards, so the page needs neither the pairs nor the records.
"""

from pathlib import Path

import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.frame.model import Frame
from linkqa.frame.proposals import propose
from linkqa.frame.records import pair_fields
from linkqa.release.folder import Folder
from linkqa.review.ledger import Partner, batch_name
from linkqa.study.model import Study

CARDS_FILE = "cards.parquet"
OF_THE_UNIT = ["unit", "kind", "side"]
"""What new cards have in place of a review id. None of it is kept with them."""
WITHOUT_FIELDS = ["review_id", "proposal", *IDENTITY]
"""The columns of kept cards that say which records they show."""
_FIELD = "field:"


def make_cards(study: Study, units: pd.DataFrame, frame: Frame, scratch: Path) -> pd.DataFrame:
    """Cards in order of unit and proposal, with the ids and "field:<name>_l" and _r."""
    pairs = units[units["kind"] == "pair"].assign(proposal=0)
    records = units[units["kind"] == "record"]
    parts = [pairs, *(_search_cards(study, records, frame, scratch) if len(records) else [])]
    cards = pd.concat(parts).sort_values(["unit", "proposal"], ignore_index=True)
    return with_fields(study, cards, frame, scratch)


def with_fields(study: Study, cards: pd.DataFrame, frame: Frame, scratch: Path) -> pd.DataFrame:
    """Fill in cards that so far have only their ids."""
    return as_cards(cards, pair_fields(study, cards, frame, scratch))


def as_cards(cards: pd.DataFrame, fields: pd.DataFrame) -> pd.DataFrame:
    """Cards from their ids and the fields that were looked up for them."""
    shown = fields.fillna("").astype("str").add_prefix(_FIELD)
    return pd.concat([cards[[*OF_THE_UNIT, "proposal", *IDENTITY]], shown], axis=1)


def read_cards(folder: Folder, batch: int) -> pd.DataFrame:
    """The cards that a batch kept."""
    return pd.read_parquet(folder / batch_name(batch) / CARDS_FILE)


def cards_by_sheet(folder: Folder, reviews: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The cards of these reviews, with their `kind` and `side`, under the name of each sheet."""
    return {
        str(name): read_cards(folder, on_sheet["batch"].iloc[0]).merge(
            on_sheet[["review_id", "kind", "side"]], on="review_id"
        )
        for name, on_sheet in reviews.groupby("sheet")
    }


def read_proposals(folder: Folder, reviews: pd.DataFrame) -> dict[str, list[Partner]]:
    """For each search among these reviews, the records that were proposed, in order."""
    proposals: dict[str, list[Partner]] = {}
    for batch in reviews.loc[reviews["proposals"] > 0, "batch"].unique():
        cards = read_cards(folder, batch)[WITHOUT_FIELDS]
        cards = cards.merge(reviews[["review_id", "side"]], on="review_id")
        for card in cards[cards["proposal"] > 0].to_dict("records"):
            end = ends(card["side"])[1]
            partner = card[f"source_{end}"], card[f"id_{end}"]
            proposals.setdefault(card["review_id"], []).append(partner)
    return proposals


def field_names(cards: pd.DataFrame) -> list[str]:
    """The fields on these cards, in order. Each has a left and a right column."""
    named = (name[len(_FIELD) : -2] for name in cards.columns if name.startswith(_FIELD))
    return list(dict.fromkeys(named))


def field_column(name: str, end: str) -> str:
    """Where the cards hold a field of the "l" or the "r" record."""
    return f"{_FIELD}{name}_{end}"


def ends(side: str) -> tuple[str, str]:
    """The end of a card at which a searched record stands, and the end of its proposals."""
    return ("r", "l") if side == "right" else ("l", "r")


def _search_cards(
    study: Study, records: pd.DataFrame, frame: Frame, scratch: Path
) -> list[pd.DataFrame]:
    proposals = propose(study, records, frame, scratch)
    proposed = records.drop(columns=["id_r", "source_r"]).merge(
        proposals.rename(columns={"rank": "proposal", "id": "id_r", "source": "source_r"}),
        on="unit",
    )
    cards = pd.concat([records.assign(proposal=0, id_r="", source_r=""), proposed])
    turned = {"id_l": "id_r", "id_r": "id_l", "source_l": "source_r", "source_r": "source_l"}
    from_right = cards["side"] == "right"
    return [cards[~from_right], cards[from_right].rename(columns=turned)]
