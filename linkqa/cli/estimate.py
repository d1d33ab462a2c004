"""`linkqa estimate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from linkqa.cli.exits import NOT_PASSED
from linkqa.cli.options import AsJson

Least = Annotated[float | None, typer.Option(metavar="LEAST", help="What the gate requires.")]


def estimate(
    sample: Annotated[
        Path,
        typer.Argument(
            metavar="SAMPLE", help="A row for each reviewed pair: stratum, link and verdict."
        ),
    ],
    strata: Annotated[
        Path | None,
        typer.Option(
            metavar="SIZES",
            help="Each stratum and its pairs. Left out, the sample needs a sampling_weight.",
        ),
    ] = None,
    links: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The links, for a sample with ids in place of link."),
    ] = None,
    precision: Least = None,
    recall: Least = None,
    f: Least = None,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write report.html and its tables here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate accuracy from a sample that was drawn elsewhere."""
    from linkqa.interface import outside_sample

    least = {"precision": precision, "recall": recall, "f": f}
    require = {name: value for name, value in least.items() if value is not None}
    found = outside_sample.estimate(sample, strata, links=links, require=require, report=report)
    typer.echo(json.dumps(found.as_json(), indent=2) if as_json else found)
    if found.gate and found.gate.result != "pass":
        raise typer.Exit(NOT_PASSED)
