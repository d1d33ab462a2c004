"""The section of a study file that says what the report breaks its figures down by."""

from pydantic import Field

from linkqa.study.section import Section


class Reporting(Section):
    """Subgroups, and the smallest group of people whose label or count may be shown."""

    subgroups: tuple[str, ...] = ()
    minimum_cell: int = Field(10, ge=1)
