"""Strata: all that a design sees of a linkage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Mask
from linkqa.core.pairs import Known, Outcomes, Side
from linkqa.estimation.sample import FollowUps, Sample, Units
from linkqa.estimation.tally import Tally


@dataclass(frozen=True)
class Stratum:
    """Pairs that are sampled at one rate. Each side lists its strata riskiest first.

    Args:
        side: The linker's decision on these pairs.
        label: The name that reports show.
        population: The number of pairs.
        group: Shared by the successive bands of one ranking, which then borrow from each other's
            rates when a round is planned.
        prior_rate: An error rate known before any review: supplied, predicted or from an earlier
            release.
        twin: Which half this is, in a design that halves each stratum at random.
        owned: Whether links rule its pairs out, so that it needs no sample of its own.
        known: What trusted ids or known verdicts say of its pairs, if they settle them.
        faint: Whether the record search covers its pairs, so that it needs no sample either.
    """

    side: Side
    label: str
    population: int
    group: str = ""
    prior_rate: float | None = None
    twin: int = 0
    owned: bool = False
    known: Known | None = None
    faint: bool = False


def stratified_sample(
    strata: Sequence[Stratum], outcomes: Outcomes, follow_ups: FollowUps | None = None
) -> Sample:
    """The sample with these outcomes in each stratum. No outcomes means that none was issued."""
    if len(outcomes) not in (0, len(strata)):
        raise ValueError(f"expected outcomes for {len(strata)} strata, found {len(outcomes)}")
    is_link = np.array([stratum.side == "link" for stratum in strata], dtype=np.bool_)
    population = np.array([stratum.population for stratum in strata], dtype=np.int64)
    owned = np.array([stratum.owned for stratum in strata], dtype=np.bool_)
    pairs = Units.from_outcomes(outcomes)
    known = [stratum.known for stratum in strata]
    faint = np.array([stratum.faint for stratum in strata], dtype=np.bool_)
    return Sample(
        is_link,
        population,
        pairs,
        not is_link.all(),
        follow_ups,
        owned=owned,
        known=known,
        faint=faint,
    )


def owned_per_link(strata: Sequence[Stratum]) -> float:
    """The pairs that a link owns, on average."""
    links = sum(one.population for one in strata if one.side == "link")
    return sum(one.population for one in strata if one.owned) / max(links, 1)


def tally_outcomes(strata: Sequence[Stratum], outcomes: Outcomes) -> Tally:
    """Count each stratum's outcomes."""
    return stratified_sample(strata, outcomes).tally


def safest_non_links(strata: Sequence[Stratum]) -> Mask:
    """The last band of non-links that is always sampled. With twins, that is two strata."""
    sampled = (
        one for one in strata if one.population and not (one.owned or one.faint or one.known)
    )
    labels = [one.label for one in sampled if one.side == "non_link"]
    return np.array([one.side == "non_link" and one.label in labels[-1:] for one in strata], bool)
