"""The release as the page knows it: the record at one moment, read without the lock."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from linkqa.release.folder import RESULTS, Folder
from linkqa.release.log import read_log
from linkqa.review.assign import times_seen
from linkqa.review.cards import read_cards, read_proposals
from linkqa.review.ledger import Partner, read_ledger


@dataclass(frozen=True)
class Task:
    """An assignment that was sent to clerks. `reviewer` is who it was assigned to, if anyone."""

    review_id: str
    unit: str
    kind: str
    side: str
    source_l: str
    id_l: str
    batch: int
    reviewer: str


@dataclass(frozen=True)
class Snapshot:
    """`tasks` are in the order of serving. Those up to `closed_batches` are no longer awaited.

    `answered_in` names the file that gave each standing verdict. A release is `finished` while it
    has results, and `signed` if their revision is sealed.
    """

    head: str = ""
    tasks: dict[str, Task] = field(default_factory=dict)
    closed_batches: int = 0
    answered_in: dict[str, str] = field(default_factory=dict)
    seen: dict[str, Counter[str]] = field(default_factory=dict)
    proposals: dict[str, list[Partner]] = field(default_factory=dict)
    cards: dict[int, pd.DataFrame] = field(default_factory=dict)
    finished: bool = False
    signed: bool = False

    def cards_of(self, task: Task) -> pd.DataFrame:
        cards = self.cards[task.batch]
        return cards.loc[task.review_id : task.review_id]


def read_snapshot(folder: Folder, earlier: Snapshot) -> Snapshot:
    """The record as it stands now. A batch's cards never change, so `earlier`'s are kept."""
    log = read_log(folder)
    ledger, state = read_ledger(folder, log), log.state
    sent = ledger.reviews[ledger.reviews["sheet"] != ""]
    # Pairs go before searches, because the next round waits for them.
    rows = sent.sort_values(["kind", "batch", "review_id"])[list(Task.__annotations__)]
    finished = RESULTS in log.files()

    def cards(batch: int) -> pd.DataFrame:
        if batch in earlier.cards:
            return earlier.cards[batch]
        return read_cards(folder, batch).set_index("review_id")

    return Snapshot(
        head=log.head,
        tasks={row[0]: Task(*row) for row in rows.to_numpy().tolist()},
        closed_batches=state.closed_batches,
        answered_in=dict(ledger.standing[["review_id", "file"]].to_numpy().tolist()),
        seen=dict(times_seen(ledger)),
        proposals=read_proposals(folder, sent),
        cards={batch: cards(batch) for batch in sent["batch"].unique().tolist()},
        finished=finished,
        signed=finished and any(seal.revision == len(state.revisions) for seal in state.seals),
    )
