"""How a flow run ends. The names show in Prefect, and the command line turns them into statuses."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from prefect import State
from prefect.states import Completed, Failed

from linkqa.core.errors import InputError
from linkqa.results.release import Results, Status
from linkqa.tasks.step import StepError, start_graph

REFUSED = "Refused"
AWAITING_REVIEW = "AwaitingReview"
GATE_NOT_PASSED = "GateNotPassed"
REGRESSION_FAILED = "RegressionFailed"
WITH_STATUS = ("Completed", AWAITING_REVIEW, GATE_NOT_PASSED, REGRESSION_FAILED)
"""The endings of a run that took its release as far as it could go."""

Parameters = ParamSpec("Parameters")


def ending(status: Status) -> State[Any]:
    """The state that tells an operator where the release stands."""
    if not isinstance(status, Results):
        return Completed(name=AWAITING_REVIEW, message=status.waiting_for())
    if status.gate_not_passed:
        message = f"The release is complete, and its gate's result is: {status.gate_result}."
        return Failed(name=GATE_NOT_PASSED, message=message)
    if failures := status.failed_regressions():
        return Failed(name=REGRESSION_FAILED, message=" ".join(failures))
    return Completed(message=f"Revision {status.revision} is complete.")


def ends_plainly(flow: Callable[Parameters, State[Any]]) -> Callable[Parameters, State[Any]]:
    """End on bad input or a failed step with its message, rather than with a traceback."""

    @wraps(flow)
    def plainly(*args: Parameters.args, **kwargs: Parameters.kwargs) -> State[Any]:
        start_graph()
        try:
            return flow(*args, **kwargs)
        except InputError as refusal:
            return Failed(name=REFUSED, message=str(refusal))
        except StepError as failure:
            return Failed(message=str(failure))

    return plainly
