"""Parameters that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudyFile = Annotated[
    Path, typer.Argument(metavar="STUDY", help="The study file.", show_default=False)
]
ReleaseName = Annotated[
    str | None,
    typer.Option(
        "--release",
        metavar="NAME",
        help="Which release, where the input paths hold {release}.",
        show_default=False,
    ),
]
Truth = Annotated[
    Path | None,
    typer.Option(help="Answer every review from this table of true pairs (id_l, id_r)."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The code page of files that are not Unicode, such as cp1250, in place of a guess.",
    ),
]
