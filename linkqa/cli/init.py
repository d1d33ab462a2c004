"""`linkqa init`: a study file for a linker's output."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from linkqa.cli.options import Encoding
from linkqa.core.errors import InputError
from linkqa.core.linkage import LinkageKind


def _file(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


def _only(paths: list[Path] | None, option: str) -> Path | None:
    if paths and len(paths) > 1:
        raise InputError(
            f"{option} takes one table, but was given {len(paths)}. Stack them in one file, with "
            "each record's source in a column named source_dataset."
        )
    return paths[0] if paths else None


def init(
    pairs: Annotated[
        Path,
        typer.Argument(
            metavar="PAIRS",
            help="The linker's pairs or clusters: a table, or a folder of parts.",
            show_default=False,
        ),
    ],
    links: Annotated[list[Path] | None, _file("The final links, or a table of clusters.")] = None,
    left: Annotated[list[Path] | None, _file("The left records, or all of a dedupe.")] = None,
    right: Annotated[list[Path] | None, _file("The right records.")] = None,
    links_only: Annotated[
        bool, typer.Option("--links-only", help="Every row of PAIRS is a link.")
    ] = False,
    decision: Annotated[str | None, _column("The column that marks the links.")] = None,
    link_value: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The decision's value for a link.")
    ] = None,
    score: Annotated[str | None, _column("The score, if it is not recognised.")] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="The least score of a link."),
    ] = None,
    ids: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="LEFT RIGHT", help="The id columns, if they are not recognised."),
    ] = None,
    cluster: Annotated[str | None, _column("A record's cluster, if it is not recognised.")] = None,
    record_id: Annotated[
        str | None, _column("The records' id, or '(row)' or '(row from 0)' for their positions.")
    ] = None,
    linkage: Annotated[
        LinkageKind | None,
        typer.Option(help="The kind of linkage, in place of a guess."),
    ] = None,
    encoding: Encoding = None,
    output: Annotated[Path, _file("Where to write the study file.")] = Path("study.yaml"),
) -> None:
    """Write a commented study file for these files."""
    from linkqa.starter.draft import Given
    from linkqa.starter.write import write_starter

    given = Given(
        pairs,
        _only(links, "--links"),
        _only(left, "--left"),
        _only(right, "--right"),
        linkage=linkage,
        ids=ids,
        decision=decision,
        threshold=threshold,
        score=score,
        links_only=links_only,
        link_value=link_value,
        cluster=cluster,
        record_id=record_id,
        encoding=encoding,
    )
    understood = write_starter(given, output)
    typer.echo(f"Wrote {output}. It assumes:")
    for sentence in understood.assumptions:
        typer.echo(textwrap.fill(sentence, 100, initial_indent="  - ", subsequent_indent="    "))
    counts = understood.counts
    if counts.numbers:
        typer.echo("\nThat gives:")
    for noun, number in counts.numbers.items():
        typer.echo(f"{number:>13,} {noun}")
    if counts.fault:
        typer.echo(f"\nA run will stop until this is mended:\n{counts.fault}", err=True)
    elif "links" not in counts.numbers:
        typer.echo("The inputs are large, so the first run will check them and count the links.")
    study = shlex.quote(str(output))
    typer.echo(
        f"\nCheck those, and then:\n  linkqa plan {study}    see how many reviews it will take"
        f"\n  linkqa run {study}     draw the sample and write the first sheets"
    )
