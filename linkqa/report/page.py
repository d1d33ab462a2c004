"""A release's report, written from its results alone. The same results give the same bytes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from linkqa.core.wording import capitalised
from linkqa.release.folder import REPORT
from linkqa.report import names, summary
from linkqa.report.blocks import Block
from linkqa.report.images import svg_data_uri
from linkqa.report.methods import methods
from linkqa.report.sections import (
    accuracy,
    causes,
    checks,
    coverage,
    entities,
    history,
    known,
    models,
    people,
    tuning,
)
from linkqa.report.table import Table
from linkqa.report.verdict import Verdict, release_verdict
from linkqa.results.cautions import Caution
from linkqa.results.release import Results

TABLES = "tables"
_SECTIONS = (
    accuracy.estimates,
    entities.persons,
    entities.sources,
    accuracy.strata,
    tuning.passes,
    coverage.outside_the_sample,
    people.who_is_missed,
    causes.causes,
    tuning.thresholds,
    tuning.calibration,
    checks.review,
    known.known,
    history.reuse,
    checks.inputs,
    models.predictors,
    models.regressions,
    history.trend,
    methods,
    history.provenance,
)


def write_report(results: Results | Mapping[str, Any], folder: Path) -> None:
    """Write a release's report.

    Args:
        results: A revision's results, or the contents of its results.json. Other keys, such as the
            `sign_off` that `advance` adds, are passed over.
        folder: Where to write report.html. Each of its tables goes into `folder`/tables as CSV.
    """
    results = Results.model_validate(results, extra="ignore")
    sections = [section for build in _SECTIONS if (section := build(results)).blocks]
    _write(
        folder,
        "report.html",
        [block for section in sections for block in section.blocks],
        results=results,
        linkage=capitalised(names.LINKAGES[results.linkage]),
        opening=summary.opening(results),
        gate=release_verdict(results),
        headlines=summary.headlines(results),
        cautions=results.cautions(),
        sections=sections,
    )


def write_short_report(
    folder: Path,
    title: str,
    opening: Sequence[str],
    gate: Verdict | None,
    blocks: Sequence[Block],
) -> None:
    """Write a report of one page, with its tables, for figures that belong to no release."""
    _write(folder, "short.html", blocks, title=title, opening=opening, gate=gate)


def _write(folder: Path, template: str, blocks: Sequence[Block], **parts: object) -> None:
    (folder / TABLES).mkdir(parents=True, exist_ok=True)
    for block in blocks:
        if isinstance(block, Table):
            block.write_csv(folder / TABLES / f"{block.name}.csv")
    environment = Environment(
        loader=PackageLoader("linkqa.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["caution"] = lambda block: isinstance(block, Caution)
    environment.filters["svg_data_uri"] = svg_data_uri
    page = environment.get_template(template).render(blocks=blocks, **parts)
    (folder / REPORT).write_bytes(page.encode())
