"""What an operator can decide about a release: more reviews, no more waiting, and sign-off."""

from linkqa.core.errors import InputError
from linkqa.frame.model import read_frame
from linkqa.release import events
from linkqa.release.folder import RESULTS, seal_name
from linkqa.release.integrity import require_intact
from linkqa.release.last_run import inbox_has_changed, keeping_idle, last_run
from linkqa.release.log import now
from linkqa.release.pins import check_budget
from linkqa.release.session import Release
from linkqa.release.status import read_results
from linkqa.results.release import Seal

LONGEST_NOTE = 2000


def raise_budget(release: Release, *, budget: int, name: str, note: str) -> events.BudgetRaised:
    """Allow more reviews than the study file does. The next run draws them if they are needed."""
    _require_started(release)
    if budget <= (current := release.study.design.budget):
        raise InputError(f"The budget is already {current:,}. Give a larger one.")
    frame = read_frame(release.folder / release.state.frame_name)
    check_budget(budget, frame.links, frame.non_links)
    with release.transaction() as writes:
        return writes.record(events.BudgetRaised(budget=budget, **_decision(name, note)))


def close(release: Release, *, whole_release: bool, name: str, note: str) -> events.RoundClosed:
    """Stop waiting for the reviews that are out. Any that come back later still count.

    After a closed round the design goes on. A closed release is completed as it stands.
    """
    _require_started(release)
    if (release.folder / RESULTS).exists():
        raise InputError("This release is complete, so there is nothing to close.")
    closed = events.ReleaseClosed if whole_release else events.RoundClosed
    batch, effort = len(release.state.batches), events.Effort.of(release.study.design)
    with release.transaction() as writes:
        return writes.record(closed(batch=batch, effort=effort, **_decision(name, note)))


def sign_off(release: Release, *, name: str, note: str, read: int | None = None) -> Seal:
    """Seal the latest revision by naming its manifest's digest, and return the seal.

    `read` is the revision that the signer has read, in case a run has written another since.
    """
    _require_started(release)
    folder, log = release.folder, release.log
    if not (folder / RESULTS).exists() or log.state.revision_is_due:
        raise InputError("Only a complete release can be signed off. See `linkqa status`.")
    if inbox_has_changed(folder):
        raise InputError("The inbox has changed since the last run. Run the release, then sign.")
    require_intact(folder, log)
    # A refused run notes the inbox as seen, though it may have stopped before reading it.
    if last_run(folder).refusal:
        raise InputError("The last run was refused. See `linkqa status`, run again, then sign.")
    revision = len(log.state.revisions)
    if read not in (None, revision):
        raise InputError(f"The latest revision is {revision}, not {read}. Read it before signing.")
    path = seal_name(revision)
    if (folder / path).exists():
        raise InputError(f"Revision {revision} is already signed off, and a seal never changes.")
    seal = Seal(
        revision=revision,
        manifest_sha256=log.state.revisions[-1].manifest_sha256,
        gate=read_results(folder.root).gate_result,
        time=now(),
        **_decision(name, note),
    )
    with keeping_idle(folder), release.transaction() as writes:
        seal.save(writes.path(path))
        return writes.record(seal)


def _require_started(release: Release) -> None:
    if not release.folder.started:
        raise InputError(f"Release {release.given.release} has not started. Run `linkqa run`.")


def _decision(name: str, note: str) -> dict[str, str]:
    if not name.strip():
        raise InputError("Give the name of the person who takes this decision.")
    if len(name) + len(note) > LONGEST_NOTE:
        raise InputError(f"Keep the name and the note within {LONGEST_NOTE:,} characters.")
    return {"name": name.strip(), "note": note.strip()}
