"""How the lifecycle's steps are carried out: directly, or as the tasks of a Prefect flow."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Runner:
    """Takes each step by calling it. A subclass may wrap the steps, but never reorders them.

    Attributes:
        prefect_run: The id of the flow run that the steps belong to, for the log.
    """

    prefect_run: str | None = None

    def __call__(
        self, step: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Take one step, and return what it returns."""
        return step(*args, **kwargs)


DIRECTLY = Runner()
