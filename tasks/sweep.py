"""A sweep's look at one release."""

from pathlib import Path

from linkqa.release.folder import RESULTS, Folder
from linkqa.release.last_run import last_run, nothing_new
from linkqa.release.session import is_held
from linkqa.release.watch import newly_overdue, still_arriving
from linkqa.study.model import Study
from linkqa.tasks import events
from linkqa.tasks.dispatch import dispatch, open_runs


def look_at(path: Path, study: Study, *, quiet_seconds: float) -> str:
    """Have the release advanced if it has anything new, and say what was found."""
    folder = Folder(study.release_dir)
    if overdue := newly_overdue(study):
        events.announce(events.REVIEW_OVERDUE, study, overdue)
    if is_held(folder):
        return "a run is working on it"
    if still_arriving(study, quiet_seconds=quiet_seconds):
        return "an input is still being written"
    if not nothing_new(study):
        return dispatch(path, study)
    if last_run(folder).refusal:
        return "refused, and nothing has changed since"
    # Someone may have finished the release from the command line while its run was suspended.
    if (folder / RESULTS).exists() and open_runs(study):
        return dispatch(path, study)
    return "nothing new"
