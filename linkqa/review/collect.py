"""Taking verdicts into the record, from the inbox or from a table of true pairs."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.model import read_frame
from linkqa.frame.truth import Truth
from linkqa.release import events
from linkqa.release.folder import numbered
from linkqa.release.session import Release
from linkqa.review.answers import Answer, Problems
from linkqa.review.cards import read_proposals
from linkqa.review.changes import news
from linkqa.review.inbox import Returned, keep, list_files, take
from linkqa.review.journal import blank_lines, is_journal
from linkqa.review.ledger import (
    FOUND,
    MATCH,
    NON_MATCH,
    NONE,
    VERDICT_COLUMNS,
    VERDICTS_FILE,
    Ledger,
    encode_partners,
    read_ledger,
    returns_name,
    typed,
)
from linkqa.review.outcomes import awaited
from linkqa.review.returns import Issued, read_return
from linkqa.review.simulated_search import simulate_searches
from linkqa.review.typed_ids import identify_partners
from linkqa.tables.contracts import check_table


@dataclass(frozen=True)
class Collected:
    """How many verdicts were new, and what could not be read. No problem quotes a cell."""

    verdicts: int
    problems: list[str]


def collect(release: Release) -> Collected:
    """Record the inbox's new verdicts, with a copy of each file that gave one."""
    folder, problems = release.folder, Problems()
    ledger = read_ledger(folder, release.log)
    sent = ledger.reviews[ledger.reviews["sheet"] != ""]
    issued = Issued(release, sent)
    files, answers = {}, []
    for file, read in _read_folder(release, folder.inbox, issued, problems):
        files[file.name] = file
        answers += read
    answers = identify_partners(release, ledger, issued.proposals, answers, problems)
    new = news(answers, ledger.verdicts, problems)
    if new:
        verdicts = pd.DataFrame(map(vars, new))
        used = [
            _new_part(files[str(name)], rows, ledger, folder.scratch)
            for name, rows in verdicts.groupby("file")["row"]
        ]
        verdicts["sha256"] = verdicts["file"].map({file.name: file.sha256 for file in used})
        _record(release, verdicts, ledger, files=used)
    _notice_verdicts_in_outbox(release, issued, answers, ledger, problems)
    return Collected(len(new), problems.messages())


def answer_from_truth(release: Release, ledger: Ledger, truth: Truth, sha256: str) -> int:
    """Answer the awaited reviews as a clerk who never slips would, and count them."""
    study, scratch, log = release.study, release.folder.scratch, release.log
    waiting = awaited(ledger, log).assign(partners="")
    searches = waiting["kind"] == "record"
    if not searches.all():
        matches = truth.is_match(waiting[~searches])
        waiting.loc[~searches, "verdict"] = [MATCH if match else NON_MATCH for match in matches]
    if searches.any():
        records = waiting[searches].reset_index(drop=True)
        on_cards = read_proposals(release.folder, records)
        reviews = records[["unit", "review_id"]].to_numpy().tolist()
        proposed = {unit: on_cards.get(review, []) for unit, review in reviews}
        first = read_frame(release.folder / numbered("frames", 1))
        found = simulate_searches(study, truth, records, proposed, first, scratch)
        partners = [encode_partners(found.get(unit, ())) for unit in waiting.loc[searches, "unit"]]
        waiting.loc[searches, "partners"] = partners
        waiting.loc[searches, "verdict"] = [FOUND if some else NONE for some in partners]
    verdicts = waiting.assign(
        comment="", reviewer="", file=truth.path.name, row=0, sha256=sha256, simulated=True
    )
    _record(release, verdicts, ledger, files=[])
    return len(verdicts)


def _read_folder(
    release: Release, folder: Path, issued: Issued, problems: Problems
) -> Iterator[tuple[Returned, list[Answer]]]:
    for path in list_files(folder):
        try:
            if file := take(path, folder, release.folder.scratch / "returned"):
                yield file, read_return(file, issued, problems)
        except InputError as fault:
            problems.add("", str(fault))


def _new_part(file: Returned, rows: pd.Series, ledger: Ledger, scratch: Path) -> Returned:
    """What to keep of a file. A journal only grows, so lines that were kept before are left out."""
    earlier = ledger.verdicts.loc[ledger.verdicts["file"] == file.name, "row"]
    if not is_journal(file.name) or earlier.empty or earlier.max() >= rows.min():
        return file
    return keep(file.name, blank_lines(file.copy.read_bytes(), int(earlier.max())), scratch)


def _record(
    release: Release, verdicts: pd.DataFrame, ledger: Ledger, *, files: Sequence[Returned]
) -> None:
    verdicts = typed(verdicts, VERDICT_COLUMNS)
    check_table("verdicts", verdicts, source=VERDICTS_FILE)
    simulated = bool(verdicts["simulated"].any())
    collected = events.Collected(
        verdicts=len(verdicts),
        changed=int(verdicts["review_id"].isin(ledger.verdicts["review_id"]).sum()),
        files=[file.name for file in files],
        simulated=simulated,
    )
    with release.transaction() as writes:
        kept = returns_name(len(release.state.returns) + 1)
        verdicts.to_parquet(writes.path(f"{kept}/{VERDICTS_FILE}"), index=False)
        for file in files:
            shutil.copyfile(file.copy, writes.path(f"{kept}/files/{file.name}"))
        inputs = {"truth": verdicts["sha256"].iloc[0]} if simulated else None
        writes.record(collected, inputs=inputs)


def _notice_verdicts_in_outbox(
    release: Release, issued: Issued, returned: Sequence[Answer], ledger: Ledger, problems: Problems
) -> None:
    """Report sheets that were filled in where they lay, which would otherwise wait for ever."""
    waiting = set(awaited(ledger, release.log)["review_id"]) - {a.review_id for a in returned}
    outbox = release.folder.outbox
    blank = {sha for batch in release.state.batches for sha in (batch.sheets or {}).values()}
    for path in list_files(outbox) if waiting else ():
        try:
            file = take(path, outbox, release.folder.scratch / "returned")
            if file is None or file.sha256 in blank:
                continue
            answers = read_return(file, issued, Problems())
        except InputError:
            continue
        if any(answer.review_id in waiting for answer in answers):
            cause = "it has verdicts, but only the inbox is read. Copy it to the inbox."
            problems.add(f"outbox/{file.name}", cause)
