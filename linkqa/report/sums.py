"""A table's rows add up to the headline figure, or its note says why they do not."""

from collections.abc import Sequence

from linkqa.core.wording import count, sentences
from linkqa.report import names
from linkqa.report.table import MOST_ROWS_SHOWN
from linkqa.results.breakdowns import Group
from linkqa.results.estimates import EstimatedTotal, SampleEstimates, StratumEstimate

_INVERSE_DESIGNS = ("inverse", "stratified_inverse")


def against_the_headline(results: SampleEstimates, groups: Sequence[Group] | None = None) -> str:
    """Say where the errors of the groups, or else of the strata, do not sum to the release's."""
    rows = results.strata if groups is None else groups
    said = []
    for side, whole in (
        ("link", results.totals.false_links),
        ("non_link", results.totals.missed_matches),
    ):
        totals = [total for row in rows if (total := _errors(row, side))]
        parts = [total.estimate for total in totals if total.estimate is not None]
        if whole is None or whole.estimate is None or not 0 < len(parts) == len(totals):
            continue
        add_up = f"The rows' {names.ERRORS[side]} add up to"
        if abs(sum(parts) - whole.estimate) >= 0.5:
            said.append(
                f"{add_up} {count(sum(parts))}, against {count(whole.estimate)} for the whole "
                f"linkage, because {_reason(results, are_strata=groups is None)}."
            )
        elif len(rows) <= MOST_ROWS_SHOWN and sum(map(round, parts)) != round(whole.estimate):
            said.append(f"{add_up} {count(whole.estimate)} before they are rounded.")
    return sentences(*said)


def _errors(row: Group | StratumEstimate, side: str) -> EstimatedTotal | None:
    if isinstance(row, Group):
        return row.false_links if side == "link" else row.missed_matches
    return row.total if row.side == side else None


def _reason(results: SampleEstimates, *, are_strata: bool) -> str:
    known = (
        "each row is held to what is known of it: a row that was reviewed in full is counted, and "
        "no row has more errors than pairs that could be wrong"
    )
    if are_strata or results.target.method not in _INVERSE_DESIGNS:
        return known
    return f"only the whole allows for sampling having stopped on an error, and {known}"
