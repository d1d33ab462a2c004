"""A study's deployments. They share its name, by which the sweep finds the one that advances it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import cast
from uuid import UUID

from prefect import get_client, serve
from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType

from linkqa.flows.advance import advance_release
from linkqa.flows.compare import compare_linkers
from linkqa.flows.operate import close_round, raise_budget, sign_off
from linkqa.flows.sweep import sweep
from linkqa.tasks.board import show_board

# Each run may take the memory that its study allows.
RUNS_AT_ONCE = 4


def serve_studies(
    studies: Mapping[str, Path], *, every_seconds: float, quiet_seconds: float
) -> None:
    """Register each study's deployments and carry out their runs, until stopped."""
    deployments = [
        deployment
        for name, path in studies.items()
        for deployment in _deployments(name, path, every_seconds, quiet_seconds)
    ]
    # A schedule first fires after a whole interval.
    with get_client(sync_client=True) as client:
        for deployment in deployments:
            if deployment.schedules:
                client.create_flow_run_from_deployment(cast(UUID, deployment.apply()))
    serve(*deployments, print_starting_message=False, limit=RUNS_AT_ONCE, query_seconds=2)


def _deployments(
    name: str, path: Path, every_seconds: float, quiet_seconds: float
) -> Iterator[RunnerDeployment]:
    board = f"**[Open this study's board]({show_board(path)})**"
    for flow in (advance_release, raise_budget, close_round, sign_off, compare_linkers, sweep):
        settling = {"quiet_seconds": quiet_seconds} if flow is sweep else {}
        deployment = flow.to_deployment(
            name,
            description=f"{board}\n\n{(flow.description or '').splitlines()[0]}",
            parameters={"study": str(path), **settling},
            interval=every_seconds if flow is sweep else None,
            tags=[f"study:{name}"],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        yield cast(RunnerDeployment, deployment)
