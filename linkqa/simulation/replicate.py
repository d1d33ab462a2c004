"""One simulated audit: rounds of the pipeline's own design, answered from the true error counts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from linkqa.core.arrays import Codes, Counts, Mask
from linkqa.core.pairs import Outcomes
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.sample import FollowUps
from linkqa.sampling.goal import Goal
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import stratified_sample
from linkqa.simulation.clerks import Clerks, SimulatedReviews
from linkqa.simulation.follow_ups import SimulatedFollowUps
from linkqa.simulation.population import NO_ERROR, Population
from linkqa.study.design import Design


@dataclass(eq=False)
class Replicate:
    """An audit in progress. Running it again with a larger budget tops it up."""

    population: Population
    rng: np.random.Generator
    clerks: Clerks = field(default_factory=Clerks)

    def __post_init__(self) -> None:
        self.rounds: list[tuple[int, ...]] = []
        self.outcomes: Outcomes = [np.empty(0, dtype=np.int8) for _ in self.population.strata]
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
    def follow_ups(self) -> FollowUps | None:
        """The pairs that the verdicts so far have called for."""
        return self._follow_ups.with_outcomes(self._reviews.decision.outcome)

    def run(self, goal: Goal) -> Self:
        """Review round after round until the design finishes."""
        while True:
            while self._follow_up(goal.design.budget):
                pass
            so_far = self.population.strata, self.outcomes, self.rounds, self.follow_ups
            if (allocation := next_round(goal, *so_far)).finished:
                return self
            self._review(np.subtract(allocation.sizes, [len(found) for found in self.outcomes]))
            self.rounds.append(allocation.sizes)

    def accuracy(self, design: Design) -> Accuracy:
        """The estimates from the reviews so far."""
        strata, has_non_links = self.population.strata, self.population.has_non_links
        sample = stratified_sample(strata, self.outcomes, self.follow_ups)
        return estimate_accuracy(design, strata, replace(sample, has_non_links=has_non_links))

    def _follow_up(self, budget: int) -> bool:
        """Review the follow-ups that are due, and say whether there were any."""
        if not (self.rounds and self.population.owned_per_link):
            return False
        self._call_for_follow_ups()
        errors = self._follow_ups.issue(len(self._reviews), room=budget - self.reviews)
        if len(errors):
            self._add_reviews(errors)
        return bool(len(errors))

    def _call_for_follow_ups(self) -> None:
        sample = stratified_sample(self.population.strata, self.outcomes)
        issue_rows = np.argsort(self._stratum, kind="stable")
        self._follow_ups.update(sample, self.rounds, issue_rows, self._number)

    def _review(self, new: Counts) -> None:
        found = self.rng.hypergeometric(self._errors_left, self._left - self._errors_left, new)
        self._left, self._errors_left = self._left - new, self._errors_left - found
        starts = (np.cumsum(new) - new).tolist()
        errors = np.zeros(new.sum(), dtype=np.bool_)
        for start, size, count in zip(starts, new.tolist(), found.tolist(), strict=True):
            if count:
                errors[start : start + count] = True
                self.rng.shuffle(errors[start : start + size])
        self._stratum = np.append(self._stratum, np.repeat(np.arange(len(new)), new))
        self._review_row = np.append(self._review_row, len(self._reviews) + np.arange(len(errors)))
        self._number = np.append(self._number, self._numbered(errors, found))
        self._add_reviews(errors)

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

    def _add_reviews(self, errors: Mask) -> None:
        self._reviews.add(errors)
        # A check may overturn a verdict of an earlier round, so every outcome is taken afresh.
        rows = self._review_row[np.argsort(self._stratum, kind="stable")]
        sizes = np.bincount(self._stratum, minlength=len(self._left))
        self.outcomes = np.split(self._reviews.decision.outcome[rows], np.cumsum(sizes)[:-1])
