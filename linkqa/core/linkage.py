"""The kinds of linkage. Code asks a kind what it implies, and never compares its name."""

from enum import StrEnum


class LinkageKind(StrEnum):
    """One file or two, and how many true partners a record can have."""

    ONE_TO_ONE = "one_to_one"
    MANY_TO_MANY = "many_to_many"
    DEDUPE = "dedupe"

    @property
    def one_file(self) -> bool:
        """Whether both records of a pair come from one set, so that their order means nothing."""
        return self is LinkageKind.DEDUPE

    @property
    def one_partner(self) -> tuple[bool, bool]:
        """Whether a left record, and whether a right record, has at most one true partner."""
        return self.one_to_one, self.one_to_one

    @property
    def one_to_one(self) -> bool:
        """Whether every record has at most one true partner."""
        return self is LinkageKind.ONE_TO_ONE
