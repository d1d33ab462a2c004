"""`linkqa regress`: fit linked data that came without a release."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from linkqa.cli.options import AsJson, Encoding
from linkqa.core.errors import InputError


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def regress(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="One row a link or record: CSV, Parquet, Excel, Stata, SPSS or SAS.",
        ),
    ],
    formula: Annotated[str, typer.Argument(metavar="FORMULA", help='Such as "y ~ x + C(group)".')],
    precision: Annotated[
        str | None, _option("SHARE|COLUMN", "The share of links that are right.")
    ] = None,
    error_rate: Annotated[
        str | None, _option("SHARE|COLUMN", "The share of links that are false.")
    ] = None,
    rates: Annotated[
        Path | None,
        _option("FILE", "One row a block or stratum: precision, audited, recall, matches."),
    ] = None,
    audited: Annotated[
        str | None, _option("COUNT|COLUMN", "How many links were checked for each rate.")
    ] = None,
    known_rates: Annotated[
        bool, typer.Option("--known-rates", help="The rates are exact, not from an audit.")
    ] = False,
    block: Annotated[str | None, _option("COLUMN", "Groups that false links never cross.")] = None,
    stratum: Annotated[
        str | None, _option("COLUMN", "Groups that share one audit. By default, the blocks.")
    ] = None,
    verdict: Annotated[
        str | None,
        _option("COLUMN", "A random audit's verdicts: 1 right, 0 false, empty if not reviewed."),
    ] = None,
    recall: Annotated[
        str | None, _option("SHARE|COLUMN", "The share of true matches that were linked.")
    ] = None,
    matches: Annotated[
        str | None, _option("COUNT|COLUMN", "How many true matches were checked for each recall.")
    ] = None,
    linked: Annotated[
        str | None, _option("COLUMN", "With a row a record: 1 if it has a partner, and 0 if not.")
    ] = None,
    links_only: Annotated[
        bool, typer.Option("--links-only", help="Every row is a link, whatever its response.")
    ] = False,
    cluster: Annotated[
        str | None, _option("COLUMN", "Rows that are not independent, such as one person's.")
    ] = None,
    population: Annotated[
        Path | None, _option("FILE", "The whole register, if the links are a sample of it.")
    ] = None,
    family: Annotated[
        str,
        typer.Option(metavar="NAME", help="gaussian, logistic, poisson, cox, total, mean or rate."),
    ] = "gaussian",
    ties: Annotated[
        Literal["breslow", "efron"], typer.Option(help="How a Cox model takes tied events.")
    ] = "breslow",
    estimator: Annotated[
        list[str] | None, _option("NAME", "Another estimator to fit. May be repeated.")
    ] = None,
    minimum_cell: Annotated[
        int, typer.Option(metavar="COUNT", min=1, help="Pool categories with fewer rows.")
    ] = 10,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Fit a regression to a linked file, corrected for its false links and missed matches."""
    from linkqa.cli.regress_file import FileLinkage, describe, fit_file

    linkage = FileLinkage(
        precision=precision,
        error_rate=error_rate,
        audited=audited,
        known_rates=known_rates,
        rates=rates,
        block=block,
        stratum=stratum,
        verdict=verdict,
        recall=recall,
        matches=matches,
        linked=linked,
        links_only=links_only,
    )
    fitted = fit_file(
        file,
        formula,
        linkage,
        family=family,
        estimators=estimator or (),
        population=population,
        minimum_cell=minimum_cell,
        cluster=cluster,
        ties=ties,
        encoding=encoding,
    )
    typer.echo(fitted.model_dump_json(indent=2) if as_json else describe(fitted))
    if refusals := fitted.refusals:
        raise InputError("\n".join(f"{name} was refused. {why}" for name, why in refusals.items()))
