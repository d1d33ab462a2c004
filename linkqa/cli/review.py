"""`linkqa review`: serve the clerks' page."""

import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from linkqa.cli.exits import NOT_PASSED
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
    advance: Annotated[
        bool, typer.Option(help="Run `linkqa run` whenever a batch is done.")
    ] = True,
    withdraw: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="End this reviewer's link at once, and serve nothing.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Serve the page on which clerks review pairs, one at a time."""
    from linkqa.release.series import load_release
    from linkqa.review.page.server import Address, open_page, release_links

    settings = load_release(study, release)
    if withdraw:
        release_links(settings).withdraw(withdraw)
        typer.echo(
            f"Withdrawn: {', '.join(withdraw)}. Their verdicts stand. Whoever is named when "
            "`linkqa review` next starts gets a new link."
        )
        return
    run = partial(_run, study.absolute(), settings.release) if advance else None
    page = open_page(settings, reviewer or (), Address(host, port, url, certificate, key), run)
    typer.echo("Give each reviewer their own link. It lasts until you --withdraw it.", err=True)
    for name, link in page.links.items():
        typer.echo(f"{name}: {link}")
    then = "the release advances by itself" if advance else "run `linkqa run`"
    typer.echo(
        f"Verdicts are saved as they are given. When a batch is done, {then}. "
        "Press Ctrl+C to stop.",
        err=True,
    )
    with suppress(KeyboardInterrupt):
        page.run()


def _run(study: Path, release: str) -> bool:
    """A run has a process of its own, so that it can neither slow the page nor bring it down."""
    command = [sys.executable, "-P", "-m", "linkqa.cli", "run", str(study), f"--release={release}"]
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False)
    return ended.returncode in (0, NOT_PASSED)
