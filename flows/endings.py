"""How a flow run ends. The names show in Prefect, and the command line turns them into statuses."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

from prefect import State, get_client, runtime
from prefect.client.schemas.actions import LogCreate
from prefect.exceptions import FailedRun
from prefect.states import Completed, Failed

from linkqa.core.errors import InputError
from linkqa.core.wording import counted, sentences
from linkqa.results.release import Standing
from linkqa.tasks.board import show_board
from linkqa.tasks.step import StepError, failed, start_graph

AWAITING_REVIEW = "AwaitingReview"
GATE_NOT_PASSED = "GateNotPassed"
REGRESSION_FAILED = "RegressionFailed"
INBOX_UNREADABLE = "InboxUnreadable"
WITH_STATUS = ("Completed", AWAITING_REVIEW, GATE_NOT_PASSED, REGRESSION_FAILED, INBOX_UNREADABLE)
"""The endings of a run that took its release as far as it could go."""

Parameters = ParamSpec("Parameters")

_MOST_PROBLEMS = 5


def _is_unforeseen(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun | None))


# Prefect logs a traceback even for a failed state that a flow or a task has chosen to return.
logging.getLogger("prefect.flow_runs").addFilter(_is_unforeseen)
logging.getLogger("prefect.task_runs").addFilter(_is_unforeseen)


def ending(standing: Standing) -> State[Any]:
    """The state that tells an operator where the release stands. No problem hides under green."""
    status, results = standing.published, standing.results
    notes = standing.lapsed_seal()
    if problems := standing.problems:
        notes += [f"{counted(len(problems), 'problem')} in the inbox:", *problems[:_MOST_PROBLEMS]]
    if results is None:
        waiting = status.waiting_for() if status else None
        return Completed(name=AWAITING_REVIEW, message=sentences(waiting, *notes))
    failures = results.failed_regressions()
    if results.gate_not_passed:
        gate = f"The release is complete, and its gate's result is: {results.gate_result}."
        return Failed(name=GATE_NOT_PASSED, message=sentences(gate, *failures, *notes))
    if failures:
        return Failed(name=REGRESSION_FAILED, message=sentences(*failures, *notes))
    message = sentences(f"Revision {results.revision} is complete.", *notes)
    return (
        Failed(name=INBOX_UNREADABLE, message=message) if problems else Completed(message=message)
    )


def ends_plainly(flow: Callable[Parameters, State[Any]]) -> Callable[Parameters, State[Any]]:
    """End on bad input or a failed step with its message, and leave the study's board current."""

    @wraps(flow)
    def plainly(*args: Parameters.args, **kwargs: Parameters.kwargs) -> State[Any]:
        start_graph()
        try:
            return flow(*args, **kwargs)
        except (InputError, StepError) as fault:
            _head_the_log(fault)
            return failed(fault)
        finally:
            show_board(Path(runtime.flow_run.parameters["study"]))

    return plainly


def _head_the_log(fault: InputError | StepError) -> None:
    """A run's page opens at its oldest line of log, so the fault is filed before the run began."""
    with get_client(sync_client=True) as client:
        run, now = client.read_flow_run(runtime.flow_run.id), datetime.now(UTC)
        line = {
            "name": "linkqa",
            "level": logging.ERROR,
            "message": f"{failed(fault).name} on {now:%d %b at %H:%M} UTC.\n{fault}",
            "timestamp": (run.start_time or now) - timedelta(seconds=1),
            "flow_run_id": run.id,
        }
        client.create_logs([LogCreate.model_validate(line)])
