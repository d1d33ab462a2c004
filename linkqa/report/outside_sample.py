"""The report on a sample that was drawn elsewhere."""

from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.core.wording import counted, interval
from linkqa.release.folder import PINS
from linkqa.report import charts
from linkqa.report.blocks import chart
from linkqa.report.page import write_short_report
from linkqa.report.sections import accuracy
from linkqa.report.verdict import gate_verdict
from linkqa.results.estimates import OutsideEstimates, measure_title
from linkqa.study.reporting import Reporting


def write_outside_report(results: OutsideEstimates, folder: Path) -> None:
    """Write report.html and its tables. A stratum of very few pairs is not named in them."""
    if any((parent / PINS).exists() for parent in (folder, *folder.absolute().parents)):
        raise InputError(f"{folder} belongs to a release. Give the report another folder.")
    least = Reporting().minimum_cell
    strata = [
        row.model_copy(update={"label": f"small stratum {row.stratum + 1}"})
        if row.population < least
        else row
        for row in results.strata
    ]
    results = results.model_copy(update={"strata": strata})
    reviewed, pairs = (sum(getattr(row, n) for row in strata) for n in ("reviewed", "population"))
    opening = [
        " ".join(f"{measure_title(n)} is {interval(one)}." for n, one in results.estimates.items()),
        f"These are 95% intervals, from reviews of {reviewed:,} of {counted(pairs, 'pair')}.",
        *results.notes(),
    ]
    blocks = [
        *chart(
            charts.headline(results),
            "Estimates with 95% intervals.",
            "A dot and a line for each measure. The next table has the same figures.",
        ),
        accuracy.measures_table(results),
        *accuracy.strata(results).blocks,
    ]
    gate = gate_verdict(results.gate) if results.gate else None
    write_short_report(folder, "A sample that was drawn elsewhere", opening, gate, blocks)
