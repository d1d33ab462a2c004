"""The kinds of linkage. Code asks a kind what it implies, and never compares its name."""

from enum import StrEnum


class LinkageKind(StrEnum):
    """One file or two, and how many true partners a record can have."""

    ONE_TO_ONE = "one_to_one"
    MANY_TO_ONE = "many_to_one"
    """Left records may share a partner, and each has at most one."""
    ONE_TO_MANY = "one_to_many"
    MANY_TO_MANY = "many_to_many"
    DEDUPE = "dedupe"
    ACROSS_SOURCES = "across_sources"

    @property
    def one_file(self) -> bool:
        """Whether both records of a pair come from one set, so that their order means nothing."""
        return self in (LinkageKind.DEDUPE, LinkageKind.ACROSS_SOURCES)

    @property
    def across_sources(self) -> bool:
        """Whether the set is several files stacked, and no pair within one of them is sought."""
        return self is LinkageKind.ACROSS_SOURCES

    @property
    def has_persons(self) -> bool:
        """Whether one record's partners are all the other records of its person."""
        return self.one_file or any(self.one_partner)

    @property
    def one_partner(self) -> tuple[bool, bool]:
        """Whether a left record, and whether a right record, has at most one true partner."""
        return self.has_one_partner("left"), self.has_one_partner("right")

    def has_one_partner(self, file: str) -> bool:
        """Whether a record of the "left" or the "right" file has at most one true partner."""
        shared = LinkageKind.MANY_TO_ONE if file == "left" else LinkageKind.ONE_TO_MANY
        return self.one_to_one or self is shared

    @property
    def one_to_one(self) -> bool:
        """Whether every record has at most one true partner."""
        return self is LinkageKind.ONE_TO_ONE
