"""Cost and coverage when clerks slip on 1% of verdicts, and with fewer sittings or decisions.

python -m benchmarks.sampling_slips [AUDITS [TABLE ...]]
"""

import sys
from functools import cache

import numpy as np

from benchmarks.sampling_populations import real_population
from benchmarks.sampling_runs import audits, least_coverage, print_heading, print_row
from linkqa.sampling.goal import Goal
from linkqa.sampling.schedule import Schedule
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.replicate import Replicate
from linkqa.simulation.scenario import scenario
from linkqa.study.design import Design
from linkqa.study.review import Review

ESSNET = "essnet_census_cis"
CHOSEN_ON = (ESSNET, "transactions", "abt_buy", "historical_dedupe", "rldata10000_dedupe")
HELD_OUT = ("dblp_acm", "pseudo_w2_census", "amazon_google", "musicbrainz_5_sources")
TEAM = Clerks(0.01, policy=Review(reviewers=("first", "second", "third")))
LONE = Clerks(0.01, recurring=0.5)

population = cache(real_population)


def slips(replicates: int) -> None:
    cells = ("Decisions", "Half-width", "Precision", "Recall", "F")
    print_heading("Linkage", "Clerks", "Reviews", *cells)
    for name in CHOSEN_ON + HELD_OUT:
        for who, clerks in (("three", TEAM), ("lone", LONE)):
            found = audits(population(name), replicates, clerks=clerks)
            print_row(
                name,
                who,
                f"{found.reviews_mean:,.0f}",
                f"{found.decisions_mean:,.0f}",
                f"{found.f.half_width:.2f}",
                *(f"{measure.coverage:.1%}" for measure in found.measures.values()),
            )


def limits(replicates: int) -> None:
    cells = ("Reviews", "Decisions", "Sittings", "True cv", "Half-width", "Least coverage")
    print_heading("Linkage", "Setting", *cells)
    for name in CHOSEN_ON[:2]:
        for setting, most in (*(("sittings", n) for n in (3, 2, 1)), ("decisions", 800)):
            found = audits(population(name), replicates, clerks=TEAM, **{setting: most})
            print_row(
                name,
                f"`{setting}: {most}`",
                f"{found.reviews_mean:,.0f}",
                f"{found.decisions_mean:,.0f}",
                f"{found.sittings_mean:.1f}",
                f"{found.f.true_error_cv:.3f}",
                f"{found.f.half_width:.2f}",
                f"{least_coverage(found):.1%}",
            )


class Closed(Replicate):
    """An audit that an operator closes once so many sittings are back."""

    after = 1

    def _sit(self, goal: Goal, schedule: Schedule) -> bool:
        return self.sittings < self.after and super()._sit(goal, schedule)


def closed(replicates: int) -> None:
    pairs, rng, design = population(ESSNET), np.random.default_rng(0), Design()
    truth = round((1 - pairs.truth()["precision"]) * pairs.links)
    print_heading("Closed after sitting", "Median", "9 in 10 below", "99 in 100 below", "Covered")
    for Closed.after in (1, 2, 3):
        runs = (Closed(pairs, rng, TEAM).run(Goal(design)) for _ in range(replicates))
        totals = [audit.accuracy(design).false_links for audit in runs]
        quantiles = np.quantile([total.estimate for total in totals], [0.5, 0.9, 0.99])
        covered = np.mean([total.low <= truth <= total.high for total in totals])
        print_row(Closed.after, *(f"{one:,.0f}" for one in quantiles), f"{covered:.1%}")


def plans(replicates: int) -> None:
    print_heading("Linkage", "Simulated on the truth", "Plan, given P and R", "Plan, given nothing")
    for name in CHOSEN_ON + HELD_OUT:
        pairs, truth = population(name), population(name).truth()
        expected = [
            scenario(
                pairs.strata,
                has_non_links=True,
                records=pairs.records,
                search=pairs.search,
                **given,
            ).population
            for given in ({"precision": truth["precision"], "recall": truth["recall"]}, {})
        ]
        found = (audits(one, max(replicates // 10, 1), clerks=TEAM) for one in (pairs, *expected))
        print_row(name, *(f"{one.decisions_mean:,.0f}" for one in found))


TABLES = {table.__name__: table for table in (slips, limits, closed, plans)}

if __name__ == "__main__":
    for table in sys.argv[2:] or TABLES:
        TABLES[table](int(sys.argv[1]) if sys.argv[1:] else 1000)
