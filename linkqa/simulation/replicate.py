"""One simulated audit: rounds of the pipeline's own design, answered from the true error counts."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Outcomes
from linkqa.estimation.accuracy import Accuracy
from linkqa.sampling.goal import Goal
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import stratified_sample
from linkqa.simulation.clerks import Clerks, SimulatedReviews
from linkqa.simulation.population import Population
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
        self._stratum = np.empty(0, np.intp)

    @property
    def reviews(self) -> int:
        """The pairs reviewed so far, repeats apart."""
        return len(self._stratum)

    @property
    def repeats(self) -> int:
        """The second and third reviews so far."""
        return int(self._reviews.decision.reviews.sum()) - self.reviews

    def run(self, goal: Goal) -> Self:
        """Review round after round until the design finishes."""
        strata = self.population.strata
        while not (allocation := next_round(goal, strata, self.outcomes, self.rounds)).finished:
            self._review(np.subtract(allocation.sizes, [len(found) for found in self.outcomes]))
            self.rounds.append(allocation.sizes)
        return self

    def accuracy(self, design: Design) -> Accuracy:
        """The estimates from the reviews so far."""
        strata, has_non_links = self.population.strata, self.population.has_non_links
        sample = replace(stratified_sample(strata, self.outcomes), has_non_links=has_non_links)
        return estimate_accuracy(design, strata, sample)

    def _review(self, new: Counts) -> None:
        found = self.rng.hypergeometric(self._errors_left, self._left - self._errors_left, new)
        self._left, self._errors_left = self._left - new, self._errors_left - found
        starts = (np.cumsum(new) - new).tolist()
        errors = np.zeros(new.sum(), dtype=np.bool_)
        for start, size, count in zip(starts, new.tolist(), found.tolist(), strict=True):
            if count:
                errors[start : start + count] = True
                self.rng.shuffle(errors[start : start + size])
        self._reviews.add(errors)
        # A check may overturn a verdict of an earlier round, so every outcome is taken afresh.
        self._stratum = np.append(self._stratum, np.repeat(np.arange(len(new)), new))
        outcomes = self._reviews.decision.outcome[np.argsort(self._stratum, kind="stable")]
        sizes = np.bincount(self._stratum, minlength=len(new))
        self.outcomes = np.split(outcomes, np.cumsum(sizes)[:-1])
