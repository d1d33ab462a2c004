"""The lifecycle: each run takes a release as far as it can go."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow, runtime

from linkqa.flows.endings import ending, ends_plainly
from linkqa.lifecycle.framing import frame_is_due, open_framing
from linkqa.lifecycle.results import is_waiting
from linkqa.lifecycle.revision import open_revision, revision_is_due
from linkqa.lifecycle.rounds import allocation_is_due, issue_is_due
from linkqa.lifecycle.run import open_run
from linkqa.release.folder import Folder
from linkqa.release.series import release_to_advance
from linkqa.release.status import read_status, waiting_for
from linkqa.study.model import Study
from linkqa.tasks import framing, revision, rounds
from linkqa.tasks.dispatch import ADVANCE, in_deployment, name_run, suspend
from linkqa.tasks.step import PassingFaultError, safely, say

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
    _retrying(settings, Path(truth) if truth else None)
    status = read_status(settings)
    if status["state"] == "awaiting_review" and in_deployment():
        suspend(waiting_for(status))
    return ending(status)


def _lifecycle(study: Study, truth: Path | None) -> None:
    with open_run(study, truth=truth, prefect_run=runtime.flow_run.id) as run:
        framing.check_pins(run)
        if frame_is_due(run):
            with open_framing(run) as pairs:
                framing.ingest(pairs)
                framing.validate(pairs)
                framing.cut_off(pairs)
                prior = framing.fit_predictors(pairs)
                framing.stratify(pairs, prior)
                framing.draw(pairs, prior)
        while True:
            rounds.collect_verdicts(run)
            if allocation_is_due(run):
                rounds.allocate(run)
            if not issue_is_due(run):
                break
            rounds.issue_reviews(run)
        if is_waiting(run):
            rounds.wait_for_clerks(run)
            return
        if revision_is_due(run):
            with open_revision(run) as draft:
                revision.estimate(draft)
                revision.explain_errors(draft)
                revision.correct_links(draft)
                for name in study.regressions:
                    revision.robust_regression(draft, name)
                revision.write_release(draft)
            revision.announce_release(run)


def _retrying(study: Study, truth: Path | None) -> None:
    """Every step is safe to take again, so a passing fault starts the lifecycle afresh."""
    attempt = partial(safely, Folder(study.release_dir), partial(_lifecycle, study, truth))
    for seconds in RETRY_SECONDS:
        try:
            attempt()
            return
        except PassingFaultError as fault:
            say(f"{fault} Trying again in {seconds:.0f} s.")
        time.sleep(seconds)
    attempt()
