"""`linkqa status`."""

import json

import typer

from linkqa.cli.options import AsJson, ReleaseName, StudyFile


def status(study: StudyFile, release: ReleaseName = None, as_json: AsJson = False) -> None:
    """Say where the release stands, and what to do next."""
    from linkqa.cli.describe import describe
    from linkqa.release.series import release_to_advance
    from linkqa.release.status import read_status

    settings = release_to_advance(study, release)
    standing = read_status(settings)
    typer.echo(
        json.dumps(standing.as_json(), indent=2) if as_json else describe(settings, standing)
    )
