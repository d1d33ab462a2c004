"""What a release read, what its data contracts checked, and what looks wrong without a review."""

from linkqa.core.saved import Omitted, Saved


class InputDigest(Saved):
    """An input file, as the release pinned it."""

    name: str
    sha256: str


class InputRows(Saved):
    """An input file, as it was ingested."""

    file: str
    rows: int


class CheckedTable(Saved):
    """A file, and the rules of one suite that all its rows met."""

    suite: str
    source: str
    rows: int
    rules: list[str]


class PairCounts(Saved):
    """The linker's decisions. With links only, `non_links` is None."""

    links: int
    non_links: int | None


class Validation(Saved):
    """The data contracts that the inputs met."""

    tables: list[CheckedTable]
    rules: list[str]
    counts: PairCounts


class InputFindings(Saved):
    """Counts of oddities in the inputs. They are reported, and never refused."""

    links_without_score: int
    links_not_in_pairs: int
    links_in_large_clusters: int
    reversed_by_source: Omitted[int] = None
    reversed_by_id: Omitted[int] = None
    self_pairs: Omitted[int] = None
    mirrored_pairs: Omitted[int] = None
    mirrors_that_disagree: Omitted[int] = None
    records_linked_twice: Omitted[int] = None


class CheckedInputs(Validation):
    """All that validation reports, before any pair is ranked."""

    findings: InputFindings


class CutOffSize(Saved):
    """The number of non-links that are never sampled, and the rules that set them apart."""

    size: int
    rules: list[str]


class Findings(InputFindings):
    """The oddities in the inputs, and the links that look wrong without any review."""

    implausible_links: int
    implausible_by_reason: dict[str, int]
    implausible_file: str | None
    second_opinion: Omitted[bool] = None
    """Whether the ranking used the records' text or the agreement levels, besides the score."""


class CorrectedClusters(Saved):
    """The clusters after review, of which some were `settled` whole, `cut` or `joined`.

    The corrected links lack the `separated_links`, which cross a cut, and gain `joining_links`.
    """

    clusters: int
    settled: int
    cut: int
    joined: int
    separated_links: int
    joining_links: int


class CorrectedLinks(Saved):
    """The corrected links by their review. The `unlisted` ones are implied by a giant cluster."""

    links: int
    confirmed: int
    unsure: int
    found: int
    conflicts: int
    removed: int
    unlisted: int
    clusters: Omitted[CorrectedClusters] = None
