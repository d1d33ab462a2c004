"""Errors among pairs that have no sample of their own, because links or searches own them.

Where a record has at most one partner, a true link rules out every other pair of its records. So
the matches among those pairs lie behind false links, and are found by following up the false links
of the sample. A link and its follow-ups form a cluster of a two-stage sample. So do a searched
record and the faint pairs that its search names.

Särndal, C.-E., Swensson, B. and Wretman, J. (1992). Model Assisted Survey Sampling, section 4.3.
Springer.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.pairs import LOOKALIKE_SHARE, Outcome, is_any_of
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.sample import Sample
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import ErrorSum, Total, decided_rates, tally_sum

UNSEEN_VARIANCE = 0.1
"""The part of one more error of the largest weight in the variance of recall and F.

Most samples miss the rare error in a large stratum, and so would claim too small a variance.
"""
LEAST_MATCHES_BEHIND = 0.25
"""The missed matches that an unseen false link is taken to bring, if those seen brought fewer."""

_FEWEST = [Outcome.ERROR]
_COUNTED = [Outcome.ERROR, Outcome.PENDING_ERROR]
_MOST = [*_COUNTED, Outcome.PENDING_CORRECT, Outcome.UNSURE]


@dataclass(frozen=True, eq=False)
class Followed:
    """Sums over follow-ups. Those of disjoint sets of pairs add up.

    `sums` has their number, their weights and their variances, each indexed by `Outcome`. The
    weight of the unreviewed ones is the most matches that they are allowed to hide.
    """

    sums: Floats

    @classmethod
    def nothing(cls) -> Self:
        return cls(np.zeros((3, len(Outcome))))

    @classmethod
    def by_group(
        cls,
        group: Codes,
        groups: int,
        *,
        outcome: NDArray[np.int8],
        weight: Floats,
        owner: Codes,
        owner_weight: Floats,
    ) -> list[Self]:
        """The sums of each group, from a row for each follow-up that counts. -1 is in no group."""
        waiting = outcome == Outcome.UNREVIEWED
        within = weight / np.maximum(owner_weight, 1)
        cluster = np.bincount(owner, within * is_any_of(outcome, _COUNTED))[owner]
        variance = weight * ((owner_weight - 1) * np.maximum(cluster, within) + within - 1)
        # A false link hides about one match at most, however many pairs it owns.
        weight = np.where(waiting, owner_weight / np.bincount(owner)[owner], weight)
        sums = np.zeros((groups + 1, len(Outcome), 3))
        np.add.at(sums, (group, outcome), np.stack([np.ones(len(owner)), weight, variance], 1))
        return [cls(one.T) for one in sums[:groups]]

    def __add__(self, other: Self) -> Self:
        return type(self)(self.sums + other.sums)

    def __sub__(self, other: Self) -> Self:
        return type(self)(np.maximum(np.round(self.sums - other.sums, 9), 0))

    @property
    def reviewed(self) -> int:
        return int(self.sums[0, : Outcome.UNREVIEWED].sum())

    @property
    def found(self) -> int:
        return int(self.sums[0, _COUNTED].sum())

    @property
    def estimate(self) -> float:
        return float(self.sums[1, _COUNTED].sum())

    def errors(self, tally: Tally, strata: Mask, *, size: int) -> ErrorSum:
        """The matches among `size` pairs, which lie in these of the strata that have no sample."""
        allowed = tally.stand_ins[strata]
        heaviest = max(tally.unseen.max(), allowed.weight.max())
        overlooked = float(allowed.overlooked.max()) * self.estimate
        has_estimate = not allowed.unsearched.any()

        def gamma(outcomes: list[Outcome]) -> Gamma:
            found, weight, variance = self.sums[:, outcomes].sum(axis=1)
            return Gamma(found, weight - found, variance, np.array(heaviest))

        return ErrorSum(
            self.estimate if has_estimate else math.nan,
            float(self.sums[2, _COUNTED].sum()) if has_estimate else math.nan,
            fewest=gamma(_FEWEST),
            most=gamma(_MOST),
            possible=size - float(self.sums[0, Outcome.CORRECT]),
            unknown=float(self.sums[1, Outcome.UNREVIEWED] + allowed.unanswered.max()) + overlooked,
            overlooked=overlooked,
        )


@dataclass(frozen=True)
class Duplicates:
    """Matches that share a record with a true link, so that a file holds someone twice.

    Attributes:
        confirmed: The drawn matches whose rival link was reviewed, and is true too.
        estimate: How many such pairs those stand for.
        hidden: How many more may lie among the owned pairs, where no follow-up can find them.
    """

    confirmed: int = 0
    estimate: float = 0.0
    hidden: float = 0.0


def find_duplicates(sample: Sample) -> Duplicates:
    """Estimate the duplicates, from the links that were reviewed because a rival is a match.

    A duplicate is one more copy of a record, so it scores as any match does. Were a share q of
    matches to score as low as owned pairs, D duplicates above that line would leave D q / (1 - q)
    below it. At most, q is the share of links below the line and of matches that are missed.
    """
    follow_ups, pairs = sample.follow_ups, sample.pairs
    if follow_ups is None:
        return Duplicates()
    is_true_link = sample.is_link[follow_ups.stratum] & (follow_ups.outcome == Outcome.CORRECT)
    rows = follow_ups.owner[is_true_link & (pairs.outcome[follow_ups.owner] == Outcome.ERROR)]
    estimate = float(sample.weights[rows].sum())
    if not (estimate and sample.unsampled.any()):
        return Duplicates(len(rows), estimate)
    false_links, missed = rough_errors(sample)
    missed = max(missed - estimate, 0)
    low = min(LOOKALIKE_SHARE + missed / max(sample.tally.links - false_links + missed, 1), 0.9)
    return Duplicates(len(rows), estimate, estimate * low / (1 - low))


def rough_errors(sample: Sample) -> tuple[float, float]:
    """The false links and the missed matches, as if strata with no review had none."""
    tally = sample.tally
    errors = tally.population * tally.observed_rates
    others = _found_behind(sample) + searched(sample, ~sample.is_link).estimate
    return float(errors[tally.is_link].sum()), float(errors[~tally.is_link].sum()) + others


def followed(sample: Sample, strata: Mask | None = None) -> Followed:
    """The sums over the follow-ups that count, in some strata or in all."""
    follow_ups, rows = sample.follow_ups, sample.counted_follow_ups
    if follow_ups is None or not rows.any():
        return Followed.nothing()
    owner, stratum = follow_ups.owner[rows], follow_ups.stratum[rows]
    return Followed.by_group(
        np.zeros_like(owner) if strata is None else np.where(strata[stratum], 0, -1),
        1,
        outcome=follow_ups.outcome[rows],
        weight=sample.follow_up_weights[rows],
        owner=owner,
        owner_weight=sample.weights[owner],
    )[0]


def searched(sample: Sample, strata: Mask) -> Followed:
    """The same sums over the matches that searches found, in the strata that are left to them."""
    finds = sample.finds
    if finds is None or not len(finds.stratum):
        return Followed.nothing()
    return Followed.by_group(
        np.where((strata & sample.left_to_search)[finds.stratum], 0, -1),
        1,
        outcome=np.full(len(finds.stratum), Outcome.ERROR, np.int8),
        weight=finds.weight,
        owner=finds.search,
        owner_weight=finds.weight,
    )[0]


def owning_total(sample: Sample, strata: Mask) -> Total:
    """The errors in some of a sample's strata, whether those were drawn from or followed up."""
    return _errors(sample, strata).total()


def joint_total(sample: Sample, per_false: float, per_missed: float) -> Total:
    """Estimate `per_false` x false links + `per_missed` x missed matches, with one gamma.

    Its upper limit allows for one unseen error in all, where two totals would each allow for one.
    """
    tally, unsampled = sample.tally, sample.unsampled
    links, missed = _errors(sample, sample.is_link), _errors(sample, ~sample.is_link)
    both = links.times(per_false) + missed.times(per_missed)
    if not unsampled.any():
        return _credited(both)
    brings = per_false + per_missed * max(matches_behind(sample), LEAST_MATCHES_BEHIND)
    both = both.allowing(float(links.most.weight) * brings)
    if (follow_ups := sample.follow_ups) is not None:
        # The same false links stand for both totals.
        stratum = sample.pairs.stratum[follow_ups.owner]
        matches = sample.follow_up_weights * is_any_of(follow_ups.outcome, _COUNTED)
        true_share = 1 - decided_rates(tally.decided, tally.errors)[stratum]
        covariance = float(matches @ (tally.unseen[stratum] * true_share))
        both = both.with_variance(2 * per_false * per_missed * covariance)
    return _credited(both)


def matches_behind(sample: Sample) -> float:
    """The matches among the pairs that a false link owns, on average."""
    false_links, _ = rough_errors(sample)
    return _found_behind(sample) / max(false_links, 1)


@lru_cache(maxsize=4)  # One estimate asks many times over.
def _found_behind(sample: Sample) -> float:
    return followed(sample).estimate


def _errors(sample: Sample, strata: Mask) -> ErrorSum:
    drawn = tally_sum(sample.tally.select(strata))
    if (strata & sample.trusted & ~sample.is_link).any():
        hidden = _hidden_by_wrong_ids(sample)
        drawn = replace(drawn, possible=drawn.possible + hidden, unknown=drawn.unknown + hidden)
    tally, sizes = sample.tally, sample.population
    if (owned := strata & sample.unsampled).any():
        behind = followed(sample, owned).errors(tally, owned, size=int(sizes @ owned))
        drawn += replace(behind, unknown=behind.unknown + find_duplicates(sample).hidden)
    if (faint := strata & sample.left_to_search).any():
        drawn += searched(sample, faint).errors(tally, faint, size=int(sizes @ faint))
    return drawn


def _hidden_by_wrong_ids(sample: Sample) -> int:
    """About the most missed matches that pass for non-matches, because one of their ids is wrong.

    The true links whose ids differ show how often that happens to a match.
    """
    tally, contradicted = sample.tally, sample.contradicted
    errors = tally.population * tally.observed_rates
    wrong = (tally.population - errors)[contradicted & tally.is_link & (tally.decided > 0)].sum()
    right = max(sample.population[sample.confirmed & tally.is_link].sum(), 1)
    expected = float(errors[contradicted & ~tally.is_link].sum() * wrong / right)
    return math.ceil(expected + 2 * math.sqrt(expected))


def _credited(errors: ErrorSum) -> Total:
    credit = UNSEEN_VARIANCE * float(errors.most.weight) ** 2
    return replace(errors, variance=errors.variance + credit).total()
