"""A batch: new units and the repeats that are due, assigned and written out for clerks."""

from pathlib import Path

import pandas as pd

from linkqa.frame.model import Frame, read_frame
from linkqa.release.events import Issued
from linkqa.release.folder import OUTBOX
from linkqa.release.pins import read_pins
from linkqa.release.session import Release
from linkqa.release.transaction import Transaction
from linkqa.review import crow
from linkqa.review.assign import assign, check_draws, name_sheets
from linkqa.review.cards import CARDS_FILE, OF_THE_UNIT, WITHOUT_FIELDS, make_cards
from linkqa.review.decided import is_decided, with_deciders
from linkqa.review.ledger import (
    ASSIGNMENT_COLUMNS,
    ASSIGNMENTS_FILE,
    EARLIER_FILE,
    SEEN_FILE,
    UNIT_COLUMNS,
    UNITS_FILE,
    batch_name,
    read_ledger,
    typed,
)
from linkqa.review.outcomes import due_repeats
from linkqa.review.searches import linked_partners
from linkqa.review.sheets import make_sheet
from linkqa.review.standing import look_back
from linkqa.sampling.schedule import Schedule
from linkqa.study.review import file_name_part
from linkqa.tables.write import write_csv

_LONGEST_PREFIX = 60


def issue_batch(
    release: Release, units: pd.DataFrame, schedule: Schedule, *, simulated: bool
) -> Issued:
    """Record a batch and put its sheets in the outbox. A simulated batch has no sheets."""
    folder, log, study = release.folder, release.log, release.study
    ledger, pins, batch = read_ledger(folder, log), read_pins(folder), len(log.state.batches) + 1
    draws = check_draws(units["unit"].tolist(), seed=pins.seed)
    frame_dir = folder / log.state.frame_name
    linked = linked_partners(units, frame_dir, dedupe=study.linkage.one_file)
    new = typed(units.assign(check_draw=draws, linked=linked), UNIT_COLUMNS).fillna("")
    frame = read_frame(frame_dir)
    cards = make_cards(study, new, frame, folder.scratch) if len(new) else None
    seen, earlier = look_back(study, frame, new, cards, simulated=simulated)
    is_reused = new["unit"].isin(earlier.loc[earlier["reused"], "unit"])
    new[~is_reused] = with_deciders(new[~is_reused], ledger, repeats=study.review.repeats)
    asked = new[~is_reused & ~is_decided(new)]
    new_pairs = int((asked["kind"] == "pair").sum())
    repeats = due_repeats(ledger, schedule, asked)
    if simulated:
        repeats = repeats[~repeats["unit"].isin(new["unit"])]
    due = pd.concat([asked.assign(attempt=1), repeats])
    assignments = assign(
        due[[*UNIT_COLUMNS, "attempt"]],
        ledger,
        key=pins.review_key,
        reviewers=() if simulated else study.review.reviewers,
    ).assign(batch=batch, sheet="", proposals=0)
    issued = Issued(
        batch=batch,
        new_units=len(new),
        pairs=new_pairs,
        searches=len(asked) - new_pairs,
        repeats=len(repeats),
        simulated=simulated,
        reused=int(is_reused.sum()),
    )
    with release.transaction() as writes:
        kept = writes.directory(batch_name(batch))
        if len(assignments):
            cards = _cards_of_reviews(release, frame, assignments, cards)
            # A simulated clerk knows a partner by its id, so no field is kept for one.
            cards = cards[WITHOUT_FIELDS] if simulated else cards
            cards.to_parquet(kept / CARDS_FILE, index=False)
            proposals = cards.groupby("review_id")["proposal"].max()
            assignments["proposals"] = assignments["review_id"].map(proposals)
            if not simulated:
                assignments = _send_out(release, writes, frame, assignments, cards)
        seen.to_parquet(kept / SEEN_FILE, index=False)
        if len(earlier):
            earlier.to_parquet(kept / EARLIER_FILE, index=False)
        new.to_parquet(kept / UNITS_FILE, index=False)
        typed(assignments, ASSIGNMENT_COLUMNS).to_parquet(kept / ASSIGNMENTS_FILE, index=False)
        return writes.record(issued)


def _cards_of_reviews(
    release: Release, frame: Frame, assignments: pd.DataFrame, of_new: pd.DataFrame | None
) -> pd.DataFrame:
    """Each review's cards, under its `review_id`. Those of a repeat are made afresh."""
    again = assignments.drop_duplicates("unit")
    again = again if of_new is None else again[~again["unit"].isin(of_new["unit"])]
    scratch = release.folder.scratch
    of_again = make_cards(release.study, again, frame, scratch) if len(again) else None
    cards = assignments[["review_id", "unit"]].merge(pd.concat([of_new, of_again]), on="unit")
    return cards.sort_values(["review_id", "proposal"], ignore_index=True).drop(columns=OF_THE_UNIT)


def _send_out(
    release: Release,
    writes: Transaction,
    frame: Frame,
    assignments: pd.DataFrame,
    cards: pd.DataFrame,
) -> pd.DataFrame:
    """Write the sheets, and return the assignments with the `sheet` of each."""
    folder, study, batch = release.folder, release.study, int(assignments["batch"].iloc[0])
    label = file_name_part(f"{study.name} {study.release}")[-_LONGEST_PREFIX:]
    prefix = _unused_prefix(folder.outbox, f"{label}_{batch:03d}")
    assignments = assignments.assign(sheet=name_sheets(assignments, prefix))
    placed = cards.merge(assignments[["review_id", "kind", "side", "sheet"]], on="review_id")
    for name, on_sheet in placed.groupby("sheet"):
        extension = "xlsx" if study.review.format == "xlsx" else "csv"
        path = writes.path(f"{OUTBOX}/{name}.{extension}")
        _write_sheet(path, on_sheet, study.review.format, frame.id_names)
    if study.review.format == "crow":
        _write_crow_config(release, writes, cards, batch)
    return assignments


def _write_sheet(path: Path, cards: pd.DataFrame, form: str, id_names: tuple[str, ...]) -> None:
    if form == "crow":
        crow.write_crow(path, cards)
        return
    sheet = make_sheet(cards, id_names)
    if form == "xlsx":
        from linkqa.review.workbook import write_workbook  # openpyxl is slow to load.

        write_workbook(path, sheet)
    else:
        write_csv(path, sheet.columns, sheet.rows)


def _write_crow_config(
    release: Release, writes: Transaction, cards: pd.DataFrame, batch: int
) -> None:
    """One INI serves every batch, until the fields change or someone edits it."""
    draft, sent = release.folder.scratch / crow.CONFIG, release.folder.outbox / crow.CONFIG
    crow.write_config(draft, cards, release.folder.inbox)
    if not sent.exists():
        draft.replace(writes.path(f"{OUTBOX}/{crow.CONFIG}"))
    elif sent.read_bytes() != draft.read_bytes():
        prefix = _unused_prefix(release.folder.outbox, f"{batch:03d}")
        draft.replace(writes.path(f"{OUTBOX}/{prefix}_{crow.CONFIG}"))


def _unused_prefix(outbox: Path, prefix: str) -> str:
    """A start of a name that no file in the outbox has, so that none is ever overwritten."""
    names = [path.name.casefold() for path in outbox.iterdir()]
    while any(name.startswith(f"{prefix}_") for name in names):
        prefix += "b"
    return prefix
