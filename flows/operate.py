"""An operator's decisions, as flows, so that each has a form in the UI and a run on record."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow, runtime
from prefect.states import Completed

from linkqa.flows.endings import ends_plainly
from linkqa.release.folder import Folder
from linkqa.release.series import release_to_advance
from linkqa.release.session import Release, open_release
from linkqa.study.model import Study
from linkqa.tasks import operate
from linkqa.tasks.dispatch import dispatch, in_deployment, name_run
from linkqa.tasks.step import safely, say


@flow(name="raise-budget", persist_result=False, log_prints=False)
@ends_plainly
def raise_budget(
    study: str, budget: int, name: str, note: str = "", release: str = ""
) -> State[Any]:
    """Allow a release more reviews. It draws them if its target or its gate needs them.

    Args:
        study: The path of the study file.
        budget: The most pairs to review in all, counting those already reviewed.
        name: Who takes this decision.
        note: Why. Prefect keeps this text, so quote no record.
        release: Which release. Empty means the latest.
    """
    decide = partial(operate.raise_budget, budget=budget, name=name, note=note)
    return _decide(Path(study), release, "raise budget", decide)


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
        release: Which release. Empty means the latest.
    """
    decide = partial(operate.close, whole_release=whole_release, name=name, note=note)
    return _decide(Path(study), release, "close", decide)


@flow(name="sign-off", persist_result=False, log_prints=False)
@ends_plainly
def sign_off(
    study: str, name: str, note: str = "", release: str = "", revision: int = 0
) -> State[Any]:
    """Seal a complete release's latest revision.

    Args:
        study: The path of the study file.
        name: Who signs.
        note: What the signer wants on record. Prefect keeps this text, so quote no record.
        release: Which release. Empty means the latest.
        revision: The revision that you have read. Nothing is signed if there is a later one.
            0 signs whichever is the latest.
    """
    decide = partial(operate.sign_off, name=name, note=note, read=revision or None)
    return _decide(Path(study), release, "sign off", decide, then_advance=False)


def _decide(
    path: Path,
    release: str,
    action: str,
    decide: Callable[[Release], str],
    *,
    then_advance: bool = True,
) -> State[Any]:
    study = release_to_advance(path, release or None)
    name_run(study, action)
    message = safely(Folder(study.release_dir), partial(_holding, study, decide))
    if then_advance and in_deployment():
        say(f"{study.release}: {dispatch(path, study)}.")
    return Completed(message=message)


def _holding(study: Study, decide: Callable[[Release], str]) -> str:
    with open_release(study, prefect_run=runtime.flow_run.id) as release:
        return decide(release)
