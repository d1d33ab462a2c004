"""Getting a release advanced on a server: by resuming its suspended run, or by starting one."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from prefect import State, get_client, runtime
from prefect.client.schemas.filters import (
    FlowRunFilter,
    FlowRunFilterState,
    FlowRunFilterStateType,
    FlowRunFilterTags,
)
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import Pause
from prefect.states import Suspended

from linkqa.study.model import Study

ADVANCE = "advance-release"
_OPEN = [StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING, StateType.PAUSED]
# A run takes the release's lock within seconds, so one this old without it has lost its worker.
_STARTING = timedelta(minutes=10)


def in_deployment() -> bool:
    """Whether this is a deployment's own run. Only such a run can be suspended."""
    return runtime.deployment.id is not None and runtime.flow_run.parent_flow_run_id is None


def name_run(study: Study, action: str = "") -> None:
    """Name and tag this run for its release, and hold it to that release should it be resumed."""
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(runtime.flow_run.id)
        client.update_flow_run(
            run.id,
            name=f"{study.name} {study.release} {action}".strip(),
            tags=sorted({*run.tags, *_tags(study, advancing=not action)}),
            parameters={**run.parameters, "release": study.release},
        )


def suspend(message: str) -> None:
    """End this process until the run is resumed, when the flow starts again from its top."""
    # Unlike suspend_flow_run, this says what the run waits for. A key suspends only once.
    state: State[None] = Suspended(message=message, pause_key=str(uuid4()))
    with get_client(sync_client=True) as client:
        result = client.set_flow_run_state(runtime.flow_run.id, state)
    if result.state is not None and result.state.is_paused():
        raise Pause(state=result.state)


def open_runs(study: Study) -> list[FlowRun]:
    """The runs that are advancing the release, are about to, or are suspended."""
    wanted = FlowRunFilter(
        tags=FlowRunFilterTags(all_=_tags(study, advancing=True)),
        state=FlowRunFilterState(type=FlowRunFilterStateType(any_=_OPEN)),
    )
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(flow_run_filter=wanted)


def latest_state(study: Study) -> State[Any] | None:
    """The state of the last run that was made to advance the release."""
    wanted = FlowRunFilter(tags=FlowRunFilterTags(all_=_tags(study, advancing=True)))
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(
            flow_run_filter=wanted, sort=FlowRunSort.EXPECTED_START_TIME_DESC, limit=1
        )
    return runs[0].state if runs else None


def dispatch(path: Path, study: Study) -> str:
    """See that a run takes up the release, and say how."""
    runs = open_runs(study)
    if any(map(_is_on_its_way, runs)):
        return "a run is on its way"
    with get_client(sync_client=True) as client:
        suspended = [run for run in runs if run.state_type == StateType.PAUSED]
        for run in suspended:
            client.resume_flow_run(run.id)
        if suspended:
            return "resumed its run"
        client.create_flow_run_from_deployment(
            client.read_deployment_by_name(f"{ADVANCE}/{runtime.deployment.name}").id,
            parameters={"study": str(path), "release": study.release},
            name=f"{study.name} {study.release}",
            tags=_tags(study, advancing=True),
        )
    return "started a run"


def _is_on_its_way(run: FlowRun) -> bool:
    if run.state is None or run.state.is_paused():
        return False
    now = datetime.now(UTC)
    if run.state.is_scheduled():
        return (run.next_scheduled_start_time or now) < now + _STARTING
    return now - run.state.timestamp < _STARTING


def _tags(study: Study, *, advancing: bool) -> list[str]:
    tags = [f"study:{study.name}", f"release:{study.release}"]
    return [*tags, ADVANCE] if advancing else tags
