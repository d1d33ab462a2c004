"""The scheduled sweep. It imports nothing that reads a pair, so an idle one is cheap."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow
from prefect.states import Completed, Failed

from linkqa.core.errors import InputError
from linkqa.flows.endings import ends_plainly
from linkqa.release.folder import RESULTS, Folder
from linkqa.release.last_run import last_run, newly_overdue, nothing_new, still_arriving
from linkqa.release.series import releases_to_advance
from linkqa.release.session import is_held
from linkqa.study.load import waiting_releases
from linkqa.study.model import Study
from linkqa.tasks import events
from linkqa.tasks.dispatch import dispatch, open_runs
from linkqa.tasks.step import StepError, safely, say


@flow(name="sweep", flow_run_name="sweep", persist_result=False, log_prints=False)
@ends_plainly
def sweep(study: str, quiet_seconds: float = 60) -> State[Any]:
    """Find a study's new releases and returned verdicts, and have each release advanced.

    Args:
        study: The path of the study file.
        quiet_seconds: An input that was written to within this time is left for the next sweep.
    """
    path, failed = Path(study), []
    for name, files in waiting_releases(path).items():
        say(f"{name}: waiting for {', '.join(file.name for file in files)}.")
    releases = releases_to_advance(path)
    for release in releases:
        look = partial(_look_at, path, release, quiet_seconds=quiet_seconds)
        try:
            say(f"{release.release}: {safely(Folder(release.release_dir), look)}.")
        except (InputError, StepError) as failure:
            failed.append(f"{release.release}: {failure}")
    if failed:
        return Failed(message=" ".join(failed))
    return Completed(message=f"Releases looked at: {len(releases)}.")


def _look_at(path: Path, study: Study, *, quiet_seconds: float) -> str:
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
