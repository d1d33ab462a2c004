"""A table's rows add up to the headline figure, or its note says why they do not."""

from collections.abc import Sequence

from linkqa.core.json_object import Json
from linkqa.core.wording import count
from linkqa.report.blocks import sentences
from linkqa.report.table import MOST_ROWS_SHOWN

_TOTALS = {"false_links": "false links", "missed_matches": "missed matches"}
_INVERSE_DESIGNS = ("inverse", "stratified_inverse")


def against_the_headline(results: Json, rows: Sequence[Json], *, are_strata: bool = False) -> str:
    """Say where the `false_links` or `missed_matches` of the rows do not sum to the release's."""
    said = []
    for key, noun in _TOTALS.items():
        parts = [row[key]["estimate"] for row in rows if key in row]
        whole = results["totals"].get(key, {}).get("estimate")
        if not parts or whole is None or None in parts:
            continue
        if abs(sum(parts) - whole) >= 0.5:
            said.append(
                f"The rows' {noun} add up to {count(sum(parts))}, against {count(whole)} for the "
                f"whole linkage, because {_reason(results, are_strata=are_strata)}."
            )
        elif len(rows) <= MOST_ROWS_SHOWN and sum(map(round, parts)) != round(whole):
            said.append(f"The rows' {noun} add up to {count(whole)} before they are rounded.")
    return sentences(*said)


def _reason(results: Json, *, are_strata: bool) -> str:
    known = (
        "each row is held to what is known of it: a row that was reviewed in full is counted, and "
        "no row has more errors than pairs that could be wrong"
    )
    if are_strata or results["target"]["method"] not in _INVERSE_DESIGNS:
        return known
    return f"only the whole allows for sampling having stopped on an error, and {known}"
