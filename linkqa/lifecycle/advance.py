"""The lifecycle of a release. A notebook and Prefect's flow both take it through this function."""

from pathlib import Path
from typing import Any

from linkqa.lifecycle import framing, results, revision, rounds
from linkqa.lifecycle.run import check_pins, open_run
from linkqa.lifecycle.runner import DIRECTLY, Runner
from linkqa.release.status import read_status
from linkqa.study.model import Study


def advance(
    study: Study, runner: Runner = DIRECTLY, *, truth: Path | None = None
) -> dict[str, Any]:
    """Take a release as far as it can go. Running it again is always safe.

    Args:
        study: The release's settings, as `load_study` returns them.
        runner: What carries out each step. Prefect's flow gives one that makes each a task.
        truth: For trials only: a table of true pairs, which then answers every review.

    Returns:
        The object that `linkqa status --json` prints. Its `state` is "awaiting_review" while
        clerks have sheets to fill in, and then "complete".

    Raises:
        InputError: An input is faulty, or something that the release fixed has changed.
    """
    with open_run(study, truth=truth, prefect_run=runner.prefect_run) as run:
        runner(check_pins, run)
        framing.keep_frame_ready(run, runner)
        while True:
            runner(rounds.collect_verdicts, run)
            if rounds.allocation_is_due(run):
                runner(rounds.allocate, run)
                framing.keep_frame_ready(run, runner)
            if not rounds.issue_is_due(run):
                break
            runner(rounds.issue_reviews, run)
        if results.is_waiting(run):
            runner(results.wait_for_clerks, run)
        elif revision.revision_is_due(run):
            with revision.open_revision(run) as draft:
                runner(revision.estimate, draft)
                runner(revision.explain_errors, draft)
                runner(revision.correct_links, draft)
                for name in run.study.regressions:
                    runner(revision.robust_regression, draft, name)
                runner(revision.write_release, draft)
            runner(revision.announce_release, run)
    return read_status(study).as_json()
