"""`linkqa run`."""

from typing import Annotated

import typer

from linkqa.cli.options import ReleaseName, StudyFile, Truth


def run(
    study: StudyFile,
    truth: Truth = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Watch the inbox, and go on until the release is done.")
    ] = False,
    release: ReleaseName = None,
) -> None:
    """Advance the release as far as it can go."""
    from linkqa.cli.advancing import advance_all

    raise typer.Exit(advance_all(study, release, truth=truth, wait=wait))
