"""What an operator can decide about a release: more reviews, no more waiting, and sign-off."""

import math

from linkqa.core.errors import InputError
from linkqa.frame.model import read_frame
from linkqa.release import events
from linkqa.release.folder import REPORT, RESULTS, seal_name, signed_report_name
from linkqa.release.integrity import require_intact
from linkqa.release.last_run import inbox_has_changed, keeping_idle, last_run
from linkqa.release.log import now
from linkqa.release.pins import MOST_REVIEWS, check_budget
from linkqa.release.session import Release
from linkqa.release.status import read_results
from linkqa.report.signed import signed_copy
from linkqa.results.release import Seal

LONGEST_NOTE = 2000


def raise_budget(
    release: Release, *, budget: int = 0, searches: int = 0, name: str, note: str
) -> events.BudgetRaised:
    """Allow more reviews or record searches than the study file does. 0 leaves one as it is.

    The next run issues the searches, and draws the reviews if they are needed.
    """
    _require_started(release)
    design, frame = release.study.design, read_frame(release.folder / release.state.frame_name)
    budget, searches = budget or design.budget, searches or design.search_records
    more_searches = searches > design.search_records
    faults = {
        f"The budget is already {design.budget:,}. Give a larger one, or more searches.": (
            budget < design.budget or (budget == design.budget and not more_searches)
        ),
        f"The searches are already {design.search_records:,}. They cannot be lowered.": (
            searches < design.search_records
        ),
        "design.decisions leaves no room for more. Raise it in the study file first.": (
            (design.decisions or math.inf) <= design.budget and not more_searches
        ),
        "A search needs the record files, and this release has none. Raise the budget alone.": (
            more_searches and not frame.records
        ),
        f"A release takes at most {MOST_REVIEWS:,} searches. Give fewer.": (
            more_searches and searches > MOST_REVIEWS
        ),
    }
    decision = _decision(name, note, faults)
    check_budget(budget, frame.links, frame.non_links)
    raised = searches if more_searches else None
    with release.transaction() as writes:
        return writes.record(events.BudgetRaised(budget=budget, search_records=raised, **decision))


def close(release: Release, *, whole_release: bool, name: str, note: str) -> events.RoundClosed:
    """Stop waiting for the reviews that are out. Any that come back later still count.

    After a closed round the design goes on. A closed release is completed as it stands.
    """
    _require_started(release)
    complete = (release.folder / RESULTS).exists()
    faults = {"This release is complete, so there is nothing to close.": complete}
    decision = _decision(name, note, faults)
    closed = events.ReleaseClosed if whole_release else events.RoundClosed
    batch, effort = len(release.state.batches), events.Effort.of(release.study.design)
    with release.transaction() as writes:
        return writes.record(closed(batch=batch, effort=effort, **decision))


def sign_off(
    release: Release, *, name: str, note: str, read: int | None = None, confirmed: bool = True
) -> Seal:
    """Seal the latest revision by naming its manifest's digest, and return the seal.

    `read` is the revision that the signer has read, in case a run has written another since.
    Unless it is `confirmed`, a release is signed only if it passed and all of its inbox was read.
    """
    _require_started(release)
    folder, log = release.folder, release.log
    if not (folder / RESULTS).exists() or log.state.revision_is_due:
        raise InputError("Only a complete release can be signed off. See `linkqa status`.")
    require_intact(folder, log)
    results, notes, revision = read_results(folder.root), last_run(folder), len(log.state.revisions)
    path = seal_name(revision)
    if (folder / path).exists():
        raise InputError(f"Revision {revision} is already signed off, and a seal never changes.")
    regardless = "To sign all the same, run sign-off again with `confirm` switched on."
    faults = {
        "The inbox has changed since the last run. Run the release, then sign.": (
            inbox_has_changed(folder)
        ),
        # A refused run notes the inbox as seen, though it may have stopped before reading it.
        "The last run was refused. See `linkqa status`, run again, then sign.": bool(notes.refusal),
        f"The latest revision is {revision}, not {read}. Read it before signing.": (
            read not in (None, revision)
        ),
        f"This release did not pass. {results.gate} {regardless}": (
            results.gate_not_passed and not confirmed
        ),
        f"Part of the inbox could not be read, and does not count. {regardless}": (
            bool(notes.problems) and not confirmed
        ),
    }
    decision = _decision(name, note, faults)
    seal = Seal(
        revision=revision,
        manifest_sha256=log.state.revisions[-1].manifest_sha256,
        gate=results.gate_result,
        time=now(),
        **decision,
    )
    with keeping_idle(folder), release.transaction() as writes:
        seal.save(writes.path(path))
        signed = signed_copy((folder / REPORT).read_bytes(), seal)
        writes.path(signed_report_name(revision)).write_bytes(signed)
        return writes.record(seal)


def _require_started(release: Release) -> None:
    if not release.folder.started:
        raise InputError(f"Release {release.given.release} has not started. Run `linkqa run`.")


def _decision(name: str, note: str, faults: dict[str, bool]) -> dict[str, str]:
    """Who decides and why, or else one refusal with each of the faults that applies."""
    faults = faults | {
        "Give the name of the person who takes this decision.": not name.strip(),
        f"Keep the name and the note within {LONGEST_NOTE:,} characters.": (
            len(name) + len(note) > LONGEST_NOTE
        ),
    }
    if any(faults.values()):
        raise InputError("\n".join(fault for fault, applies in faults.items() if applies))
    return {"name": name.strip(), "note": note.strip()}
