"""The scheduled sweep. It imports nothing that reads a pair, so an idle one is cheap."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow
from prefect.states import Completed, Failed

from linkqa.core.errors import InputError
from linkqa.flows.endings import ends_plainly
from linkqa.release.folder import Folder
from linkqa.release.series import releases_to_advance
from linkqa.study.load import waiting_releases
from linkqa.tasks.step import StepError, safely, say
from linkqa.tasks.sweep import look_at


@flow(name="sweep", flow_run_name="sweep", persist_result=False, log_prints=False)
@ends_plainly
def sweep(study: str, quiet_seconds: float = 60) -> State[Any]:
    """Find a study's new releases and returned verdicts, and have each release advanced.

    Args:
        study: The path of the study file.
        quiet_seconds: An input that was written to within this time is left for the next sweep.
    """
    path, failed = Path(study), []
    for name, files in waiting_releases(path).items():
        say(f"{name}: waiting for {', '.join(file.name for file in files)}.")
    releases = releases_to_advance(path)
    for release in releases:
        look = partial(look_at, path, release, quiet_seconds=quiet_seconds)
        try:
            say(f"{release.release}: {safely(Folder(release.release_dir), look)}.")
        except (InputError, StepError) as failure:
            failed.append(f"{release.release}: {failure}")
    if failed:
        return Failed(message=" ".join(failed))
    return Completed(message=f"Releases looked at: {len(releases)}.")
