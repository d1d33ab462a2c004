"""A release's report, written from its results alone. The same results give the same bytes."""

from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from linkqa.core.json_object import Json
from linkqa.release.folder import REPORT
from linkqa.report import names, summary
from linkqa.report.blocks import Section
from linkqa.report.cautions import cautions
from linkqa.report.images import svg_data_uri
from linkqa.report.methods import methods
from linkqa.report.sections import accuracy, checks, coverage, history, models, people, tuning
from linkqa.report.table import Table

TABLES = "tables"
_SECTIONS = (
    accuracy.estimates,
    accuracy.strata,
    tuning.passes,
    coverage.outside_the_sample,
    people.who_is_missed,
    tuning.thresholds,
    tuning.calibration,
    checks.review,
    checks.inputs,
    models.predictors,
    models.regressions,
    history.trend,
    methods,
    history.provenance,
)


def write_report(results: Json, folder: Path) -> None:
    """Write report.html into `folder`, and each of its tables as CSV into `folder`/tables."""
    sections = [section for build in _SECTIONS if (section := build(results)).blocks]
    (folder / TABLES).mkdir(parents=True, exist_ok=True)
    for table in _tables(sections):
        table.write_csv(folder / TABLES / f"{table.name}.csv")
    (folder / REPORT).write_bytes(_render(results, sections).encode())


def _tables(sections: list[Section]) -> Iterator[Table]:
    return (block for one in sections for block in one.blocks if isinstance(block, Table))


def _render(results: Json, sections: list[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("linkqa.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg_data_uri"] = svg_data_uri
    return environment.get_template("report.html").render(
        results=results,
        linkage=names.capitalised(names.LINKAGES[results["linkage"]]),
        opening=summary.opening(results),
        gate=summary.gate(results),
        headlines=summary.headlines(results),
        cautions=cautions(results),
        sections=sections,
    )
