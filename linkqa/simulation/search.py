"""What the searches of one simulated audit find among the faint pairs."""

import numpy as np

from linkqa.estimation.faint import Finds, search_weight
from linkqa.sampling.records import allocate_records
from linkqa.simulation.population import Population


class SimulatedSearch:
    """Each faint match is taken to lie in the stratum of records that is searched least.

    The searches miss as many partners as the study allows for. `finds` is None until there is one.
    """

    def __init__(self, population: Population, rng: np.random.Generator) -> None:
        self._strata, self._rng = population.search, rng
        self._matches = np.multiply(population.errors, [one.faint for one in population.strata])
        self._found = np.zeros_like(self._matches)
        self._chance = 0.0
        self.finds: Finds | None = None

    def extend(self, searches: int, *, misses: float) -> None:
        """Search more records, up to this many in all."""
        if not self._strata:
            return
        sizes = allocate_records(self._strata, searches)
        weight, before = search_weight(self._strata, sizes), self._chance
        self._chance = max((1 - misses) / weight, before)
        more = (self._chance - before) / (1 - before or 1)
        self._found += self._rng.binomial(self._matches - self._found, more)
        stratum = np.repeat(np.arange(len(self._found)), self._found)
        rows = zip(self._strata, sizes, strict=True)
        unsearched = sum(one.population for one, size in rows if not (size or one.linked))
        self.finds = Finds(
            stratum,
            np.arange(len(stratum)),
            np.full(len(stratum), weight),
            search_weight=weight,
            unanswered=unsearched,
            misses=misses,
            is_whole=not unsearched,
        )
