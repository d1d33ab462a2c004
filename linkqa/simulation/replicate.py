"""One simulated audit: rounds of the pipeline's own design, answered from the true error counts."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from linkqa.core.arrays import Counts
from linkqa.core.pairs import Outcomes
from linkqa.estimation.accuracy import Accuracy, estimate_accuracy
from linkqa.sampling.goal import Goal
from linkqa.sampling.rounds import next_round
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.study.design import Design


@dataclass(eq=False)
class Replicate:
    """An audit in progress. Running it again with a larger budget tops it up."""

    population: Population
    rng: np.random.Generator
    clerks: Clerks = field(default_factory=Clerks)
    rounds: list[tuple[int, ...]] = field(default_factory=list, init=False)
    repeats: int = field(default=0, init=False)
    outcomes: Outcomes = field(init=False)
    _left: Counts = field(init=False)
    _errors_left: Counts = field(init=False)

    def __post_init__(self) -> None:
        self.outcomes = [np.empty(0, dtype=np.int8) for _ in self.population.strata]
        self._left = np.array([s.population for s in self.population.strata], dtype=np.int64)
        self._errors_left = np.array(self.population.errors, dtype=np.int64)

    @property
    def reviews(self) -> int:
        """The pairs reviewed so far, repeats apart."""
        return sum(map(len, self.outcomes))

    def run(self, goal: Goal) -> Self:
        """Review round after round until the design finishes."""
        strata = self.population.strata
        while not (allocation := next_round(goal, strata, self.outcomes, self.rounds)).finished:
            self._review(np.subtract(allocation.sizes, [len(found) for found in self.outcomes]))
            self.rounds.append(allocation.sizes)
        return self

    def accuracy(self, design: Design) -> Accuracy:
        """The estimates from the reviews so far."""
        return estimate_accuracy(
            self.population.strata,
            self.outcomes,
            design=design,
            links=self.population.links,
            has_non_links=self.population.has_non_links,
        )

    def _review(self, new: Counts) -> None:
        found = self.rng.hypergeometric(self._errors_left, self._left - self._errors_left, new)
        self._left, self._errors_left = self._left - new, self._errors_left - found
        starts = (np.cumsum(new) - new).tolist()
        errors = np.zeros(new.sum(), dtype=np.bool_)
        for start, size, count in zip(starts, new.tolist(), found.tolist(), strict=True):
            if count:
                errors[start : start + count] = True
                self.rng.shuffle(errors[start : start + size])
        outcomes, repeats = self.clerks.review(errors, self.rng)
        self.repeats += repeats
        self.outcomes = [
            np.concatenate([earlier, outcomes[start : start + size]]) if size else earlier
            for earlier, start, size in zip(self.outcomes, starts, new.tolist(), strict=True)
        ]
