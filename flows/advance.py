"""The lifecycle: each run takes a release as far as it can go."""

import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow

from linkqa.flows.endings import AWAITING_REVIEW, ending, ends_plainly
from linkqa.lifecycle.advance import advance
from linkqa.release.folder import Folder
from linkqa.release.last_run import note_cut_short
from linkqa.release.series import release_to_advance
from linkqa.release.status import read_status
from linkqa.study.model import Study
from linkqa.tasks.dispatch import ADVANCE, in_deployment, name_run, suspend
from linkqa.tasks.runner import AsTasks
from linkqa.tasks.step import PassingFaultError, StepError, safely, say

RETRY_SECONDS = (2.0, 15.0, 60.0)


@flow(name=ADVANCE, persist_result=False, log_prints=False)
@ends_plainly
def advance_release(study: str, release: str = "", truth: str = "") -> State[Any]:
    """Validate a release, draw its rounds, wait for the clerks, and publish its estimates.

    Args:
        study: The path of the study file.
        release: Which release, where the input paths hold {release}. Empty means the latest.
        truth: For trials only: the path of a table of true pairs, which then answers every review
            in place of the clerks. The log and the report say that the verdicts are simulated.
    """
    settings = release_to_advance(Path(study), release or None)
    name_run(settings)
    try:
        _retrying(settings, Path(truth) if truth else None)
    except StepError as failure:
        note_cut_short(Folder(settings.release_dir), str(failure), datetime.now(UTC))
        raise
    state = ending(read_status(settings))
    if state.name == AWAITING_REVIEW and in_deployment():
        suspend(state.message or "")
    return state


def _retrying(study: Study, truth: Path | None) -> None:
    """Every step is safe to take again, so a passing fault starts the lifecycle afresh."""
    folder = Folder(study.release_dir)
    attempt = partial(safely, folder, partial(advance, study, AsTasks(folder), truth=truth))
    for seconds in RETRY_SECONDS:
        try:
            attempt()
            return
        except PassingFaultError as fault:
            say(f"{fault} Trying again in {seconds:.0f} s.")
        time.sleep(seconds)
    attempt()
