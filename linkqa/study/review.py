"""The section of a study file that says how clerks get their pairs."""

from typing import Literal

from pydantic import Field

from linkqa.study.section import Section


class Review(Section):
    """Who reviews, in which format, and how their verdicts are checked."""

    format: Literal["csv", "xlsx", "crow"] = "csv"
    reviewers: tuple[str, ...] = ()
    fields: tuple[str, ...] | None = None
    repeats: bool = True
    repeat_share: float = Field(0.05, ge=0, le=1)
    group: str | None = None
    overdue_days: float = Field(14, gt=0)
