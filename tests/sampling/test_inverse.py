from itertools import combinations

import numpy as np
import pytest

from benchmarks import sampling_paper as paper
from benchmarks.sampling_populations import SET_A, SET_B, THREE_STRATA, paper_population
from benchmarks.sampling_runs import NO_BUDGET, audits, least_coverage
from linkqa.core.pairs import Outcome
from linkqa.estimation.haldane import finney_variance, haldane_rate
from linkqa.estimation.sample import Stop
from linkqa.sampling.goal import Goal
from linkqa.sampling.inverse import errors_needed
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum, tally_outcomes
from linkqa.sampling.stratified_inverse import ErrorSequence, errors_to_find
from linkqa.simulation.population import Population
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design
from tests.support.samples import RANKED, accuracy_of

pytestmark = pytest.mark.slow


def test_a_cv_of_a_tenth_takes_102_errors():
    assert (errors_needed(0.1), errors_needed(0.1, rate=0.054)) == (102, 97)


def test_haldanes_rate_and_finneys_variance_are_unbiased_over_every_order():
    stops = [Stop(4, places[3]) for places in combinations(range(1, 15), 6)]
    rates = np.array([haldane_rate(stop) for stop in stops])
    assert rates.mean() == pytest.approx(6 / 14)
    assert np.mean([finney_variance(stop, 14) for stop in stops]) == pytest.approx(rates.var())


def test_pairs_past_the_last_error_needed_leave_the_estimate_alone():
    strata, found = [Stratum("link", "all", 10_000)], np.zeros(130, np.int8)
    found[[9, 49, 101, 110, 120]] = Outcome.ERROR
    found[0] = Outcome.UNSURE
    for reviewed in (102, 130):
        accuracy = accuracy_of(strata, [found[:reviewed]], method="inverse", target_cv=1)
        assert accuracy.false_links.estimate == pytest.approx(10_000 * 2 / 100)


def test_a_capped_stratum_uses_its_plain_rate():
    design = Design(method="inverse", stratum_cap=400)
    audit = Replicate(RANKED.by_side(), np.random.default_rng(0)).run(Goal(design))
    accuracy = audit.accuracy(design)
    assert accuracy.tally.issued.tolist() == [400, 400]
    assert accuracy.false_links.estimate == pytest.approx(20 * accuracy.tally.errors[0])


@pytest.mark.parametrize("method", ["inverse", "stratified_inverse"])
def test_a_stratum_that_runs_out_is_counted(method):
    population = Population([Stratum("link", "all", 300)], [2], has_non_links=False)
    summary = audits(population, 5, method=method)
    assert (summary.reviews_mean, summary.precision.half_width) == (300, 0)


def test_batches_run_little_past_the_papers_sample_and_add_no_bias():
    population = paper_population(*THREE_STRATA).by_side()
    summary = audits(population, 500, method="inverse")
    assert 1860 < summary.reviews_mean < 1.05 * 1889
    assert abs(summary.precision.error_bias) < 3 * 0.1 / np.sqrt(500)


@pytest.mark.parametrize(
    ("example", "reviews", "bias"),
    [(THREE_STRATA, 1905, -0.015), (SET_A, 2339, -0.037), (SET_B, 1090, -0.048)],
)
def test_the_four_steps_reproduce_the_papers_examples(example, reviews, bias):
    trials = paper.stratified_inverse(example, 300, np.random.default_rng(0))
    assert trials.reviews.mean() == pytest.approx(reviews, rel=0.04)
    assert trials.rate.mean() / paper.overall_rate(example) - 1 == pytest.approx(bias, abs=0.02)
    if example is THREE_STRATA:
        assert trials.errors.sum(axis=1).mean() == pytest.approx(90, abs=2)


def test_gain_per_review_takes_fewer_reviews():
    rng = np.random.default_rng(0)
    assert paper.stratified_inverse(THREE_STRATA, 100, rng, gain="per_review").reviews.mean() < 1550


def test_batches_stop_where_a_clerk_working_pair_by_pair_would():
    design = Design(method="stratified_inverse", budget=NO_BUDGET)
    strata, rng = paper_population(*THREE_STRATA).strata, np.random.default_rng(0)
    for _ in range(10):
        streams = [(rng.random(20_000) < rate).astype(np.int8) for rate in THREE_STRATA[1]]
        outcomes, rounds = [], []
        while not (allocation := next_round(Goal(design), strata, outcomes, rounds)).finished:
            rounds.append(allocation.sizes)
            outcomes = [s[:size] for s, size in zip(streams, allocation.sizes, strict=True)]
        sequences = [
            ErrorSequence(stratum.population, np.flatnonzero(stream) + 1, len(stream), len(stream))
            for stratum, stream in zip(strata, streams, strict=True)
        ]
        stops = accuracy_of(strata, outcomes, **dict(design)).sample.stops
        expected = errors_to_find(design, tally_outcomes(strata, []), sequences)
        assert [stops[number].errors for number in range(3)] == expected


def test_the_limit_on_consecutive_steps_gives_other_strata_a_turn():
    strata = [Stratum("link", "large", 10**7), Stratum("link", "small", 10**3)]
    sequences = [ErrorSequence(s.population, range(2, 1000, 2), 1000, 1000) for s in strata]
    free, limited = (
        errors_to_find(Design(most_consecutive=most), tally_outcomes(strata, []), sequences)
        for most in (1000, 10)
    )
    assert free[1] == 5
    assert limited[1] == 5 + (limited[0] - 6) // 10


def test_a_stratum_that_opens_with_straight_errors_is_not_left_at_100_per_cent():
    tally = tally_outcomes([Stratum("link", "all", 10**6)], [])
    sequences = [ErrorSequence(10**6, [1, 2, 3, 4, 5, *range(10, 2000, 5)], 2000, 2000)]
    assert errors_to_find(Design(), tally, sequences, as_published=True) == [5]
    assert errors_to_find(Design(), tally, sequences)[0] > 50


@pytest.mark.parametrize("budget", [300, 20_000])
@pytest.mark.parametrize("method", ["inverse", "stratified_inverse"])
def test_intervals_hold_at_small_and_large_budgets(method, budget):
    population = RANKED.by_side() if method == "inverse" else RANKED
    assert least_coverage(audits(population, 200, method=method, budget=budget)) >= 0.94
