from dataclasses import replace

import numpy as np
import pytest

from benchmarks.sampling_populations import decaying, population_of, ranked
from benchmarks.sampling_runs import audits, least_coverage
from linkqa.estimation.owned import find_duplicates
from linkqa.sampling.follow_ups import Rivals, due_follow_ups
from linkqa.sampling.goal import Goal
from linkqa.sampling.outlook import Outlook
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum, stratified_sample
from linkqa.simulation.population import NO_ERROR, RIVAL, Population
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design
from tests.support.samples import RANKED

pytestmark = pytest.mark.slow


def owning(*, owned=100_000, duplicates=0):
    """5,000 links with 80 false, half of which hide a match, and 150 other missed matches."""
    rows = ranked("link", 5000, decaying(80, 150)) + ranked("non_link", 500, decaying(150, 150))
    lookalikes = Stratum("non_link", "lookalikes", 100 + duplicates), duplicates
    hidden = Stratum("non_link", "owned", owned, owned=True), 40 + duplicates // 5
    plain, safest = population_of([*rows, lookalikes, hidden]), len(ranked("link", 5000)) - 1
    behind = [
        (link, len(rows) + 1, rank, link % 2 and rank == 1 + link % 3, NO_ERROR)
        for link in range(80)
        for rank in range(1, owned // 5000 + 1)
    ]
    true_links = [(230 + match, safest, 1, False, NO_ERROR) for match in range(duplicates)]
    return Population(plain.strata, plain.errors, rivals=np.array(behind + true_links, RIVAL))


def test_owning_needs_a_fraction_of_the_reviews_and_its_intervals_hold():
    population = owning()
    strata = [replace(stratum, owned=False) for stratum in population.strata]
    owned, drawn = audits(population, 200), audits(Population(strata, population.errors), 10)
    assert owned.reviews_mean < drawn.reviews_mean / 4
    assert least_coverage(owned) >= 0.94
    assert abs(owned.f.error_bias) <= 0.02
    assert owned.f.true_error_cv <= 0.105
    assert owned.f.estimated_error_cv >= 0.9 * owned.f.true_error_cv


def test_ten_times_the_owned_pairs_cost_few_more_reviews():
    tight, loose = (audits(owning(owned=size), 40) for size in (20_000, 200_000))
    assert loose.reviews_mean <= 1.3 * tight.reviews_mean


@pytest.mark.parametrize(("duplicates", "drawn"), [(5, False), (400, True)])
def test_owned_pairs_are_drawn_after_all_once_duplicates_are_many(duplicates, drawn):
    population = owning(duplicates=duplicates)
    audit = Replicate(population, np.random.default_rng(0)).run(Goal(Design()))
    sample = audit.accuracy(Design()).sample
    assert sample.owned_are_drawn == drawn
    assert find_duplicates(sample).estimate == pytest.approx(duplicates, abs=10 + 0.2 * duplicates)


@pytest.mark.parametrize("budget", [150, 400])
def test_follow_ups_stay_within_the_budget(budget):
    summary = audits(owning(), 30, budget=budget, target_cv=None)
    assert 0.85 * budget <= summary.reviews_p10 <= summary.reviews_p90 <= budget


def test_with_no_sitting_to_follow_the_owned_pairs_are_drawn_in_the_one_round():
    strata, goal = owning(owned=10_000).strata, Goal(Design(), rounds_left=1, follow_ups=False)
    sizes = next_round(goal, strata, [], []).sizes
    assert min(sizes) > 0
    clean = [np.zeros(size, np.int8) for size in sizes]
    done = next_round(replace(goal, rounds_left=0), strata, clean, [sizes])
    assert (done.finished, done.reason) == (True, "the sittings are used up")


def test_a_band_is_planned_from_its_neighbours_and_not_from_its_own_luck():
    def deviations(errors):
        outcomes = [np.arange(30) < (3 if n < 8 else 0) for n in range(len(RANKED.strata))]
        outcomes[4] = np.arange(30) < errors
        sample = stratified_sample(RANKED.strata, outcomes)
        return Outlook.of(RANKED.strata, sample, sample).deviations

    unlucky, lucky, beyond_luck = map(deviations, (1, 4, 20))
    assert unlucky[4] == lucky[4] < beyond_luck[4]
    assert (unlucky[[3, 5]] < lucky[[3, 5]]).all()


def test_a_follow_up_that_was_due_stays_due_whatever_later_rounds_do():
    rng, strata = np.random.default_rng(0), owning().strata
    population = np.array([one.population * (not one.owned) for one in strata])
    for _ in range(50):
        rounds = np.ceil(np.sort(rng.random((3, len(strata))) ** 3, axis=0) * population).astype(
            int
        )
        rivals = Rivals(
            np.zeros(99, int), np.full(99, len(strata) - 1), np.arange(1, 100), rng.random(99)
        )
        due = np.zeros(99, bool)
        for number, sizes in enumerate(rounds, start=1):
            sample = stratified_sample(strata, [np.ones(size, np.int8) for size in sizes])
            earlier, (due, chance) = due, due_follow_ups(sample, rounds[:number].tolist(), rivals)
            assert (due >= earlier).all()
            assert ((chance > 0) & (chance <= 1)).all()
