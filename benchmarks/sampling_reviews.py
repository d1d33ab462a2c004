"""What the default design costs, and how right it is, with a target cv of 0.1 on 1 - F.

python -m benchmarks.sampling_reviews [REPLICATES [POPULATION...]]

A real linkage whose name ends in "-" is ranked without the second opinion. One whose name ends in
"@1" has the design of the first release, of which only the reviews are shown.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.sampling_populations import real_population, synthetic_populations
from benchmarks.sampling_runs import audits, least_coverage, print_heading, print_row
from linkqa.frame.build import open_builder
from linkqa.results.simulation import Simulation
from linkqa.sampling.goal import Goal
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design

REAL = (
    *("essnet_census_cis", "dblp_acm", "transactions", "pseudo_w2_census", "abt_buy"),
    *("amazon_google", "historical_dedupe", "rldata10000_dedupe", "musicbrainz_5_sources"),
)


def summary_of(name: str, replicates: int) -> Simulation:
    if name in (synthetic := synthetic_populations()):
        return audits(synthetic[name], replicates)
    if not name.endswith("-"):
        return audits(real_population(name), replicates)
    with patch("linkqa.frame.strata.ranking.second_opinion", return_value=None):
        return audits(real_population(name.removesuffix("-")), replicates)


def reviews_as_released(name: str, replicates: int) -> float:
    with patch("linkqa.lifecycle.rehearsal.open_builder", partial(open_builder, draw_version=2)):
        population = real_population(name)
    goal, rng = Goal(Design(), estimator_version=1), np.random.default_rng(0)
    return np.mean([Replicate(population, rng).run(goal).reviews for _ in range(replicates)])


def main(replicates: str = "1000", *names: str) -> None:
    print_heading(
        *("Linkage", "Reviews", "True cv", "Estimated cv", "Half-width", "Bias of 1 - F"),
        *("Of 1 - P (its true cv)", "Of 1 - R (its true cv)", "Least coverage"),
    )
    for name in names or (*REAL, *synthetic_populations()):
        if name.endswith("@1"):
            print_row(name, f"{reviews_as_released(name[:-2], int(replicates)):,.0f}")
            continue
        summary = summary_of(name, int(replicates))
        f, sides = summary.f, (summary.precision, summary.recall)
        print_row(
            name,
            f"{summary.reviews_mean:,.0f}",
            *(f"{cv:.3f}" for cv in (f.true_error_cv, f.estimated_error_cv)),
            f"{f.half_width:.2f}",
            f"{f.error_bias:+.1%}",
            *(f"{side.error_bias:+.1%} ({side.true_error_cv:.2f})" for side in sides),
            f"{least_coverage(summary):.1%}",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
