"""How linked records differ from unlinked ones, with small categories already pooled."""

from typing import Literal

from linkqa.core.saved import Number, Omitted, Saved


class Pooled(Saved):
    """The categories in a pool that may be named, and whether it has others."""

    named: list[str]
    others: bool


class Grouping(Saved):
    """How a column is read: its kind, any rounded edges of its bands, and its decimal mark."""

    kind: Literal["text", "code", "number", "year", "month"]
    edges: tuple[float, ...]
    mark: Literal[".", ","]


class CategoryLinkRate(Saved):
    """A category's records, and how its share of the linked differs from that of the unlinked."""

    category: str
    records: int
    linked: int
    unlinked: int
    link_rate: Number
    standardised_difference: Number


class Means(Saved):
    """A measurement's mean among linked and among unlinked records."""

    linked: Number
    unlinked: Number
    standardised_difference: Number


class FileByCategory(Saved):
    """One file's link rates by one variable."""

    file: str
    pooled: Pooled
    categories: list[CategoryLinkRate]
    means: Means | None


class VariableLinkRates(Saved):
    """A variable's groups, and each file's link rates by them. `side` is the file that has it."""

    variable: str
    side: str | None
    grouping: Grouping
    shown: list[str]
    pooled: Pooled
    files: list[FileByCategory]


class FileLinkRate(Saved):
    """The share of a file's records that are linked."""

    file: str
    records: int
    linked: int
    link_rate: float


class WhoIsMissed(Saved):
    """Link rates in each file, overall and by subgroup.

    `nameable` lists each "pass" and "match_key" that has enough records behind it to be shown.
    """

    minimum_cell: int
    nameable: Omitted[dict[str, list[str]]] = None
    files: list[FileLinkRate]
    variables: list[VariableLinkRates]

    @property
    def subgroups(self) -> list[str]:
        """The names of the variables."""
        return [one.variable for one in self.variables]
