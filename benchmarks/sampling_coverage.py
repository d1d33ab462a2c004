"""The least coverage among precision, recall and F, for every method at a small and a large budget.

python -m benchmarks.sampling_coverage [REPLICATES]
"""

import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.sampling_populations import LINKAGES, real_population, synthetic_populations
from benchmarks.sampling_runs import audits, least_coverage, print_heading, print_row
from linkqa.simulation.population import Population

BUDGETS = (400, 20_000)
METHODS = ("adaptive", "neyman", "inverse", "stratified_inverse")


def designs(
    population: Population, unowned: Population
) -> Iterator[tuple[Population, dict[str, Any]]]:
    """Each of METHODS with its strata. Neyman has no rates, so it starts with a pilot.

    Only the default design lets links own pairs, so the others have the strata of `unowned`.
    """
    yield population, {}
    yield unowned, {"method": "neyman"}
    yield unowned.by_side(), {"method": "inverse"}
    yield unowned, {"method": "stratified_inverse"}


def main(replicates: int = 500) -> None:
    populations = {
        name: (real_population(name), real_population(name, method="neyman")) for name in LINKAGES
    }
    populations |= {name: (one, one) for name, one in synthetic_populations().items()}
    print_heading(f"Budget {BUDGETS[0]:,} / {BUDGETS[1]:,}", *METHODS)
    for name, both in populations.items():
        cells = [
            " / ".join(
                f"{100 * least_coverage(audits(pairs, replicates, budget=budget, **design)):.1f}"
                for budget in BUDGETS
            )
            for pairs, design in designs(*both)
        ]
        print_row(name, *cells)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
