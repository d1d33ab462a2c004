"""`linkqa demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A new or empty folder. [default: linkqa-demo]"),
    ] = None,
) -> None:
    """Make a synthetic linkage and run the whole lifecycle on two releases of it."""
    from linkqa.cli.demonstration import demonstrate

    raise typer.Exit(demonstrate(folder))
