"""What the verdicts come to, given that clerks slip.

A review in a large, clean stratum stands for hundreds of pairs, so one slip there outweighs all the
real errors. Repeats catch most slips. This allows for the rest: those that still wait for their
repeat, those that a repeat made again, and those that hid an error and so were never repeated. It
changes outcomes alone, so that every total, domain and gate follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import nbdtrik, pdtrc

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import Sample, Votes
from linkqa.sampling.repeats import Adjudication
from linkqa.sampling.strata import Stratum

USUAL_SLIP_RATE = 0.01
"""Assumed until repeats say otherwise. It counts for as much as one slip that was caught."""
LUCK = 0.001
"""A stratum's apparent errors are real if slips would give so many with less than this chance."""
CREDIT = 0.5
"""The errors' worth of belief that a stratum holds as many errors as the others of its side."""
ALLOWED_FOR = 0.975
"""The limits allow for this quantile of the number of slips that repeats did not catch."""


@dataclass(frozen=True, eq=False)
class Slips:
    """The issued pairs, a row each: the number of its stratum, its votes, and what they decide."""

    strata: Sequence[Stratum]
    stratum: Codes
    votes: Votes
    found: Adjudication

    @cached_property
    def likeliest(self) -> NDArray[np.int8]:
        """The outcomes, with each waiting error that is likelier to be a slip as PENDING_CORRECT.

        That is one which a second review disputes, or one whose stratum is expected to hold fewer
        errors than slips. Either still counts in the upper limit.
        """
        outcome = self.found.outcome
        waiting = outcome == Outcome.PENDING_ERROR
        if not waiting.any():
            return outcome
        unchecked, confirmed = waiting & ~self._caught, outcome == Outcome.ERROR
        checked = 1 - unchecked.sum() / (confirmed | waiting | self._caught).sum()
        caught = self._caught.sum() + 1
        trials = checked * self._by_clerks.sum() + 1 / USUAL_SLIP_RATE
        apparent, reviewed = self._count(unchecked), self._reviewed
        by_luck = max(caught / trials, USUAL_SLIP_RATE) * reviewed
        are_real = pdtrc(np.maximum(apparent - 1, 0), by_luck) < LUCK
        errors = self._count(confirmed) + apparent * are_real
        rates = (errors + CREDIT) / (reviewed + CREDIT / self._usual_rates(errors))
        rates[are_real] = 1
        # The apparent errors of the cleanest strata show how often the latest verdicts slipped.
        clean = rates < caught / trials
        caught += apparent[clean].sum()
        trials += (1 - checked) * reviewed[clean].sum()
        slipped = self._caught | (rates < caught / trials)[self.stratum]
        return np.where(waiting & slipped, np.int8(Outcome.PENDING_CORRECT), outcome)

    @cached_property
    def for_limits(self) -> NDArray[np.int8]:
        """The likeliest outcomes, with some put in doubt for the slips that were not caught.

        A reviewer is taken to repeat their own slip half the time, so that each one caught stands
        for another that was confirmed. Someone else repeats it only by a slip of their own. The
        estimates stay as they are, and the limits widen only once a slip has been caught.
        """
        outcome, by_clerks, alone = self.likeliest.copy(), self._by_clerks, ~self.votes.by_several
        if not self._caught.any():
            return outcome
        slip_rate = self._caught.sum() / by_clerks.sum()
        recurred = self._caught * np.where(alone, 1, 2 * slip_rate)
        errors = by_clerks & (outcome == Outcome.ERROR)
        unchecked = by_clerks & (outcome == Outcome.CORRECT) & (self.found.reviews == 1)
        rates = (self._count(errors) / self._reviewed.clip(1))[self.stratum]
        weights = (self._sizes / self._reviewed.clip(1))[self.stratum]
        for side in (self._is_link[self.stratum], ~self._is_link[self.stratum]):
            share = (side & by_clerks).sum() / by_clerks.sum()
            confirmed = self._at_most(max(recurred[side].sum(), share * recurred.sum()))
            # Slips fall evenly, so an error is likeliest to be one where errors are rarest.
            outcome[_first(errors & side, rates, confirmed)] = Outcome.PENDING_ERROR
            # Hidden errors are so few that they matter only where nearly every pair is reviewed.
            hidden = (errors & side).sum() * (slip_rate + recurred.sum() / by_clerks.sum())
            doubted = _first(unchecked & side, weights, self._at_most(hidden))
            outcome[doubted] = Outcome.PENDING_CORRECT
        return outcome

    def _at_most(self, expected: float) -> int:
        """A Poisson count whose mean is known only from the slips caught is negative binomial."""
        caught = int(self._caught.sum())
        if expected <= 0:
            return 0
        return int(np.ceil(nbdtrik(ALLOWED_FOR, caught, caught / (caught + expected))))

    def _usual_rates(self, errors: Floats) -> Floats:
        """Bands double in size as their rates halve, so each holds about as many errors."""
        owned, is_link = [one.owned for one in self.strata], self._is_link
        totals = errors * np.where(owned, 1, self._sizes / self._reviewed.clip(1))
        means = [totals[side].sum() / max(side.sum(), 1) for side in (is_link, ~is_link)]
        rates: Floats = np.maximum(np.where(is_link, *means), 1) / self._sizes
        return rates

    @cached_property
    def _caught(self) -> Mask:
        """The pairs that were first called errors, and that a repeat has gone against."""
        said, outcome = self.votes.outcome, self.found.outcome
        opposed = (said == Outcome.CORRECT).any(axis=1) & (outcome != Outcome.ERROR)
        return np.asarray((said[:, 0] == Outcome.ERROR) & opposed & self._by_clerks)

    @cached_property
    def _by_clerks(self) -> Mask:
        return (self.found.reviews > 0) & ~self.found.final

    @cached_property
    def _reviewed(self) -> Floats:
        return self._count(self.found.reviews > 0)

    @cached_property
    def _is_link(self) -> Mask:
        return np.array([one.side == "link" for one in self.strata])

    @cached_property
    def _sizes(self) -> Floats:
        return np.array([max(one.population, 1) for one in self.strata], np.float64)

    def _count(self, pairs: Mask) -> Floats:
        return np.bincount(self.stratum[pairs], minlength=len(self.strata)).astype(np.float64)


def behind_slips(sample: Sample) -> Sample:
    """The sample, in which a match behind a link that is likelier true is only a possible one."""
    if (follow_ups := sample.follow_ups) is None:
        return sample
    doubted = follow_ups.found & (sample.pairs.outcome[follow_ups.owner] == Outcome.PENDING_CORRECT)
    doubted &= ~sample.is_link[follow_ups.stratum]
    outcome = np.where(doubted, np.int8(Outcome.PENDING_CORRECT), follow_ups.outcome)
    return replace(sample, follow_ups=replace(follow_ups, outcome=outcome))


def _first(among: Mask, order: Floats, count: int) -> Codes:
    rows = np.flatnonzero(among)
    return rows[np.argsort(order[rows], kind="stable")[:count]]
