"""Lost matches: the true pairs that no sample of candidate pairs can see."""

from typing import Literal

from linkqa.core.saved import Number, Omitted, Saved
from linkqa.results.estimates import EstimatedTotal, MeasureName

PairsCut = Literal["no_non_links", "no_low_scores", "few_non_links", "stated"]
"""What shows that the linker dropped its low-scoring pairs."""
Refutation = Literal["two_partners", "too_few_false_links", "too_many_matches"]
"""What shows that a linkage is not one to one."""


class SearchedStratum(Saved):
    """The search among linked, or among unlinked, records."""

    label: str
    population: int
    searched: int
    unsure: int
    lost_partners: int


class Search(Saved):
    """A search for the partners of sampled records. False links hide those `behind_links`.

    The upper limit of `lost` holds if the search missed the share `misses_allowed` of them.
    """

    file: str
    records: int
    searched: int
    unsure: int
    found: int
    found_in_cut_off: int
    contradict_one_to_one: int
    lost: EstimatedTotal
    behind_links: EstimatedTotal | None
    strata: list[SearchedStratum]
    caveat: str
    misses_allowed: Omitted[float] = None


class BreakEven(Saved):
    """The most `lost` matches at which a measure's estimate is still as high as `required`."""

    required: float
    lost: Number


class Bounds(Saved):
    """What the sizes of the files say of overall recall, with no search."""

    most_matches: int | None
    recall_at_least: Number
    recall_if_all_match: Number
    break_even: dict[MeasureName, BreakEven]
    one_to_one_refuted: Refutation | None = None


class CutOffWhatIf(Saved):
    """Recall and F if the non-links that were never sampled held matches at `rate`."""

    size: int
    rate: Number
    matches: Number
    recall: Number
    f: Number
