"""An operator's decisions, as flows, so that each has a form in the UI and a run on record."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate

from prefect import State, flow
from prefect.states import Completed

from linkqa.flows.endings import ends_plainly
from linkqa.lifecycle import operate
from linkqa.lifecycle.runner import Arguments, Result
from linkqa.release.board import chosen_release
from linkqa.release.folder import Folder
from linkqa.release.series import release_to_advance
from linkqa.release.session import Release, open_release
from linkqa.results.release import Seal
from linkqa.tasks.dispatch import dispatch, in_deployment, name_run
from linkqa.tasks.runner import AsTasks
from linkqa.tasks.step import safely, say


@flow(name="raise-budget", persist_result=False, log_prints=False)
@ends_plainly
def raise_budget(
    study: str, budget: int, name: str, note: str = "", release: str = "", searches: int = 0
) -> State[Any]:
    """Allow a release more reviews. It draws them if its target or its gate needs them.

    Args:
        study: The path of the study file.
        budget: The most pairs to review in all, counting those already reviewed. 0 leaves
            the budget as it is.
        name: Who takes this decision.
        note: Why. Prefect keeps this text, so quote no record.
        release: Which release. It may be empty only if no release but the latest is open.
        searches: The most records to search in all, for matches that blocking lost. 0 leaves the
            searches as they are.
    """
    raised = _decide(
        study, release, operate.raise_budget, budget=budget, searches=searches, name=name, note=note
    )
    more = f", with {raised.search_records:,} record searches" if raised.search_records else ""
    return Completed(message=f"The budget is now {raised.budget:,} pairs{more}.")


@flow(name="close-round", persist_result=False, log_prints=False)
@ends_plainly
def close_round(
    study: str, name: str, note: str = "", whole_release: bool = False, release: str = ""
) -> State[Any]:
    """Stop waiting for the reviews that are out. Any that come back later still count.

    Args:
        study: The path of the study file.
        name: Who takes this decision.
        note: Why. Prefect keeps this text, so quote no record.
        whole_release: Draw no more rounds either, and complete the release as it stands.
        release: Which release. It may be empty only if no release but the latest is open.
    """
    _decide(study, release, operate.close, whole_release=whole_release, name=name, note=note)
    return Completed(message=f"The {'release' if whole_release else 'round'} is closed.")


@flow(name="sign-off", persist_result=False, log_prints=False)
@ends_plainly
def sign_off(
    study: str,
    name: str,
    note: str = "",
    release: str = "",
    revision: int = 0,
    confirm: bool = False,
) -> State[Any]:
    """Seal a complete release's latest revision.

    Args:
        study: The path of the study file.
        name: Who signs.
        note: What the signer wants on record. Prefect keeps this text, so quote no record.
        release: Which release. It may be empty only if no release but the latest is open.
        revision: The revision that you have read. Nothing is signed if there is a later one.
            0 signs whichever is the latest.
        confirm: Sign even though the gate did not pass, or part of the inbox could not be read.
    """
    seal = _decide(
        study,
        release,
        operate.sign_off,
        name=name,
        note=note,
        read=revision or None,
        confirmed=confirm,
    )
    digest = f"Its manifest's SHA-256 is {seal.manifest_sha256}"
    gate = "" if seal.gate in (None, "pass") else f", though its gate's result is: {seal.gate}"
    return Completed(message=f"Revision {seal.revision} is signed off{gate}. {digest}")


def _decide(
    study_file: str,
    release: str,
    step: Callable[Concatenate[Release, Arguments], Result],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result:
    """Log a decision as a task. On a server, any but a sign-off then advances the release."""
    study = release_to_advance(Path(study_file), chosen_release(Path(study_file), release))
    name_run(study, step.__name__.replace("_", " "))
    runner = AsTasks(Folder(study.release_dir))

    def holding_the_lock() -> Result:
        with open_release(study, prefect_run=runner.prefect_run) as held:
            return runner(step, held, *args, **kwargs)

    decision = safely(runner.folder, holding_the_lock)
    if in_deployment() and not isinstance(decision, Seal):
        say(f"{study.release}: {dispatch(Path(study_file), study)}.")
    return decision
