"""The scheduled sweep. It imports nothing that reads a pair, so an idle one is cheap."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow, get_client, runtime
from prefect.client.schemas.filters import (
    FlowRunFilter,
    FlowRunFilterDeploymentId,
    FlowRunFilterState,
    FlowRunFilterStateType,
)
from prefect.client.schemas.objects import TERMINAL_STATES
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed, Failed

from linkqa.core.errors import InputError
from linkqa.flows.endings import ends_plainly
from linkqa.release.folder import RESULTS, Folder
from linkqa.release.last_run import (
    last_run,
    newly_overdue,
    note_cut_short,
    nothing_new,
    still_arriving,
)
from linkqa.release.series import releases_to_advance
from linkqa.release.session import is_held
from linkqa.study.load import waiting_releases
from linkqa.study.model import Study
from linkqa.tasks import events
from linkqa.tasks.dispatch import dispatch, in_deployment, latest_state, open_runs
from linkqa.tasks.step import StepError, safely, say

_IDLE = "Releases looked at"
_SWEEPS_KEPT = 5


@flow(name="sweep", flow_run_name="sweep", persist_result=False, log_prints=False)
@ends_plainly
def sweep(study: str, quiet_seconds: float = 60) -> State[Any]:
    """Find a study's new releases and returned verdicts, and have each release advanced.

    Args:
        study: The path of the study file.
        quiet_seconds: An input that was written to within this time is left for the next sweep.
    """
    _prune()
    path, failed, busy = Path(study), [], []
    for name, files in waiting_releases(path).items():
        say(f"{name}: waiting for {', '.join(file.name for file in files)}.")
    releases = releases_to_advance(path)
    for release in releases:
        look = partial(_look_at, path, release, quiet_seconds=quiet_seconds)
        try:
            if done := safely(Folder(release.release_dir), look):
                busy.append(f"{release.release}: {done}.")
                say(busy[-1])
        except (InputError, StepError) as failure:
            failed.append(f"{release.release}: {failure}")
    if failed:
        return Failed(message=" ".join(failed))
    return Completed(message=" ".join(busy) or f"{_IDLE}: {len(releases)}.")


def _look_at(path: Path, study: Study, *, quiet_seconds: float) -> str | None:
    """Have the release advanced if it has anything new, and say how."""
    folder = Folder(study.release_dir)
    if overdue := newly_overdue(study):
        events.announce(events.REVIEW_OVERDUE, study, overdue)
    state = latest_state(study)
    if state and (state.is_cancelled() or state.is_crashed()):
        how = "was cancelled" if state.is_cancelled() else "crashed"
        note_cut_short(folder, f"Its last run {how}.", state.timestamp)
    if is_held(folder):
        idle = "a run is working on it"
    elif still_arriving(study, quiet_seconds=quiet_seconds):
        idle = "an input is still being written"
    # Someone may have finished the release from the command line while its run was suspended.
    elif not nothing_new(study) or ((folder / RESULTS).exists() and open_runs(study)):
        return dispatch(path, study)
    else:
        idle = (
            "refused, and nothing has changed since" if last_run(folder).refusal else "nothing new"
        )
    say(f"{study.release}: {idle}.")
    return None


def _prune() -> None:
    """Delete this deployment's past sweeps, but for the last few that did something or failed.

    Only sweeps are deleted, and no sweep holds an artifact or a manifest's digest.
    """
    if not in_deployment():
        return
    ended = FlowRunFilter(
        deployment_id=FlowRunFilterDeploymentId(any_=[runtime.deployment.id]),
        state=FlowRunFilterState(type=FlowRunFilterStateType(any_=list(TERMINAL_STATES))),
    )
    kept: set[str] = set()
    with get_client(sync_client=True) as client:
        newest_first = FlowRunSort.EXPECTED_START_TIME_DESC
        for run in client.read_flow_runs(flow_run_filter=ended, sort=newest_first, limit=200):
            said = (run.state and run.state.message) or ""
            if said.startswith(_IDLE) or said in kept or len(kept) == _SWEEPS_KEPT:
                with suppress(ObjectNotFound):
                    client.delete_flow_run(run.id)
            else:
                kept.add(said)
