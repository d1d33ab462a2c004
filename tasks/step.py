"""What makes a lifecycle step a Prefect task, with nothing personal reaching Prefect.

Prefect stores exception messages and their causes, and a library's error may quote a cell. So only
our own messages leave a task. Nothing is cached or persisted, as the release folder is the truth.
"""

import errno
import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Failed

from linkqa.core.errors import InputError
from linkqa.release.failures import keep_traceback
from linkqa.release.folder import Folder


class StepError(RuntimeError):
    """A failure that is not the input's fault, told in safe words."""


class PassingFaultError(StepError):
    """A fault of the disk or the network, which a later attempt may not meet."""


Result = TypeVar("Result")

REFUSED = "Refused"

_PASSING = {
    errno.EAGAIN,
    errno.EBUSY,
    errno.ECONNRESET,
    errno.EHOSTDOWN,
    errno.EHOSTUNREACH,
    errno.EIO,
    errno.ENETUNREACH,
    errno.ESTALE,
    errno.ETIMEDOUT,
}
# Steps hand over through the folder, so Prefect is told of their order for the sake of its graph.
_previous: ContextVar[tuple[State[Any], ...]] = ContextVar("previous", default=())


def as_task(name: str, description: str, folder: Folder, call: Callable[[], Result]) -> Result:
    """Make a call as the flow run's next task. Prefect sees neither its inputs nor its result."""
    results: list[Result] = []
    faults: list[InputError | StepError] = []

    @task(
        name=name,
        task_run_name=name,
        description=description,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=0,
        log_prints=False,
    )
    def run() -> State[Any] | None:
        # Prefect logs the traceback of whatever a task raises, so a fault is returned instead.
        try:
            results.append(safely(folder, call))
        except (InputError, StepError) as fault:
            faults.append(fault)
            return failed(fault)
        return None

    state = run(wait_for=list(_previous.get()), return_state=True)
    _previous.set((state,) if state.is_completed() else ())
    if faults:
        raise faults[0]
    state.result()
    return results[0]


def failed(fault: InputError | StepError) -> State[Any]:
    """The state of a task or a flow that was refused, or that failed."""
    return Failed(name=REFUSED if isinstance(fault, InputError) else "Failed", message=str(fault))


def start_graph() -> None:
    """Begin a flow run's chain of steps."""
    _previous.set(())


def safely(folder: Folder, call: Callable[[], Result]) -> Result:
    """Make the call, and let no error out but one in our own words, with no cause attached."""
    try:
        return call()
    except (InputError, StepError) as failure:
        kind = InputError if isinstance(failure, InputError) else type(failure)
        safe: Exception = kind(str(failure))
    except Exception as failure:
        kind = PassingFaultError if _is_passing(failure) else StepError
        safe = kind(f"The run failed: {keep_traceback(folder, failure)}")
    raise safe


def say(message: str) -> None:
    """Tell both the flow run's log and the terminal."""
    get_run_logger().info(message)
    logging.getLogger("linkqa").info(message)


def _is_passing(failure: Exception) -> bool:
    return isinstance(failure, OSError) and failure.errno in _PASSING
