"""Comparing two versions of a linker, as a flow."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow
from prefect.states import Completed

from linkqa.flows.endings import AWAITING_REVIEW, ends_plainly
from linkqa.lifecycle.comparison.compare import compare
from linkqa.lifecycle.comparison.prepare import work_area
from linkqa.release.series import load_release
from linkqa.tasks.runner import AsTasks
from linkqa.tasks.step import safely


@flow(name="compare-linkers", persist_result=False, log_prints=False)
@ends_plainly
def compare_linkers(old_study: str, study: str, truth: str = "") -> State[Any]:
    """Review the links on which two versions of a linker differ, and say which is better.

    Run it again when the clerks have returned its sheets.

    Args:
        old_study: The path of the study file of the old version.
        study: The path of the study file of the new version.
        truth: For trials only: the path of a table of true pairs, which then answers every review.
    """
    old, new = (load_release(Path(path), None) for path in (old_study, study))
    folder, answers = work_area(old, new, simulated=bool(truth)), Path(truth) if truth else None
    found = safely(folder, partial(compare, old, new, AsTasks(folder), truth=answers))
    return Completed(name=AWAITING_REVIEW if found.awaiting else None, message=f"{found.title()}.")
