"""The follow-ups of one simulated audit, chosen by the pipeline's own rule."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Mask
from linkqa.estimation.sample import FollowUps, Sample
from linkqa.sampling.follow_ups import (
    Rivals,
    calls_for_follow_ups,
    chance_of_being_kept,
    due_follow_ups,
    within_budget,
)
from linkqa.sampling.strata import owned_per_link
from linkqa.simulation.population import NO_ERROR, RIVAL, Population

_NOT_ISSUED = -1
_CALLED = np.dtype(
    [*RIVAL.descr, ("draw", "f8"), ("chance", "f8"), ("due", "?"), ("review", "i8"), ("at", "f8")]
)
"""`owner` is here the drawn pair's row in order of issue, `review` the rival's row among the
reviews, and `at` how far down its own stratum's draw order it lies, from 0 to 1."""


class SimulatedFollowUps:
    """The rivals of the drawn pairs that have called for follow-ups.

    Drawn pairs are known by their rows in order of issue. `issue_rows` gives those rows for the
    pairs of a `Sample`, which are by stratum, and `numbers` gives each row's number as an error.
    """

    def __init__(self, population: Population, rng: np.random.Generator) -> None:
        self._population, self._rng = population, rng
        self._rivals = np.empty(0, _CALLED)
        self._callers: Codes = np.empty(0, np.intp)
        self._costs: Mask = np.empty(0, np.bool_)

    def update(
        self,
        sample: Sample,
        rounds: Sequence[Sequence[int]],
        thinning: Sequence[float],
        issue_rows: Codes,
        numbers: Codes,
    ) -> None:
        """Work out which follow-ups the drawn pairs' present outcomes call for."""
        calling = np.flatnonzero(calls_for_follow_ups(sample))
        calling = calling[~np.isin(issue_rows[calling], self._callers)]
        is_link = sample.is_link[sample.pairs.stratum[calling]]
        self._add(issue_rows[calling], numbers[issue_rows[calling]], is_link)
        rivals = self._rivals
        self._owners = np.argsort(issue_rows)[rivals["owner"]]
        ranks = rivals["rank"]
        called = Rivals(self._owners, rivals["stratum"], ranks, rivals["draw"])
        rivals["due"], rivals["chance"] = due_follow_ups(sample, rounds, called, thinning)
        # A link that a match calls for may be in the sample anyway, and is then reviewed once.
        drawn = np.where(
            rivals["number"] == NO_ERROR,
            rivals["at"] < (sample.issued / np.maximum(sample.population, 1))[rivals["stratum"]],
            np.isin(rivals["number"], numbers),
        )
        self._costs = ~drawn

    def issue(self, first_review: int, *, room: int) -> tuple[Mask, Codes]:
        """Send out what is due and has room. Returns which are errors, and their strata."""
        rivals = self._rivals
        waiting = rivals["due"] & (rivals["review"] == _NOT_ISSUED)
        dear = np.flatnonzero(waiting & self._costs)
        dear = dear[within_budget(rivals["draw"][dear], rivals["chance"][dear], room)]
        rows = np.append(dear, np.flatnonzero(waiting & ~self._costs))
        rivals["review"][rows] = first_review + np.arange(len(rows))
        return rivals["error"][rows], rivals["stratum"][rows]

    @property
    def reviews(self) -> Codes:
        """The rows of the reviews that follow-ups have added to those of the drawn pairs."""
        rows: Codes = self._rivals["review"][self._costs]
        return rows.compress(rows != _NOT_ISSUED)

    def with_outcomes(self, outcomes: NDArray[np.int8]) -> FollowUps | None:
        """The follow-ups that are due or were issued, given the outcome of every review."""
        if not len(self._rivals):
            return None
        kept = self._rivals["due"] | (self._rivals["review"] != _NOT_ISSUED)
        rivals = self._rivals[kept]
        outcome = np.append(outcomes, np.int8(-1))[rivals["review"]]
        owners, costs = self._owners[kept], self._costs[kept]
        return FollowUps(rivals["stratum"], outcome, owners, rivals["chance"], costs)

    def _add(self, rows: Codes, numbers: Codes, is_link: Mask) -> None:
        population, rng = self._population, self._rng
        known = population.rivals if population.rivals is not None else np.empty(0, RIVAL)
        starts, ends = (np.searchsorted(known["owner"], numbers, end) for end in ("left", "right"))
        # Of a link that only a slip calls false, all that is known is how many pairs links own.
        unknown = is_link & ((numbers == NO_ERROR) | (population.rivals is None))
        counts = np.where(
            unknown, rng.poisson(owned_per_link(population.strata), len(rows)), ends - starts
        )
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        guessed = np.repeat(unknown, counts)
        new = np.zeros(len(within), _CALLED)
        new["rank"], new["number"] = within + 1, NO_ERROR
        new["stratum"] = np.argmax([stratum.owned for stratum in population.strata])
        for name in ("stratum", "rank", "error", "number"):
            new[name][~guessed] = known[name][(np.repeat(starts, counts) + within)[~guessed]]
        new["owner"], new["review"] = np.repeat(rows, counts), _NOT_ISSUED
        new["draw"], new["at"] = rng.random((2, len(new)))
        kept = new[new["draw"] < chance_of_being_kept(new["rank"])]
        self._rivals, self._callers = np.append(self._rivals, kept), np.append(self._callers, rows)
