"""`linkqa status`."""

import json
from typing import Annotated

import typer

from linkqa.cli.options import AsJson, ReleaseName, StudyFile
from linkqa.core.errors import InputError


def status(
    study: StudyFile,
    release: ReleaseName = None,
    as_json: AsJson = False,
    board: Annotated[
        bool, typer.Option("--all", help="Print the study's board, with a row for each release.")
    ] = False,
) -> None:
    """Say where the release stands, and what to do next."""
    from linkqa.cli.describe import describe, describe_board
    from linkqa.release.board import read_board
    from linkqa.release.series import release_to_advance
    from linkqa.release.status import read_status

    if board and release:
        raise InputError("--all shows every release. Give either it or --release.")
    if board:
        found = read_board(study)
        typer.echo(found.model_dump_json(indent=2) if as_json else describe_board(found))
        return
    settings = release_to_advance(study, release)
    standing = read_status(settings)
    typer.echo(
        json.dumps(standing.as_json(), indent=2) if as_json else describe(settings, standing)
    )
