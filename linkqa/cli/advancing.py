"""Running the flow from a terminal. A run with nothing to do never starts Prefect."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import typer

from linkqa.cli.describe import describe
from linkqa.cli.embedded import prefect_server
from linkqa.cli.exits import BAD_INPUT, FAILURE, NOT_PASSED
from linkqa.release.folder import STATUS, Folder
from linkqa.release.last_run import digest_ahead, last_run, nothing_new
from linkqa.release.series import has_damaged_results, release_to_advance, releases_to_advance
from linkqa.release.status import read_status
from linkqa.study.model import Study

WATCH_SECONDS = 2.0


def advance_all(path: Path, release: str | None, *, truth: Path | None, wait: bool) -> int:
    """Advance the named release, or else all of them, and return the exit status."""
    studies = [] if release else releases_to_advance(path)
    *earlier, latest = studies or [release_to_advance(path, release)]
    studies = [*filter(_needs_attention, earlier), latest]
    statuses: dict[str, int] = {}
    with ExitStack() as server:
        started = False
        while studies:
            for study in studies:
                if not started and _is_due(study, truth):
                    started = True
                    server.enter_context(prefect_server(partial(digest_ahead, study)))
                statuses[study.release] = advance_one(path, study, truth)
            waiting = [one for one in studies if not statuses[one.release] and _is_waiting(one)]
            studies = _await_returns(path, waiting) if wait and waiting else []
    return min((status for status in statuses.values() if status), default=0)


def advance_one(path: Path, study: Study, truth: Path | None = None) -> int:
    """Run the flow if there is anything to do, print the status, and return the exit status."""
    if _is_due(study, truth) and (failure := run_flow(path, study, truth)):
        return failure
    standing = read_status(study)
    typer.echo(describe(study, standing))
    if (results := standing.results) and results.gate_not_passed:
        return NOT_PASSED
    return BAD_INPUT if results and results.failed_regressions() else 0


def run_flow(path: Path, study: Study, truth: Path | None) -> int:
    """Run the flow. If it stops short, say why and return the exit status; otherwise 0."""
    from linkqa.flows import endings
    from linkqa.flows.advance import advance_release
    from linkqa.tasks.step import REFUSED

    answers = str(truth.absolute()) if truth else ""
    state = advance_release(str(path.absolute()), study.release, answers, return_state=True)
    if state.name in endings.WITH_STATUS:
        return 0
    typer.echo(f"{study.name} {study.release} stopped.\n{state.message}", err=True)
    return BAD_INPUT if state.name == REFUSED else FAILURE


def _needs_attention(earlier: Study) -> bool:
    """No run can build on damaged results, and they must hold up no later release."""
    if has_damaged_results(earlier.release_dir):
        typer.echo(
            f"Release {earlier.release} is passed over: its results differ from its log. "
            f"`linkqa verify {earlier.release_dir}` says how.",
            err=True,
        )
        return False
    return _is_due(earlier) or _is_waiting(earlier)


def _is_due(study: Study, truth: Path | None = None) -> bool:
    refused = last_run(Folder(study.release_dir)).refusal
    return not nothing_new(study) or bool(refused) or (truth is not None and _is_waiting(study))


def _is_waiting(study: Study) -> bool:
    return (study.release_dir / STATUS).exists()


def _await_returns(path: Path, studies: Sequence[Study]) -> list[Study]:
    typer.echo("Watching the inbox. Ctrl-C stops, and loses nothing.", err=True)
    while True:
        time.sleep(WATCH_SECONDS)
        # The study file is read again, since its budget may be raised meanwhile.
        current = [release_to_advance(path, study.release) for study in studies]
        if any(_is_due(study) or not _is_waiting(study) for study in current):
            return current
