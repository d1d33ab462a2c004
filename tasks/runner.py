"""Prefect's runner for the lifecycle: each step becomes a task, which then tells what it did."""

from collections.abc import Callable
from contextlib import ExitStack

from prefect import runtime

from linkqa.lifecycle import framing
from linkqa.lifecycle.runner import Arguments, Result, Runner
from linkqa.release.folder import Folder
from linkqa.tasks.progress import showing_progress
from linkqa.tasks.reporting import REPORTERS
from linkqa.tasks.step import as_task

_LONG_STAGES: dict[object, str] = {
    framing.ingest: "Reading",
    framing.validate: "Validating",
    framing.cut_off: "Applying the cut-off",
    framing.fit_predictors: "Fitting predictors",
    framing.stratify: "Stratifying",
    framing.draw: "Drawing",
}


class AsTasks(Runner):
    """Takes each step as a task of the current flow run, under the step's own name."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.prefect_run = runtime.flow_run.id

    def __call__(
        self, step: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Take one step. Only an error in our own words can leave it."""

        def take_and_report() -> Result:
            with ExitStack() as watching:
                if step in _LONG_STAGES and isinstance(pairs := args[0], framing.Framing):
                    stage = _LONG_STAGES[step]
                    watching.enter_context(showing_progress(stage, pairs.builder.progress))
                result = step(*args, **kwargs)
            if step in REPORTERS:
                REPORTERS[step](result, *args)
            return result

        name = step.__name__.replace("_", " ").capitalize()
        summary = (step.__doc__ or "").partition("\n")[0]
        return as_task(name, summary, self.folder, take_and_report)
