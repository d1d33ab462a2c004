"""Digests of the records behind a review, by which a later release can tell if they have changed.

A record's digest covers its id and each field that clerks are shown. Where they are shown no field
there is no digest, since an id alone may come to mean another record.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from linkqa.frame.model import Frame
from linkqa.release.digests import digest_bytes
from linkqa.review.cards import OF_THE_UNIT, ends, field_column, field_names, with_fields
from linkqa.review.ledger import Partner
from linkqa.study.model import Study
from linkqa.tables.header import fold

CLOSEST = 3
"""The proposals, partners apart, among which a new partner is looked for."""
_MOST_CANDIDATES = 200


@dataclass(frozen=True)
class View:
    """A unit's `own` records, and for a search the records `near` it, most similar first."""

    own: tuple[str, ...]
    near: dict[Partner, str]

    @property
    def seen(self) -> str:
        """All the digests, as a release keeps them."""
        return " ".join(filter(None, [*self.own, *self.near.values()]))

    def is_unchanged(
        self, seen: str, partners: Sequence[Partner], claimed: Sequence[Partner] = ()
    ) -> bool:
        """Whether the records that a verdict rests on are among those that were `seen`.

        A search rests on its partners, and on no newcomer being much like its record, or being
        `claimed` as its partner by the linker or by a trusted id.
        """
        others = (digest for record, digest in self.near.items() if record not in partners)
        needed = {*self.own, *map(self.near.get, partners), *islice(others, CLOSEST)}
        needed |= {self.near[record] for record in claimed if record in self.near}
        return needed <= set(seen.split())


def views(cards: pd.DataFrame, fields: Sequence[str]) -> dict[str, View]:
    """Each `unit`'s view, from its cards in order, with their `kind`, `side` and `proposal`."""
    found: dict[str, View] = {}
    digests = {end: _digests(cards, end, fields) for end in "lr"}
    records = {
        end: list(zip(cards[f"source_{end}"], cards[f"id_{end}"], strict=True)) for end in "lr"
    }
    rows = cards[[*OF_THE_UNIT, "proposal"]].to_numpy().tolist()
    for row, (unit, kind, side, proposal) in enumerate(rows):
        own, other = ends(side)
        if proposal:
            found[unit].near.setdefault(records[other][row], digests[other][row])
        else:
            shown = "lr" if kind == "pair" else own
            found[unit] = View(tuple(digests[end][row] for end in shown), {})
    return found


def with_candidates(study: Study, cards: pd.DataFrame, frame: Frame, scratch: Path) -> pd.DataFrame:
    """Add a card for each record that a searched one is paired with, since it may be named too."""
    alone = cards[(cards["kind"] == "record") & (cards["proposal"] == 0)]
    if alone.empty:
        return cards
    own, other = ends(alone["side"].iloc[0])
    searched = alone[[*OF_THE_UNIT, f"source_{own}", f"id_{own}"]]
    paired = frame.candidates(searched.set_axis([*OF_THE_UNIT, "source_l", "id_l"], axis=1))
    listed = pd.DataFrame(
        [(unit, *one) for unit in paired for one in islice(paired[unit], _MOST_CANDIDATES)],
        columns=["unit", f"source_{other}", f"id_{other}"],
        dtype="str",
    )
    more = searched.merge(listed, on="unit").assign(proposal=1)
    return pd.concat([cards, with_fields(study, more, frame, scratch)]) if len(more) else cards


def shown_alike(cards: pd.DataFrame, fields: Sequence[str]) -> list[str]:
    """Those fields of some earlier cards that are among the `fields` shown now."""
    return [name for name in field_names(cards) if fold(name) in map(fold, fields)]


def _digests(cards: pd.DataFrame, end: str, fields: Sequence[str]) -> list[str]:
    if not fields:
        return [""] * len(cards)
    text = cards[f"source_{end}"] + "\x1f" + cards[f"id_{end}"]
    for name in sorted(fields, key=fold):
        text = text + f"\x1e{fold(name)}\x1f" + cards[field_column(name, end)]
    return [digest_bytes(record.encode())[:16] for record in text.tolist()]
