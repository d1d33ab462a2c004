"""The `linkqa` command. Each subcommand imports its libraries when it runs, so help is quick."""

import atexit
import gc
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Annotated

import typer

from linkqa.cli.compare import compare
from linkqa.cli.demo import demo
from linkqa.cli.estimate import estimate
from linkqa.cli.exits import BAD_INPUT, FAILURE
from linkqa.cli.init import init
from linkqa.cli.operate import close, raise_budget, sign_off
from linkqa.cli.plan import plan
from linkqa.cli.regress import regress
from linkqa.cli.review import review
from linkqa.cli.run import run
from linkqa.cli.serve import serve
from linkqa.cli.simulate import simulate
from linkqa.cli.status import status
from linkqa.cli.verify import verify
from linkqa.core.errors import InputError
from linkqa.core.version import __version__

# Typer's own tracebacks can print local variables, which here would be records.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_NEED_POSIX = (demo, run, review, raise_budget, close, sign_off, serve, compare)


def _on_posix(command: Callable[..., None]) -> Callable[..., None]:
    """The command, refused on Windows before it reads a file or starts a server."""

    @wraps(command)
    def checked(**arguments: object) -> None:
        from linkqa.release.access import require_posix

        require_posix()
        command(**arguments)

    return checked


for command in (
    demo,
    init,
    plan,
    run,
    status,
    review,
    raise_budget,
    close,
    sign_off,
    verify,
    serve,
    simulate,
    regress,
    estimate,
    compare,
):
    app.command()(_on_posix(command) if command in _NEED_POSIX else command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"linkqa {__version__}")
        raise typer.Exit


@app.callback()
def _linkqa(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure the precision and recall of a record linkage from a clerical sample."""


def main() -> None:
    """Run a command, with progress and errors on standard error."""
    # The libraries make a great many lasting objects, which the collector would scan as they load
    # and again at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # NumPy's idle threads would otherwise spin after each product, on cores that others could use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # By default SIGTERM would leave a server running, and copies of records in temporary folders.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    progress = logging.getLogger("linkqa")
    progress.setLevel(logging.INFO)
    progress.handlers, progress.propagate = [logging.StreamHandler()], False
    try:
        app(prog_name="linkqa")
    except InputError as refusal:
        typer.echo(str(refusal), err=True)
        sys.exit(BAD_INPUT)
    except OSError as failure:
        typer.echo(str(failure), err=True)
        sys.exit(FAILURE)
    except Exception as failure:
        # A library's message may quote a record, and a scheduler may keep this output.
        typer.echo("".join(traceback.format_tb(failure.__traceback__)), err=True)
        typer.echo(
            f"linkqa failed with {type(failure).__name__}. Please report the above.", err=True
        )
        sys.exit(FAILURE)
