"""The report on a comparison of two versions of a linker."""

from pathlib import Path

from linkqa.core.wording import interval
from linkqa.report.page import write_short_report
from linkqa.report.table import Column, Estimated, Table
from linkqa.report.verdict import Verdict
from linkqa.results.comparison import CHANGE_NAMES, Comparison, GroupDifference, change_format
from linkqa.results.estimates import GateResult

_LOOKS: dict[str, GateResult] = {"better": "pass", "worse": "fail"}


def write_comparison_report(found: Comparison, folder: Path) -> None:
    """Write report.html, and its table as CSV, for a comparison that is complete."""
    if found.difference is None:
        raise ValueError("the comparison is still waiting for reviews")
    whole = GroupDifference(variable="", category="All", difference=found.difference)
    table = Table[GroupDifference](
        "differences",
        "The new version less the old, with 95% intervals.",
        [
            Column("group", "Records", of=lambda row: f"{row.variable} {row.category}".strip()),
            *(
                Estimated(f"difference.{name}", title, change_format(name))
                for name, title in CHANGE_NAMES.items()
            ),
        ],
        [whole, *found.subgroups],
        stress=lambda row: row is whole and bool(found.subgroups),
    )
    reasons = [
        f"{CHANGE_NAMES[name]}: {interval(change, change_format(name))}."
        for name, change in found.difference
    ]
    verdict = Verdict(_LOOKS.get(found.verdict or "", "inconclusive"), found.title(), reasons)
    write_short_report(folder, "Two versions of a linker", found.notes(), verdict, [table])
