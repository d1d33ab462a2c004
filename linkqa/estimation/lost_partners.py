"""Lost matches in a file, from the lost partners of a stratified sample of its records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from linkqa.estimation.estimate import at_any_confidence, derived
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.totals import Total, estimate_total

_LEAST_LARGE_COUNT = 3


@dataclass(frozen=True, eq=False)
class Searched:
    """The answers from one stratum of records.

    `lost` has the number of partners outside the frame for each record with a decided answer.
    `mislinked` counts those that are linked to a record which is not their partner, and `surplus`
    those with a lost partner and another partner besides.
    """

    population: int
    lost: NDArray[np.int64]
    unsure: int = 0
    linked: bool = False
    mislinked: int = 0
    surplus: int = 0

    @property
    def answered(self) -> int:
        """The records whose search has an answer, the unsure ones included."""
        return len(self.lost) + self.unsure


def one_partner_total(strata: Sequence[Searched], false_links: Total) -> tuple[Total, Total]:
    """The lost matches where a record has at most one partner, and the part that links hide.

    A linked record can have a lost partner only if its link is false. A few dozen searches among
    all the links say little about so rare a thing, but the review of pairs has counted the false
    links, and the hidden matches are a share of those.
    """
    linked = [stratum for stratum in strata if stratum.linked]
    unlinked = [stratum for stratum in strata if not stratum.linked]
    if any(stratum.surplus for stratum in linked):
        return count_total(strata), count_total(linked)
    total = count_total if any(stratum.surplus for stratum in unlinked) else _binary_total
    direct, unhidden, hidden = total(strata), total(unlinked), _binary_total(linked)
    if math.isnan(false_links.estimate + unhidden.estimate) or hidden.low > false_links.high:
        return direct, hidden
    unlinked_share = unhidden.estimate / max(sum(stratum.population for stratum in unlinked), 1)
    share_of = partial(_share_of_false_links, linked, min(unlinked_share, 1))
    hidden = derived(share_of, hidden, false_links)
    return derived(_with_hidden, unhidden, hidden, direct), hidden


def part_of_one_partner_total(
    part: Sequence[Searched], whole: Sequence[Searched], hidden: Total, false_links: Total
) -> Total:
    """One group's lost matches, where a record has at most one partner.

    The group has the same share of the matches behind links as of the other lost matches. At most
    it has as many as its own false links, or that share of their upper limit if that is more.

    Args:
        part: The searches, counting only the group's lost partners.
        whole: The same, counting all.
        hidden: The matches behind links, in all groups.
        false_links: The group's false links.
    """
    unlinked = [[stratum for stratum in one if not stratum.linked] for one in (part, whole)]
    total = count_total if any(stratum.surplus for stratum in unlinked[1]) else _binary_total
    own, everyones = map(total, unlinked)
    seen, all_seen = (sum(int(s.lost.sum()) for s in one if s.linked) for one in (part, whole))
    share = (own.estimate + seen) / max(everyones.estimate + all_seen, 1)

    def with_hidden(own: Total, hidden: Total, false_links: Total) -> Total:
        behind = seen + share * (hidden.estimate - all_seen)
        most = min(hidden.high, max(false_links.high, share * hidden.high, behind))
        variance = own.variance + share**2 * hidden.variance
        best, worst = (case + behind for case in own.cases)
        return Total(own.estimate + behind, own.low + seen, own.high + most, variance, best, worst)

    return derived(with_hidden, own, hidden, false_links)


def _with_hidden(unhidden: Total, hidden: Total, direct: Total) -> Total:
    estimate = unhidden.estimate + hidden.estimate
    # The hidden part's limits are mostly bounds, not sampling error, so they add in full.
    high = max(estimate, min(unhidden.high + hidden.high, direct.high))
    best, worst = (case + hidden.estimate for case in unhidden.cases)
    variance = unhidden.variance + hidden.variance
    return Total(estimate, unhidden.low + hidden.low, high, variance, best, worst)


def _share_of_false_links(
    linked: Sequence[Searched], unlinked_share: float, direct: Total, false_links: Total
) -> Total:
    """The matches behind links: the false links, times the share of them that hide a partner.

    Few falsely linked records are searched, so that share is shrunk towards the unlinked records'.
    """
    seen = sum(stratum.mislinked for stratum in linked)
    share = (sum(int(stratum.lost.sum()) for stratum in linked) + unlinked_share) / (seen + 1)
    high = min(direct.high, false_links.high)
    estimate = min(max(share * false_links.estimate, direct.low), high)
    variance = share**2 * false_links.variance
    variance += false_links.estimate**2 * share * (1 - share) / (seen + 2)
    return Total(estimate, direct.low, high, min(variance, (high - direct.low) ** 2 / 4))


def _binary_total(strata: Sequence[Searched]) -> Total:
    if not strata:
        return Total(0.0, 0.0, 0.0, 0.0)
    return estimate_total(
        [stratum.population for stratum in strata],
        [stratum.answered for stratum in strata],
        [int(stratum.lost.sum()) for stratum in strata],
        [stratum.unsure for stratum in strata],
    )


def count_total(strata: Sequence[Searched]) -> Total:
    """The lost partners of all records, where a record may have any number.

    The *typical* count is that of the record to which a lost partner belongs, on average. A sample
    tends to miss the largest counts, so the upper limit allows for one more record of the largest
    weight with twice the typical count. An unsure record has none in the lower limit and the
    typical count in the upper. While a stratum has no answer, there is only a lower limit.
    """
    answered = [stratum for stratum in strata if stratum.answered]
    found = np.concatenate([[0], *(stratum.lost for stratum in answered)])
    typical = max(1.0, float(found @ found) / max(float(found.sum()), 1))
    size = np.array([stratum.population for stratum in answered], np.float64)
    seen = np.array([stratum.answered for stratum in answered], np.float64)
    unsure = np.array([stratum.unsure for stratum in answered], np.float64)
    sums = np.array([stratum.lost.sum() for stratum in answered], np.float64)
    squares = np.array([stratum.lost @ stratum.lost for stratum in answered], np.float64)
    large = max(2 * typical, _LEAST_LARGE_COUNT)
    fewest = Gamma.of_strata(size, seen, sums, squares)
    most = Gamma.of_strata(size, seen, sums + unsure * typical, squares + unsure * typical**2)
    best, worst = (float(limits.found + limits.mean) for limits in (fewest, most))
    decided = seen - unsure
    means = np.where(decided > 0, sums / np.maximum(decided, 1), typical / 2)
    spread = np.where(decided > 1, (squares - sums * means) / np.maximum(decided - 1, 1), means**2)
    variance = float((size * (size - decided)) @ (spread / np.maximum(decided, 1)))

    def total_at(confidence: float) -> Total:
        tail = (1 - confidence) / 2
        if len(answered) < len(strata):
            return Total(math.nan, fewest.low(tail), math.inf, math.nan)
        high = most.high(tail, errors=large)
        return Total(min(float(size @ means), high), fewest.low(tail), high, variance, best, worst)

    return at_any_confidence(total_at)


def halved(partners: Total, found: int) -> Total:
    """Matches from lost partners in a dedupe, where each match is the loss of two records.

    `found` is the number of distinct matches that the search turned up, and so a lower bound.
    """

    def half(total: Total) -> Total:
        figures = total.estimate, total.low, total.high, *total.cases
        estimate, low, high, best, worst = (max(figure / 2, found) for figure in figures)
        return Total(estimate, low, high, total.variance / 4, best, worst)

    return derived(half, partners)


def with_misses(found: Total, share: float, most: float = math.inf) -> Total:
    """A total whose upper limit holds if a search misses this `share` of the lost partners.

    The limit is the largest total of which such a search would expect to find less than one more
    than the old limit. So even a search of every record leaves room for a miss. It is not raised
    past `most`.

    >>> with_misses(Total(40, 20, 89, 100), 0.1).high
    99.0
    """

    def raised(total: Total) -> Total:
        limit = float(np.ceil(np.round((total.high + 1) / (1 - share), 9))) - 1
        return replace(total, high=max(total.high, min(limit, most)))

    return derived(raised, found) if share else found
