"""The reviews that the default design needs for a cv of 0.1 on 1 - F.

    python -m benchmarks.sampling_reviews [REPLICATES]

The first table gives the fixed budget that suffices in hindsight. The second gives what an audit
spends when it has to find out for itself when to stop.
"""

import math
import sys

from benchmarks.sampling_populations import (
    LINKAGES,
    SMALL_DEDUPE,
    real_population,
    synthetic_populations,
)
from benchmarks.sampling_runs import NO_BUDGET, audits, least_coverage, print_heading, print_row
from linkqa.simulation.population import Population

TARGET_CV = 0.1


def budget_for_target(population: Population, replicates: int) -> int:
    """Bisect, on a log scale, for the fixed budget at which the true cv is the target."""
    low, high = 100.0, 25_600.0
    while high > 1.03 * low:
        middle = math.sqrt(low * high)
        summary = audits(population, replicates, target_cv=None, budget=round(middle))
        low, high = (middle, high) if summary.f.true_error_cv > TARGET_CV else (low, middle)
    return round(high)


def main(replicates: int = 400) -> None:
    real = {name: real_population(name) for name in (*LINKAGES, SMALL_DEDUPE)}
    print_heading("Fixed budget", "Default strata", "Score bands", "Score bands within passes")
    for name, population in real.items():
        others = [real_population(name, strata=strata) for strata in (["score"], ["pass", "score"])]
        print_row(name, *(f"{budget_for_target(p, replicates):,}" for p in (population, *others)))
    print_heading(
        "Self-stopping", "Reviews", "Rounds", "Bias", "True cv", "Half-width", "Least coverage"
    )
    for name, population in (real | synthetic_populations()).items():
        summary = audits(population, replicates, budget=NO_BUDGET)
        print_row(
            name,
            f"{summary.reviews_mean:,.0f}",
            f"{summary.rounds_mean:.1f}",
            f"{summary.f.error_bias:+.1%}",
            f"{summary.f.true_error_cv:.3f}",
            f"{summary.f.half_width:.3f}",
            f"{least_coverage(summary):.1%}",
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
