"""What a release took from the earlier ones of its series: counts and dates alone."""

from linkqa.core.saved import Saved
from linkqa.core.wording import count, counted, sentences
from linkqa.results.estimates import MeasureName


class ReusedFrom(Saved):
    """The verdicts that one release gave. `date` is when it took in its last."""

    release: str
    date: str
    pairs: int
    searches: int


class Reuse(Saved):
    """The verdicts that count again, and a check on those that were rotated out.

    Attributes:
        sources: The releases that gave them, oldest first.
        rechecked: The pairs that were reviewed afresh, though an earlier verdict stood.
        differed: Those of them that came out otherwise.
    """

    sources: list[ReusedFrom]
    rechecked: int
    differed: int

    @property
    def pairs(self) -> int:
        return sum(source.pairs for source in self.sources)

    @property
    def searches(self) -> int:
        return sum(source.searches for source in self.sources)

    def __str__(self) -> str:
        if not self.sources:
            return "No earlier verdict could be reused."
        oldest, searches = self.sources[0], counted(self.searches, "search", "searches")
        return sentences(
            f"Earlier verdicts answer for {counted(self.pairs, 'pair')}"
            + (f" and {searches}." if self.searches else "."),
            f"{'The oldest' if self.sources[1:] else 'They'} come from release {oldest.release}, "
            f"which was reviewed up to {oldest.date}.",
        )

    def check(self) -> str:
        """How the fresh reviews compare with the verdicts that they replace, if any did."""
        if not self.rechecked:
            return ""
        return (
            f"{counted(self.rechecked, 'pair', 'pairs')} with an earlier verdict had a fresh "
            f"review, and {count(self.differed) if self.differed else 'none'} came out otherwise."
        )


class Overlap(Saved):
    """The correlation of each estimate with that of `release`, which shared part of the sample."""

    release: str
    correlations: dict[MeasureName, float]
