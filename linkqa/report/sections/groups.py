"""What the tables of passes, match keys and subgroups have in common."""

from collections.abc import Sequence

from linkqa.core.wording import sentences
from linkqa.report.sums import against_the_headline
from linkqa.report.table import UNRELIABLE, Column, Table, is_unreliable
from linkqa.results.breakdowns import Group, GroupMeasure
from linkqa.results.release import Results


def group_table(
    name: str,
    caption: str,
    columns: Sequence[Column[Group]],
    rows: Sequence[Group],
    results: Results,
) -> Table[Group]:
    """A table that stresses the groups that fare worst, and explains the marks that it uses."""
    shown = [found for row in rows for found in _shown(row)]
    note = sentences(
        "A row in bold is less accurate than the other rows together, by more than sampling error."
        if any(map(_is_lower, rows))
        else None,
        f"{UNRELIABLE} Unreliable: too uncertain to quote without its interval."
        if any(map(is_unreliable, shown))
        else None,
        "A row in which no pair of a side was reviewed has limits, but no rate, for that side."
        if any(found.estimate is None for found in shown) and not results.pairs_cut
        else None,
        "Non-links in the cut-off are in no row."
        if results.cut_off.size and any(row.missed_matches for row in rows)
        else None,
        against_the_headline(results, rows),
    )
    return Table(name, caption, columns, rows, note, stress=_is_lower)


def _shown(row: Group) -> list[GroupMeasure]:
    return [found for name, found in row.estimates.items() if name != "f"]


def _is_lower(row: Group) -> bool:
    return any(found.against_rest == "lower" for found in _shown(row))
