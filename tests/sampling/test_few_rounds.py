from dataclasses import replace

import numpy as np
import pytest

from benchmarks.sampling_populations import decaying, population_of, ranked
from benchmarks.sampling_runs import audits, least_coverage
from linkqa.estimation.owned import find_duplicates
from linkqa.estimation.records import RecordStratum
from linkqa.sampling.follow_ups import Rivals, due_follow_ups
from linkqa.sampling.goal import Goal
from linkqa.sampling.outlook import Outlook
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum, stratified_sample
from linkqa.simulation.population import NO_ERROR, RIVAL, Population
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design, Requirement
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
    assert loose.reviews_mean <= 1.2 * tight.reviews_mean


def test_intervals_hold_where_every_match_behind_a_false_link_is_its_poorest_pair():
    population = owning(owned=500_000)
    rivals = population.rivals.copy()
    rivals["error"] = (rivals["rank"] == 100) & (rivals["owner"] % 2 == 1)
    assert least_coverage(audits(replace(population, rivals=rivals), 300)) >= 0.94


@pytest.mark.parametrize(("thinning", "least"), [(1, 0.5), (4, 0.25), (8, 0.125), (9, 0)])
def test_a_poor_pair_is_thinned_up_to_eightfold_or_else_left_out(thinning, least):
    strata = [Stratum("link", "all", 100), Stratum("non_link", "owned", 10_000, owned=True)]
    rivals = Rivals(np.zeros(3, int), np.ones(3, int), np.array([6, 12, 100]), np.zeros(3))
    sample = stratified_sample(strata, [[1] * 10, []])
    due, chance = due_follow_ups(sample, [(10, 0)], rivals, [thinning])
    assert chance.tolist() == [1, 1 if thinning == 1 else 0.5, least]
    assert due.tolist() == [True, True, least > 0]


def loosely_blocked(*, matches=10, unlinked=500, size=50_000):
    """`owning`, with faint pairs too."""
    plain, faint = owning(), Stratum("non_link", "faint", size, faint=True)
    search = [
        RecordStratum(label="unlinked", population=unlinked, linked=False, spread=0.4),
        RecordStratum(label="linked", population=5000, linked=True, spread=0.02),
    ]
    strata, errors = [*plain.strata, faint], [*plain.errors, matches]
    return replace(plain, strata=strata, errors=errors, records=5000 + unlinked, search=search)


def test_faint_pairs_cost_no_reviews_and_their_matches_are_counted():
    tight, loose = audits(owning(), 40), audits(loosely_blocked(matches=30), 200)
    assert loose.sizes_mean[-1] == 0
    assert loose.reviews_mean <= 1.1 * tight.reviews_mean
    assert least_coverage(loose) >= 0.94
    assert abs(loose.f.error_bias) <= 0.02


@pytest.mark.parametrize(
    ("population", "design"),
    [
        ({}, {"search_records": 0}),
        ({}, {"sittings": 2}),
        ({"unlinked": 20_000}, {}),
        ({"size": 200}, {}),
        ({}, {"target_cv": None, "budget": 200_000}),
    ],
    ids=["no search", "one round", "a thin search", "few faint pairs", "a census"],
)
def test_faint_pairs_are_drawn_where_the_search_will_not_do(population, design):
    audit = Replicate(loosely_blocked(**population), np.random.default_rng(0))
    assert audit.run(Goal(Design(**design))).rounds[-1][-1] > 0


@pytest.mark.parametrize(
    ("population", "goal"),
    [
        ({"unlinked": 20_000}, Goal(Design(measure="precision"))),
        ({}, Goal(Design(budget=50_000), Requirement(recall=0.9))),
        ({"matches": 400}, Goal(Design(budget=50_000))),
    ],
    ids=["a target for precision", "a gate", "many finds"],
)
def test_the_search_is_kept_where_a_draw_would_gain_nothing_or_bias_it(population, goal):
    audit = Replicate(loosely_blocked(**population), np.random.default_rng(0))
    assert audit.run(goal).rounds[-1][-1] == 0


def test_follow_ups_are_not_thinned_for_a_gate_on_recall():
    strata = owning(owned=2_000_000).strata
    goals = Goal(Design()), Goal(Design(), Requirement(recall=0.9))
    plain, gated = (next_round(goal, strata, [], []).thinning for goal in goals)
    assert plain > 1 == gated


@pytest.mark.parametrize(("duplicates", "drawn"), [(5, False), (400, True)])
def test_owned_pairs_are_drawn_after_all_once_duplicates_are_many(duplicates, drawn):
    population = owning(duplicates=duplicates)
    audit = Replicate(population, np.random.default_rng(0)).run(Goal(Design()))
    sample = audit.accuracy(Design()).sample
    assert sample.is_drawn_from(sample.owned) == drawn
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
        due, thinning = np.zeros(99, bool), rng.uniform(1, 8, 3).tolist()
        for number, sizes in enumerate(rounds, start=1):
            sample = stratified_sample(strata, [np.ones(size, np.int8) for size in sizes])
            earlier, so_far = due, rounds[:number].tolist()
            due, chance = due_follow_ups(sample, so_far, rivals, thinning[:number])
            assert (due >= earlier).all()
            assert ((chance > 0) & (chance <= 1)).all()
