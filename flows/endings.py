"""How a flow run ends. The names show in Prefect, and the command line turns them into statuses."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from prefect import State
from prefect.states import Completed, Failed

from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.release.status import failed_regressions, gate_not_passed, gate_result, waiting_for
from linkqa.tasks.step import StepError, start_graph

REFUSED = "Refused"
AWAITING_REVIEW = "AwaitingReview"
GATE_NOT_PASSED = "GateNotPassed"
REGRESSION_FAILED = "RegressionFailed"
WITH_STATUS = ("Completed", AWAITING_REVIEW, GATE_NOT_PASSED, REGRESSION_FAILED)
"""The endings of a run that took its release as far as it could go."""

Parameters = ParamSpec("Parameters")


def ending(status: Json) -> State[Any]:
    """The state that tells an operator where the release stands."""
    if status["state"] == "awaiting_review":
        return Completed(name=AWAITING_REVIEW, message=waiting_for(status))
    if gate_not_passed(status):
        message = f"The release is complete, and its gate's result is: {gate_result(status)}."
        return Failed(name=GATE_NOT_PASSED, message=message)
    if failures := failed_regressions(status):
        return Failed(name=REGRESSION_FAILED, message=" ".join(failures))
    return Completed(message=f"Revision {status['revision']} is complete.")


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
