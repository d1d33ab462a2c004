"""`linkqa verify`."""

from pathlib import Path
from typing import Annotated

import typer

from linkqa.cli.exits import NOT_PASSED
from linkqa.core.errors import InputError


def verify(
    release_dir: Annotated[Path, typer.Argument(help="A release folder, or a copy of one.")],
    study: Annotated[
        Path | None, typer.Option(help="Also redraw the sample, from this study file's inputs.")
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(
            help="Also redraw the sample, from the inputs in this folder. May be repeated."
        ),
    ] = None,
    digest: Annotated[
        str | None, typer.Option(help="A manifest's SHA-256 that was kept outside the folder.")
    ] = None,
) -> None:
    """Check a release's audit trail and recompute its results."""
    from linkqa.lifecycle import verify as audit
    from linkqa.release.folder import Folder
    from linkqa.release.pins import read_pins
    from linkqa.study.load import load_study

    if study and inputs:
        raise InputError("Give --study or --inputs, not both.")
    result = audit.verify(release_dir, digest=digest)
    # The pins say where to find the inputs, so they are trusted only once they have been checked.
    if (study or inputs) and not result.differences:
        if study:
            try:
                files = load_study(study, read_pins(Folder(release_dir)).release).inputs.files()
            except InputError as fault:
                advice = "In place of --study, --inputs takes a folder that holds the inputs."
                raise InputError(f"{fault}\n{advice}") from None
        else:
            files = audit.find_inputs(release_dir, inputs or [])
        audit.check_draw(release_dir, files, result)
    for claim in result.held:
        typer.echo(f"ok       {claim}")
    for difference in result.differences:
        typer.echo(f"DIFFERS  {difference}")
    typer.echo("The release does NOT verify." if result.differences else "The release verifies.")
    raise typer.Exit(NOT_PASSED if result.differences else 0)
