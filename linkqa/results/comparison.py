"""What `linkqa compare` publishes: how a new version of a linker differs from the old."""

from typing import Literal, Self

from pydantic import Field

from linkqa.core import wording
from linkqa.core.saved import Saved
from linkqa.core.wording import counted
from linkqa.results.display import Displayed, Summary
from linkqa.results.estimates import Interval

COMPARISON = "comparison.json"
Version = Literal["old", "new"]
CHANGE_NAMES = {
    "false_links": "False links",
    "missed_matches": "Missed matches",
    "precision": "Precision",
    "recall": "Recall",
    "f": "F",
}
_VERDICTS = {
    "better": "The new version is better",
    "worse": "The new version is worse",
    "same": "The two versions are equally accurate",
    "undecided": "Neither version is clearly better",
}


class Difference(Saved):
    """The new version's figures less the old one's."""

    false_links: Interval
    missed_matches: Interval
    precision: Interval
    recall: Interval
    f: Interval


class GroupDifference(Saved):
    """The difference within one category of a subgroup variable."""

    variable: str
    category: str
    difference: Difference


class ChangedLinks(Saved):
    """The links of each version, and those that the new one `added` and `dropped`."""

    old: int
    new: int
    added: int
    dropped: int

    @property
    def changed(self) -> int:
        return self.added + self.dropped


class Comparison(Displayed):
    """comparison.json. `difference` is None until the reviews are in.

    Attributes:
        base: The version whose audit turns the changes in counts into changes in shares.
        base_release: That audit's name, if it is a release of the study. Otherwise the comparison
            drew a small sample of its own, which counts among `reviewed`.
        awaiting: The folder of each release whose sheets are still out.
        problems: The faults in their inboxes.
    """

    state: Literal["awaiting_review", "complete"]
    old: str
    new: str
    folder: str
    links: ChangedLinks
    base: Version
    base_release: str | None
    reviewed: int
    reused: int
    outstanding: int
    simulated: bool
    awaiting: list[str]
    problems: list[str]
    verdict: Literal["better", "worse", "same", "undecided"] | None = None
    difference: Difference | None = None
    subgroups: list[GroupDifference] = Field(default_factory=list)

    def with_figures(self, difference: Difference, subgroups: list[GroupDifference]) -> Self:
        """The comparison with its figures, and the verdict that the interval for F supports."""
        low, high = difference.f.low or 0, difference.f.high or 0
        unclear = "same" if difference.f.low == difference.f.high == 0 else "undecided"
        verdict = "better" if low > 0 else "worse" if high < 0 else unclear
        figures = {"verdict": verdict, "difference": difference, "subgroups": subgroups}
        return self.model_copy(update=figures)

    def next_step(self) -> str:
        """What the clerks and the operator have still to do, if anything."""
        sheets = [
            f"Have clerks fill in the sheets in {root}/review/outbox, and save them in the inbox "
            "beside it."
            for root in self.awaiting
        ]
        again = ["Then run the comparison again."] if sheets or self.problems else []
        return "\n".join([*self.problems, *sheets, *again])

    def title(self) -> str:
        """The verdict on F in a few words, or what the comparison waits for."""
        if self.verdict is None:
            return f"The comparison is waiting for {counted(self.outstanding, 'review')}"
        return _VERDICTS[self.verdict]

    def notes(self) -> list[str]:
        """What was compared, and what the figures rest on."""
        links, kind = self.links, "simulated review" if self.simulated else "review"
        compared = (
            f"The new version ({self.new}) makes {counted(links.new, 'link')}, and the old "
            f"({self.old}) {links.old:,}: it adds {links.added:,} and drops {links.dropped:,}."
        )
        if self.difference is None or not links.changed:
            return [compared]
        reused = f", of which {self.reused:,} were already held" if self.reused else ""
        audit = f"release {self.base_release}" if self.base_release else "a small audit"
        return [
            compared,
            f"The figures rest on {counted(self.reviewed, kind)}{reused}. They are the new "
            "version's less the old one's, "
            "and the verdict is on F. Precision, recall and F take their base from "
            f"{audit} of the {self.base} version. Recall and F are of the matches that it covers, "
            "and any more that the other version links.",
        ]

    def summary(self) -> Summary:
        rows = [
            (CHANGE_NAMES[name], form(found.estimate), wording.limits(found, form))
            for name, found in self.difference or ()
            for form in [change_format(name)]
        ]
        header = ("Change in", "Estimate", "95% interval") if rows else ()
        return Summary(f"{self.title()}.", header, rows, self.notes())


def change_format(name: str) -> wording.Format:
    """How the change in a count, or in a share, is written."""
    places = 0 if name in ("false_links", "missed_matches") else 4
    return lambda value: wording.signed(value, places)
