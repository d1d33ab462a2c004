"""Why the linker errs: how the records of its errors compare, and what blocking could add."""

from typing import Literal

from linkqa.core.saved import Omitted, Saved
from linkqa.results.estimates import Interval

Agreement = Literal["same", "similar", "different", "missing"]
"""How the two records of a pair compare in one field."""
AGREEMENTS: tuple[Agreement, ...] = ("same", "similar", "different", "missing")
PairKind = Literal["true_links", "false_links", "missed_matches", "lost_by_blocking"]


class FieldAgreement(Saved):
    """The weighted `shares` of one kind of pair in which a field compares in each way."""

    pairs: PairKind
    field: str
    shares: dict[Agreement, float]


class Pattern(Saved):
    """The errors whose records compare in one way. With no `fields`, it stands for all the rest."""

    fields: dict[str, Agreement]
    errors: Interval
    share: float


class BlockingKey(Saved):
    """A field on which two records must agree: in full, or in so many `first` characters."""

    field: str
    first: Omitted[int] = None

    def __str__(self) -> str:
        return f"the first {self.first} characters of {self.field}" if self.first else self.field


class BlockingRule(Saved):
    """A further blocking rule, and the lost matches that it `recovers` beyond the rules before it.

    `share` is of all that blocking lost. `pairs` are all that the rule proposes, and `new_pairs`
    those of them that are not candidates now. Both are estimated from samples, with no review.
    """

    keys: list[BlockingKey]
    recovers: Interval
    share: float
    pairs: int
    new_pairs: int


class Causes(Saved):
    """What the errors have in common. A kind of error that is too rare to describe is left out."""

    fields: list[FieldAgreement]
    false_links: list[Pattern]
    missed_matches: list[Pattern]
    blocking_rules: list[BlockingRule]
