"""Coverage and extra reviews under the default design when clerks slip on 1% of verdicts.

python -m benchmarks.sampling_slips [REPLICATES]
"""

import sys

from benchmarks.sampling_populations import real_population
from benchmarks.sampling_runs import audits, print_heading, print_row
from linkqa.simulation.clerks import Clerks
from linkqa.study.review import Review

TEAM = Review.model_validate({"reviewers": ["first", "second", "third"]})
CLERKS = {
    "no slips": Clerks(policy=TEAM),
    "independent": Clerks(0.01, policy=TEAM),
    "half recur": Clerks(0.01, recurring=0.5),
    "no repeats": Clerks(0.01, policy=Review.model_validate({"repeats": False})),
}


def main(replicates: int = 500) -> None:
    print_heading("Linkage", "Slips", "Reviews", "Repeats", "Precision covered", "Recall covered")
    for name in ("essnet_census_cis", "transactions"):
        population = real_population(name)
        for slips, clerks in CLERKS.items():
            summary = audits(population, replicates, clerks=clerks)
            print_row(
                name,
                slips,
                f"{summary.reviews_mean:,.0f}",
                f"{summary.repeats_mean:,.0f}",
                f"{summary.precision.coverage:.1%}",
                f"{summary.recall.coverage:.1%}",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
