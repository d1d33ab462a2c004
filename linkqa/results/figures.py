"""What is known of a release at any point of its review: its progress, and its estimates."""

from typing import Literal

from pydantic import Field

from linkqa.core.linkage import LinkageKind
from linkqa.core.saved import Omitted, Saved
from linkqa.core.wording import counted, listed
from linkqa.results.entities import ClusterSizes, Entities
from linkqa.results.estimates import EstimatedMeasure, SampleEstimates
from linkqa.results.review import Awaited, ReviewSummary
from linkqa.results.search import Bounds, CutOffWhatIf, PairsCut, Search

ANYONE = "anyone"
_AWAITED = {
    "pairs": ("pair", "pairs"),
    "repeats": ("repeat review", "repeat reviews"),
    "searches": ("record search", "record searches"),
}


class Progress(Saved):
    """Which release this is, and how far its review has come.

    `held_by` counts each reviewer's outstanding reviews, and `held_from` has the batch of the
    oldest. Reviews that were dealt to nobody in particular are held by `ANYONE`.
    """

    format_version: int
    name: str
    release: str
    linkage: LinkageKind
    state: Literal["awaiting_review", "complete"]
    revision: int | None
    release_dir: str
    round: int
    budget: int
    reviewed: int
    decisions: Omitted[int] = None
    sittings: Omitted[int] = None
    outstanding: int
    awaited: Awaited
    held_by: dict[str, int] = Field(default_factory=dict)
    held_from: dict[str, int] = Field(default_factory=dict)
    links: int
    non_links: int | None
    simulated: bool
    seed: int

    def effort(self) -> str:
        """What the review has cost so far, as a sentence or two."""
        reviewed = f"{self.reviewed:,} pairs reviewed, of a budget of {self.budget:,}."
        if not (self.decisions and self.sittings):
            return reviewed
        asked = f"{counted(self.decisions, 'decision')} in {counted(self.sittings, 'sitting')}"
        return f"{reviewed} Clerks have been asked for {asked}."

    def waiting_for(self) -> str:
        """What a release that awaits review is waiting for, as a sentence."""
        counts = [counted(count, *_AWAITED[kind]) for kind, count in self.awaited if count]
        return f"Round {self.round} is waiting for {listed(counts)}."


class Figures(SampleEstimates):
    """The estimates, with all that is known of the matches outside the sampled pairs."""

    search: Search | None
    bounds: Bounds
    cut_off: CutOffWhatIf
    pairs_cut: PairsCut | None = None
    own_scale: bool = False
    cluster_sizes: Omitted[ClusterSizes] = None
    entities: Omitted[Entities] = None

    @property
    def recall_overall(self) -> EstimatedMeasure | None:
        """The share of all matches that are linked. None unless records were searched."""
        return self.estimates.get("recall_overall")

    @property
    def f_overall(self) -> EstimatedMeasure | None:
        """The harmonic mean of precision and overall recall. None unless records were searched."""
        return self.estimates.get("f_overall")

    @property
    def bcubed_precision(self) -> EstimatedMeasure | None:
        """The mean share of a record's cluster that is its own person. None without clusters."""
        return self.estimates.get("bcubed_precision")

    @property
    def bcubed_recall(self) -> EstimatedMeasure | None:
        """The mean share of a record's person that is in its cluster. None without clusters."""
        return self.estimates.get("bcubed_recall")


class ReviewedFigures(Figures, Progress):
    """A release's figures, with the quality of the review that they rest on."""

    review: ReviewSummary
