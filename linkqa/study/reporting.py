"""The section of a study file that says what the report breaks its figures down by."""

from pydantic import Field

from linkqa.study.section import Section

POOLED = "(pooled)"
"""The category that takes in those below the minimum cell."""


class Reporting(Section):
    """Subgroups, and the smallest group of people whose label or count may be shown."""

    subgroups: tuple[str, ...] = ()
    """Columns by which to give link rates, precision and recall. Numbers and dates are banded."""
    minimum_cell: int = Field(default=10, ge=1)
    """The fewest records behind any category that is named or counted. Smaller ones are pooled."""
