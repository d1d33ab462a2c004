"""`linkqa review`: serve the clerks' page."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from linkqa.cli.options import ReleaseName, StudyFile


def review(
    study: StudyFile,
    release: ReleaseName = None,
    reviewer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Who gets a link. Repeat it for several. By default, all in the study.",
            show_default=False,
        ),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8642,
    url: Annotated[
        str | None, typer.Option(help="The https:// address that clerks on other machines open.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(help="A TLS certificate, as PEM.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's private key.")] = None,
) -> None:
    """Serve the page on which clerks review pairs, one at a time."""
    from linkqa.release.series import load_release
    from linkqa.review.page.server import Address, open_page

    address = Address(host, port, url, certificate, key)
    page = open_page(load_release(study, release), reviewer or (), address)
    typer.echo("Give each reviewer their own link. It works until this command ends.", err=True)
    for name, link in page.links.items():
        typer.echo(f"{name}: {link}")
    typer.echo(
        "Verdicts are saved as they are given. `linkqa run` takes them in and draws the next "
        "round, while this keeps running. Press Ctrl+C to stop.",
        err=True,
    )
    with suppress(KeyboardInterrupt):
        page.run()
