"""`linkqa raise-budget`, `linkqa close` and `linkqa sign-off`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linkqa.cli.embedded import prefect_server
from linkqa.cli.exits import BAD_INPUT, FAILURE
from linkqa.cli.options import ReleaseName, StudyFile

if TYPE_CHECKING:
    from prefect import State

Name = Annotated[str, typer.Option(help="Who takes this decision.", show_default=False)]
Note = Annotated[str, typer.Option(help="Why, for the log. Quote no record.", show_default=False)]


def raise_budget(
    study: StudyFile,
    budget: Annotated[
        int, typer.Argument(help="The most pairs to review, in all. 0 leaves it as it is.")
    ],
    name: Name,
    note: Note = "",
    release: ReleaseName = None,
    searches: Annotated[
        int, typer.Option(help="The most records to search, in all.", show_default=False)
    ] = 0,
) -> None:
    """Allow more reviews, and draw them if they are needed."""
    with prefect_server():
        from linkqa.flows import operate

        path, release = _chosen(study, release)
        _tell(operate.raise_budget(path, budget, name, note, release, searches, return_state=True))
        _advance(study, release)


def close(
    study: StudyFile,
    name: Name,
    note: Note = "",
    whole_release: Annotated[
        bool, typer.Option("--all", help="Draw no more rounds, and complete the release as it is.")
    ] = False,
    release: ReleaseName = None,
) -> None:
    """Stop waiting for the reviews that are out."""
    with prefect_server():
        from linkqa.flows import operate

        path, release = _chosen(study, release)
        _tell(operate.close_round(path, name, note, whole_release, release, return_state=True))
        _advance(study, release)


def sign_off(
    study: StudyFile,
    name: Name,
    note: Note = "",
    revision: Annotated[
        int,
        typer.Option(
            help="The revision that you read. A later one is then not signed.", show_default=False
        ),
    ] = 0,
    release: ReleaseName = None,
) -> None:
    """Seal the latest revision of a complete release."""
    with prefect_server():
        from linkqa.flows import operate

        path, release = _chosen(study, release)
        _tell(
            operate.sign_off(path, name, note, release, revision, confirm=True, return_state=True)
        )


def _chosen(study: Path, release: str | None) -> tuple[str, str]:
    """A flow's `study` and `release`. A command, unlike a form, takes the latest by default."""
    from linkqa.release.series import release_to_advance

    return str(study.absolute()), release_to_advance(study, release).release


def _tell(state: "State[Any]") -> None:
    from linkqa.tasks.step import REFUSED

    typer.echo(state.message, err=not state.is_completed())
    if not state.is_completed():
        raise typer.Exit(BAD_INPUT if state.name == REFUSED else FAILURE)


def _advance(path: Path, release: str | None) -> None:
    from linkqa.cli.advancing import advance_one
    from linkqa.release.series import release_to_advance

    raise typer.Exit(advance_one(path, release_to_advance(path, release)))
