from dataclasses import replace

import numpy as np
import pytest

from benchmarks.sampling_populations import (
    decaying,
    even,
    population_of,
    ranked,
    synthetic_populations,
)
from benchmarks.sampling_runs import NO_BUDGET, audits, least_coverage
from linkqa.sampling.allocation import spread
from linkqa.sampling.bands import band_edges
from linkqa.sampling.estimates import sample_estimates
from linkqa.sampling.goal import Goal
from linkqa.sampling.planning import own_rates
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import tally_outcomes
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design
from tests.support.samples import RANKED, WORKED_EXAMPLE, sample_of

pytestmark = pytest.mark.slow


def test_bands_double_from_the_risky_end():
    assert band_edges(1000) == (31, 62, 125, 250, 500, 1000)
    assert (band_edges(0), band_edges(59)) == ((), (59,))
    assert len(band_edges(10**9)) == 12


def test_a_ranked_population_holds_its_components_errors():
    bands = ranked("non_link", 4_000_000, decaying(9000, 20_000), even(2500))
    assert sum(errors for _, errors in bands) == 11_500


def test_allocation_matches_the_worked_example():
    strata, outcomes = sample_of(WORKED_EXAMPLE[:3])
    tally = tally_outcomes(strata, outcomes)
    deviations = own_rates(strata, tally).deviations()
    assert deviations == pytest.approx([0.404397, 0.175661, 0.059069], abs=5e-7)
    sizes = spread(3000, tally.population * deviations, tally.issued, tally.population)
    assert sizes.tolist() == [75, 293, 2632]


def test_spread_sums_to_its_total_within_the_bounds():
    rng = np.random.default_rng(0)
    for _ in range(500):
        least = rng.integers(0, 20, 6)
        most = least + rng.choice([0, 3, 10**7], 6)
        total = rng.integers(least.sum(), most.sum() + 1)
        sizes = spread(total, rng.choice([0, 1e-6, 1, 1e6], 6), least, most)
        assert sizes.sum() == total
        assert ((least <= sizes) & (sizes <= most)).all()


@pytest.mark.parametrize("measure", ["f", "precision", "recall", "both"])
def test_a_design_that_stops_itself_has_met_its_target(measure):
    design = Design(measure=measure, target_cv=0.15, budget=NO_BUDGET, sittings=12)
    rng = np.random.default_rng(0)
    for _ in range(15):
        audit = Replicate(RANKED, rng).run(Goal(design))
        assert sample_estimates(design, RANKED.strata, audit.accuracy(design)).target.met
        assert audit.reviews < 10_000


@pytest.mark.parametrize("name", ["census, thin tail", "a quarter hidden in the safest band"])
def test_self_stopped_intervals_are_short_and_hold(name):
    summary = audits(synthetic_populations()[name], 200, budget=NO_BUDGET, sittings=12)
    assert least_coverage(summary) >= 0.94
    assert summary.f.half_width <= 0.25


def test_intervals_hold_where_the_sittings_end_an_audit_short_of_its_target():
    summary = audits(synthetic_populations()["a quarter hidden in the safest band"], 200)
    assert summary.f.estimated_error_cv > 0.1
    assert least_coverage(summary) >= 0.94


def test_strata_of_billions_of_pairs_can_be_simulated():
    links = ranked("link", 3 * 10**9, decaying(2 * 10**7, 10**8))
    population = population_of(links + ranked("non_link", 2 * 10**10, decaying(10**8, 10**9)))
    summary = audits(population, 100)
    assert least_coverage(summary) >= 0.94
    assert abs(summary.f.error_bias) < 3 * summary.f.true_error_cv / np.sqrt(100)


def test_a_linkage_without_errors_spends_the_budget():
    clean = replace(RANKED, errors=[0] * len(RANKED.errors))
    summary = audits(clean, 1, budget=2000)
    assert summary.reviews_mean == 2000
    assert summary.rounds_mean <= 4


def test_right_prior_rates_help_and_reversed_ones_do_little_harm():
    right = RANKED.with_true_rates()
    reversed_rates = [stratum.prior_rate for stratum in reversed(right.strata)]
    wrong = replace(
        right,
        strata=[
            replace(s, prior_rate=r) for s, r in zip(right.strata, reversed_rates, strict=True)
        ],
    )
    plain, helped, misled = (audits(p, 120) for p in (RANKED, right, wrong))
    assert helped.reviews_mean <= 1.02 * plain.reviews_mean
    assert misled.reviews_mean <= 1.3 * plain.reviews_mean
    assert least_coverage(misled) >= 0.94


def test_under_version_1_a_twin_is_allocated_from_the_other_half_alone():
    strata = RANKED.halved(np.random.default_rng(0)).strata
    goal = Goal(
        Design(twins=True, target_cv=None, budget=4000, measure="precision"), estimator_version=1
    )
    first = next_round(goal, strata, [], []).sizes
    clean = [np.zeros(size, np.int8) for size in first]
    unlucky = [found.copy() for found in clean]
    unlucky[12][:3] = 1
    before, after = (next_round(goal, strata, found, [first]).sizes for found in (clean, unlucky))
    assert after[::2] == before[::2]
    assert after[13] > before[13]


def test_twins_are_unbiased_within_simulation_error():
    twins = RANKED.halved(np.random.default_rng(0))
    f = audits(twins, 600, twins=True, target_cv=None, budget=1500).f
    assert abs(f.error_bias) < 3 * f.true_error_cv / np.sqrt(600)
