"""`linkqa compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from linkqa.cli.exits import BAD_INPUT, FAILURE
from linkqa.cli.options import AsJson, Truth


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD_STUDY", help="The old version's study file.")],
    new: Annotated[Path, typer.Argument(metavar="NEW_STUDY", help="The new version's study file.")],
    truth: Truth = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a new version of a linker is better, from the links on which the two differ."""
    from linkqa.cli.embedded import prefect_server
    from linkqa.release.folder import REPORT
    from linkqa.release.series import load_release
    from linkqa.results.comparison import COMPARISON, Comparison

    studies = [load_release(path, None) for path in (old, new)]
    with prefect_server():
        from linkqa.flows import endings
        from linkqa.flows.compare import compare_linkers
        from linkqa.lifecycle.comparison.prepare import comparison_folder
        from linkqa.tasks.step import REFUSED

        paths = (str(path.absolute()) for path in (old, new, truth) if path)
        state = compare_linkers(*paths, return_state=True)
    if state.name not in endings.WITH_STATUS:
        typer.echo(f"The comparison stopped.\n{state.message}", err=True)
        raise typer.Exit(BAD_INPUT if state.name == REFUSED else FAILURE)
    folder = comparison_folder(studies[0], studies[1], simulated=truth is not None)
    found = Comparison.load(folder / COMPARISON)
    if as_json:
        typer.echo(json.dumps(found.as_json(), indent=2))
    else:
        typer.echo("\n\n".join([str(found), found.next_step() or f"Report: {folder / REPORT}"]))
