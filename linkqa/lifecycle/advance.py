"""The lifecycle without Prefect, for notebooks and scripts. The flow takes the same steps."""

from pathlib import Path

from linkqa.core.json_object import Json
from linkqa.lifecycle import framing, results, revision, rounds
from linkqa.lifecycle.run import Run, check_pins, open_run
from linkqa.release.status import read_status
from linkqa.study.model import Study


def advance(study: Study, *, truth: Path | None = None) -> Json:
    """Take a release as far as it can go, and return its status.

    With `truth`, a table of true pairs answers every review.
    """
    with open_run(study, truth=truth) as run:
        check_pins(run)
        if framing.frame_is_due(run):
            _frame(run)
        _review(run)
        if results.is_waiting(run):
            results.wait(run)
        elif revision.revision_is_due(run):
            _complete(run)
    return read_status(study)


def _frame(run: Run) -> None:
    with framing.open_framing(run) as pairs:
        framing.ingest(pairs)
        framing.validate(pairs)
        framing.cut_off(pairs)
        prior = framing.fit_predictors(pairs)
        framing.stratify(pairs, prior)
        framing.draw(pairs, prior)


def _review(run: Run) -> None:
    while True:
        rounds.collect(run)
        if rounds.allocation_is_due(run):
            rounds.allocate(run)
        if not rounds.issue_is_due(run):
            return
        rounds.issue(run)


def _complete(run: Run) -> None:
    with revision.open_revision(run) as draft:
        revision.estimate(draft)
        revision.explain_errors(draft)
        revision.correct(draft)
        for name in run.study.regressions:
            revision.regress(draft, name)
        revision.publish(draft)
