"""One simulated audit: rounds of the pipeline's own design, answered from the true error counts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Counts, Mask
from linkqa.core.pairs import Outcome, Outcomes
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.sample import Sample, Units
from linkqa.sampling.goal import Goal, is_default_design
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.schedule import Schedule
from linkqa.sampling.slips import behind_slips
from linkqa.sampling.strata import stratified_sample
from linkqa.simulation.clerks import Clerks, SimulatedReviews
from linkqa.simulation.follow_ups import SimulatedFollowUps
from linkqa.simulation.population import NO_ERROR, Population, errors_drawn
from linkqa.simulation.search import SimulatedSearch
from linkqa.study.design import Design


@dataclass(eq=False)
class Replicate:
    """An audit in progress. Running it again with a larger budget tops it up."""

    population: Population
    rng: np.random.Generator
    clerks: Clerks = field(default_factory=Clerks)

    def __post_init__(self) -> None:
        self.rounds: list[tuple[int, ...]] = []
        self._thinning: list[float] = []
        self._search = SimulatedSearch(self.population, self.rng)
        self.sittings = self.searches = 0
        self._weighs_slips = False
        self._outcome = np.empty(0, np.int8)
        self._left = np.array([s.population for s in self.population.strata], dtype=np.int64)
        self._errors_left = np.array(self.population.errors, dtype=np.int64)
        self._reviews = SimulatedReviews(self.clerks, self.rng)
        self._follow_ups = SimulatedFollowUps(self.population, self.rng)
        # For each drawn pair in order of issue: its stratum, its row among the reviews, and its
        # number among the population's errors.
        self._stratum = self._review_row = self._number = np.empty(0, np.intp)

    @property
    def reviews(self) -> int:
        """The pairs reviewed so far, follow-ups included and repeats apart."""
        return len(self._stratum) + len(self._follow_ups.reviews)

    @property
    def repeats(self) -> int:
        """The second and third reviews so far."""
        rows = np.append(self._review_row, self._follow_ups.reviews)
        return int(self._reviews.decision.reviews[rows].sum()) - self.reviews

    @property
    def decisions(self) -> int:
        """All that clerks have been asked."""
        return self.reviews + self.repeats + self.searches

    @property
    def outcomes(self) -> Outcomes:
        """The outcomes of each stratum's drawn pairs."""
        return self._sample(self._outcome).outcomes

    def run(self, goal: Goal) -> Self:
        """Review batch after batch until the design finishes, or the clerks' time is up."""
        design, version, earlier = goal.design, goal.estimator_version, self.sittings
        self._weighs_slips = is_default_design(design, version)
        while True:
            spent = {"sittings": self.sittings - earlier, "decisions": self.decisions}
            schedule = Schedule.of(design, self.clerks.policy, version, **spent)
            if not (schedule.sittings and self._sit(goal, schedule)):
                return self
            self.sittings += 1

    def accuracy(self, design: Design) -> Accuracy:
        """The estimates from the reviews so far."""
        strata = self.population.strata
        outcome = self._reviews.slips(strata).for_limits if self._weighs_slips else self._outcome
        sample = replace(self._sample(outcome), has_non_links=self.population.has_non_links)
        return estimate_accuracy(design, strata, sample)

    def _sit(self, goal: Goal, schedule: Schedule) -> bool:
        """Issue a batch and answer it. Says whether there was one."""
        strata, design, reviews = self.population.strata, goal.design, self._reviews
        searches = schedule.take(min(design.searches, self.population.records) - self.searches)
        sample, before = self._sample(self._outcome), self.reviews
        due = sample.reviews - before + len(reviews.repeats(schedule))
        if schedule.overlaps or not due:
            allocation = schedule.next_round(goal, strata, sample, self.rounds, due=due + searches)
            if not allocation.finished:
                self._review(allocation.sizes - sample.issued)
                self.rounds.append(allocation.sizes)
                self._thinning.append(allocation.thinning)
                self._call_for_follow_ups()
        if self._has_follow_ups:
            new = max(self.reviews - before, 0) + searches
            room = schedule.take(design.budget - self.reviews, after=new)
            reviews.add(*self._follow_ups.issue(len(reviews), room=room))
        self.searches += searches
        if searches:
            self._search.extend(self.searches, misses=design.search_misses)
        if not reviews.sit(schedule, searches=searches):
            return searches > 0
        # A check may overturn a verdict of an earlier round, so every outcome is taken afresh.
        weighs = self._weighs_slips
        self._outcome = reviews.slips(strata).likeliest if weighs else reviews.decision.outcome
        self._call_for_follow_ups()
        return True

    def _sample(self, outcome: NDArray[np.int8]) -> Sample:
        """The sample, given the outcome of each review that has been answered."""
        unanswered = np.full(len(self._reviews) - len(outcome), Outcome.UNREVIEWED, np.int8)
        outcome, rows = np.append(outcome, unanswered), np.argsort(self._stratum, kind="stable")
        pairs = Units(self._stratum[rows], outcome[self._review_row[rows]])
        follow_ups = self._follow_ups.with_outcomes(outcome)
        sample = replace(self._empty, pairs=pairs, follow_ups=follow_ups, finds=self._search.finds)
        return behind_slips(sample)

    @cached_property
    def _empty(self) -> Sample:
        return stratified_sample(self.population.strata, [])

    @property
    def _has_follow_ups(self) -> bool:
        return bool(self.rounds and self._empty.unsampled.any())

    def _call_for_follow_ups(self) -> None:
        if self._has_follow_ups:
            issue_rows = np.argsort(self._stratum, kind="stable")
            sample = self._sample(self._outcome)
            self._follow_ups.update(sample, self.rounds, self._thinning, issue_rows, self._number)

    def _review(self, new: Counts) -> None:
        found = errors_drawn(self.rng, self._left, self._errors_left, new)
        self._left, self._errors_left = self._left - new, self._errors_left - found
        starts = (np.cumsum(new) - new).tolist()
        errors = np.zeros(new.sum(), dtype=np.bool_)
        for start, size, count in zip(starts, new.tolist(), found.tolist(), strict=True):
            if count:
                errors[start : start + count] = True
                self.rng.shuffle(errors[start : start + size])
        stratum = np.repeat(np.arange(len(new)), new)
        self._stratum = np.append(self._stratum, stratum)
        self._review_row = np.append(self._review_row, len(self._reviews) + np.arange(len(errors)))
        self._number = np.append(self._number, self._numbered(errors, found))
        self._reviews.add(errors, stratum)

    def _numbered(self, errors: Mask, found: Counts) -> Codes:
        """Which of the population's errors the new ones are. Only follow-ups need to know."""
        numbers = np.full(len(errors), NO_ERROR)
        if self.population.rivals is not None:
            ends = np.cumsum(self.population.errors) - self._errors_left
            taken = [self._error_order[end - n : end] for end, n in zip(ends, found, strict=True)]
            numbers[errors] = np.concatenate(taken)
        return numbers

    @cached_property
    def _error_order(self) -> Codes:
        """The errors' numbers, stratum after stratum, in the order in which a draw meets them."""
        stratum = np.repeat(np.arange(len(self._left)), self.population.errors)
        return np.argsort(stratum + self.rng.random(len(stratum)))
