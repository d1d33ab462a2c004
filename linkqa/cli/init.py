"""`linkqa init`: a study file for a linker's output."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _file(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


def init(
    pairs: Annotated[
        Path,
        typer.Argument(
            metavar="PAIRS",
            help="The linker's pairs: Parquet, CSV or .xlsx, or a folder of parts.",
            show_default=False,
        ),
    ],
    links: Annotated[Path | None, _file("The final links, or a dedupe's clusters.")] = None,
    left: Annotated[Path | None, _file("The left records, or all records of a dedupe.")] = None,
    right: Annotated[Path | None, _file("The right records.")] = None,
    decision: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that marks the links.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="The least probability of a link, or else weight."),
    ] = None,
    ids: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="LEFT RIGHT", help="The id columns, if they are not recognised."),
    ] = None,
    linkage: Annotated[
        Literal["one_to_one", "many_to_many", "dedupe"] | None,
        typer.Option(help="The kind of linkage, in place of a guess."),
    ] = None,
    output: Annotated[Path, _file("Where to write the study file.")] = Path("study.yaml"),
) -> None:
    """Write a commented study file for these files."""
    from linkqa.study.starter.guess import Given
    from linkqa.study.starter.write import write_starter

    given = Given(pairs, links, left, right, linkage, ids, decision, threshold)
    assumptions = write_starter(given, output)
    typer.echo(f"Wrote {output}. It assumes:")
    for sentence in assumptions:
        typer.echo(textwrap.fill(sentence, 100, initial_indent="  - ", subsequent_indent="    "))
    study = shlex.quote(str(output))
    typer.echo(
        f"\nCheck those, and then:\n  linkqa plan {study}    see how many reviews it will take"
        f"\n  linkqa run {study}     draw the sample and write the first sheets"
    )
