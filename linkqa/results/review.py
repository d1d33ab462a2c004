"""How the clerical review went: counts and rates alone, with no comment, id or record value."""

from typing import Literal

from linkqa.core.saved import Number, Omitted, Saved
from linkqa.results.estimates import MeasureName

Case = Literal["best_case", "worst_case", "recurring_slips"]
"""A supposition about the verdicts that are most in doubt."""


class Awaited(Saved):
    """The reviews that clerks have yet to return."""

    pairs: int
    repeats: int
    searches: int


class Reviewer(Saved):
    """One clerk's reviews, and their agreement with a second review of the same pair."""

    reviewer: str
    reviews: int
    unsure: int
    reviewed_twice: int
    agreement: Number
    kappa: Number


class ReviewSummary(Saved):
    """How far the clerks agree, and what the estimates would be where there is doubt."""

    simulated: bool
    lone_reviewer: bool
    allows_for_slips: Omitted[bool] = None
    reviews: int
    searches: int
    repeats: int
    independent_repeats: int
    reviewed_twice: int
    agreement: Number
    kappa: Number
    raw_agreement: Number
    by_reviewer: list[Reviewer]
    unsure: int
    disputed: int
    pending: int
    overturned: int
    changed: int
    closed_outstanding: int
    sensitivity: dict[Case, dict[MeasureName, Number]]
    by_clerks: int | None = None
    """The `reviews` that were not simulated."""
    reused_from_clerks: Omitted[int] = None
    """The verdicts that clerks gave in an earlier release, and that count in this one."""

    @property
    def partly_simulated(self) -> bool:
        """Whether clerks gave some verdicts, and a table of true pairs others."""
        return self.simulated and bool(self.by_clerks or self.reused_from_clerks)


class ClerkFields(Saved):
    """The fields that clerks are shown, and those withheld, each with the reason."""

    shown: list[str]
    withheld: dict[str, str]
