"""`linkqa serve`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from linkqa.core.errors import InputError


def serve(
    studies: Annotated[list[Path], typer.Argument(metavar="STUDY...", help="The study files.")],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of the UI.")] = 4200,
    every: Annotated[float, typer.Option(min=1, help="Seconds between sweeps.")] = 120,
    quiet: Annotated[
        float, typer.Option(min=0, help="Seconds for which an input must have stood unchanged.")
    ] = 60,
) -> None:
    """Start a Prefect server with its UI, and run the scheduled deployments."""
    from linkqa.study.load import study_name

    named = {study_name(path): path.absolute() for path in studies}
    if len(named) < len(studies):
        raise InputError("Two of these study files have the same name. Give each its own.")
    from linkqa.flows.deployments import serve_studies
    from linkqa.flows.server import running_server
    from linkqa.tasks.board import show_board

    # SIGTERM is how a service manager ends a service, so here it is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with running_server(host, port) as server:
        typer.echo(f"The Prefect UI is at {server.address}")
        typer.echo(f"Sign in with the text in {server.password_source}.")
        for name, path in named.items():
            typer.echo(f"The board of {name} is at {server.address}{show_board(path)}")
        typer.echo(
            f"Sweeping {', '.join(named)} every {every:g} s. Ctrl-C stops, and loses nothing."
        )
        serve_studies(named, every_seconds=every, quiet_seconds=quiet)
