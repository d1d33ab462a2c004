"""Errors in a domain: a pass, a subgroup or a range of scores, which cuts across the strata.

Risky strata are sampled most, so the share of errors among a domain's reviewed pairs is far too
high. Instead each error in the domain counts for as many pairs as a review of its stratum does.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from linkqa.core.arrays import Counts, Mask
from linkqa.core.pairs import Outcome, Side
from linkqa.estimation.estimate import Estimate, derived
from linkqa.estimation.measures import Measure, measure_at, measures
from linkqa.estimation.owned import Followed
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import (
    NO_ERRORS,
    ErrorSum,
    Total,
    add_totals,
    decided_rates,
    error_sum,
    no_more_than,
)

ISSUED_OUTCOMES = len(Outcome) - 1
"""Every outcome but UNREVIEWED. Their values index the last axis of `Domain.outcomes`."""


@dataclass(frozen=True, eq=False)
class Domain:
    """Some of the frame's pairs: how many each stratum holds, and how their reviews came out.

    `outcomes` counts the drawn pairs, and `followed` sums the follow-ups and the search's finds.
    """

    sizes: Counts
    outcomes: Counts
    followed: Followed = field(default_factory=Followed.nothing)

    @classmethod
    def empty(cls, strata: int) -> Self:
        """The domain with no pairs, in a frame of this many strata."""
        return cls(np.zeros(strata, np.int64), np.zeros((strata, ISSUED_OUTCOMES), np.int64))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.sizes + other.sizes, self.outcomes + other.outcomes, self.followed + other.followed
        )

    def __sub__(self, other: Self) -> Self:
        return type(self)(
            self.sizes - other.sizes, self.outcomes - other.outcomes, self.followed - other.followed
        )


@dataclass(frozen=True)
class DomainErrors:
    """The links, or the non-links, of a domain. `found` counts the errors among those reviewed."""

    size: int
    reviewed: int
    found: int
    total: Total


def domain_errors(tally: Tally, domain: Domain, side: Side) -> DomainErrors:
    """Estimate a domain's false links or missed matches. `tally` is of the whole sample.

    Only the strata that hold members of the domain widen its interval, and no figure exceeds the
    members that could be errors. An unsure pair counts at its stratum's decided rate, so that the
    estimates of domains that partition the frame add up to the frame's.
    """
    held = (tally.is_link == (side == "link")) & (domain.sizes > 0)
    drawn = held & (tally.population > 0)
    outcomes, size = domain.outcomes[drawn], int(domain.sizes[held].sum())
    errors, followed = _drawn_errors(tally, domain, drawn), Followed.nothing()
    settled = int(domain.sizes[held & (tally.settled > 0)].sum())
    if owned := size - settled - int(domain.sizes[drawn].sum()):
        followed = domain.followed
        errors += followed.errors(tally, held, size=owned)
    return DomainErrors(
        size=size,
        reviewed=int(outcomes.sum()) + followed.reviewed,
        found=int(outcomes[:, [Outcome.ERROR, Outcome.PENDING_ERROR]].sum()) + followed.found,
        total=errors.total(most=float(size - settled - outcomes[:, Outcome.CORRECT].sum())),
    )


def errors_within(
    tally: Tally, domain: Domain, within: Domain, side: Side, *, size: int | None = None
) -> DomainErrors:
    """As `domain_errors`, for a domain whose sizes by stratum are not known.

    It is known to lie `within` another, whose strata all widen its interval. `size` is its own, if
    that is known.
    """
    found = domain_errors(tally, replace(domain, sizes=within.sizes), side)
    if size is None:
        return found
    return replace(found, size=size, total=no_more_than(found.total, size))


def _drawn_errors(tally: Tally, domain: Domain, held: Mask) -> ErrorSum:
    population, reviewed = tally.population[held], tally.reviewed[held]
    outcomes = domain.outcomes[held]
    if outcomes.sum() == domain.sizes[held].sum():
        # Every member was reviewed, so nothing is left to infer from the rest of its stratum.
        population = reviewed
    _, errors, unsure, pending_correct, pending_errors = outcomes.T
    errors = errors + pending_errors
    found = error_sum(population, reviewed, errors, unsure, pending_errors, pending_correct)
    if math.isnan(found.estimate) or not unsure.any():
        return found
    rates = decided_rates(reviewed - tally.unsure[held], tally.errors[held])
    return replace(found, estimate=float((population / reviewed) @ (errors + unsure * rates)))


def correct_pairs(errors: DomainErrors) -> Total:
    """The pairs on which the linker was right, counted as the errors of the opposite decision.

    So its best case is the fewest, as that of any count of errors is.
    """
    correct = errors.total.complement(errors.size)
    return replace(correct, best_case=correct.worst_case, worst_case=correct.best_case)


def add_counts(first: Total, second: Total) -> Total:
    """The sum of two estimated counts. The truth is whole, so the limits round outwards."""
    total = add_totals(first, second)
    return replace(total, low=math.floor(round(total.low, 9)), high=math.ceil(round(total.high, 9)))


def domain_measures(
    links: int, false_links: Total, missed: Total | None
) -> dict[Measure, Estimate]:
    """Precision, recall and F, with limits that reach the ends at which a domain's truth may lie.

    `measures` moves each total only part of the way to its limit, unless that limit is the errors
    found. A domain's truth lies at its limits in other ways too: a threshold's totals are mostly
    pairs known by subtraction, and every one of a small domain's links may be false.
    """

    def widened(name: Measure, found: Estimate, false_links: Total, missed: Total) -> Estimate:
        low = np.fmin(found.low, measure_at(name, links, false_links.high, missed.estimate))
        high = np.fmax(found.high, measure_at(name, links, false_links.low, missed.low))
        return replace(found, low=float(low), high=float(high))

    return {
        name: derived(partial(widened, name), found, false_links, missed or NO_ERRORS)
        for name, found in measures(links, false_links, missed).items()
    }
