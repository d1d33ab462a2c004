import json
import warnings

import numpy as np
import pytest

from benchmarks.sampling_gate import pass_rate
from benchmarks.sampling_populations import decaying, population_of, ranked
from linkqa.core.pairs import Outcome
from linkqa.estimation.gate import judge
from linkqa.estimation.totals import Total
from linkqa.sampling.estimates import sample_estimates
from linkqa.sampling.goal import Goal
from linkqa.sampling.methods import METHODS
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum
from linkqa.simulation.population import Population
from linkqa.simulation.replicate import Replicate
from linkqa.simulation.simulate import simulate
from linkqa.study.design import Design, Requirement
from tests.support.samples import RANKED, accuracy_of

pytestmark = pytest.mark.slow

every_method = pytest.mark.parametrize("method", METHODS)


def audit(goal, population=RANKED):
    return Replicate(population, np.random.default_rng(0)).run(goal)


def random_case(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    strata = [
        Stratum(
            side,
            str(number),
            pick(0, 1, 2, 7, 60, 900, 40_000),
            group=pick("", "score"),
            prior_rate=pick(None, None, 0.0, 0.01, 1.0),
        )
        for side in ("link", "non_link")
        for number in range(rng.integers(0, 5))
    ]
    method = pick(*METHODS)
    design = Design(
        method=method,
        measure=pick("f", "precision", "recall", "both"),
        target_cv=pick(None, 0.1, 0.3, 1),
        budget=pick(1, 3, 20, 300, 3000),
        twins=method == "adaptive" and pick(True, False),
        stratum_cap=pick(None, None, 2, 50),
        gain=pick("per_error", "per_review"),
    )
    if design.twins:
        strata = Population(strata, [0] * len(strata)).halved(rng).strata
    require = pick(None, Requirement(precision=0.9), Requirement(recall=0.8, f=0.7))
    goal = Goal(design, require, pick(0, 0.5), pick(1, 3), pick(None, Total(50, 10, 200, 900)))
    rates = [pick(0, 0, 0.01, 0.3, 1) for _ in strata]
    return goal, strata, rates, pick(0, 0, 0.2, 1)


def test_any_frame_and_design_ends_within_its_budget_with_ordered_limits():
    rng = np.random.default_rng(0)
    odd = [Outcome.UNREVIEWED, Outcome.UNSURE, Outcome.PENDING_CORRECT, Outcome.PENDING_ERROR]
    warnings.simplefilter("error")
    for _ in range(500):
        goal, strata, rates, odd_share = random_case(rng)
        outcomes, rounds = [np.empty(0, np.int8) for _ in strata], []
        while not (allocation := next_round(goal, strata, outcomes, rounds)).finished:
            assert sum(allocation.sizes) <= goal.design.budget
            assert len(rounds) < 40
            rounds.append(allocation.sizes)
            for number, size in enumerate(allocation.sizes):
                assert len(outcomes[number]) <= size <= strata[number].population
                new = size - len(outcomes[number])
                decided = rng.random(new) < rates[number]
                found = np.where(rng.random(new) < odd_share, rng.choice(odd, new), decided)
                outcomes[number] = np.append(outcomes[number], found).astype(np.int8)
        assert allocation.sizes == tuple(map(len, outcomes))
        accuracy = accuracy_of(strata, outcomes, **dict(goal.design))
        results = sample_estimates(goal.design, strata, accuracy).as_json()
        json.dumps(
            [results, goal.require and judge(goal.require, accuracy).as_json()], allow_nan=False
        )
        for found in [*results["estimates"].values(), *results["totals"].values()]:
            if found["estimate"] is not None:
                assert 0 <= found["low"] <= found["estimate"] + 1e-9 <= found["high"] + 2e-9


@every_method
def test_a_budget_of_the_whole_frame_counts_every_error(method):
    design = Design(method=method, target_cv=None, budget=38_000)
    accuracy = audit(Goal(design)).accuracy(design)
    assert (accuracy.false_links.low, accuracy.false_links.high) == (88, 88)
    assert (accuracy.missed_matches.estimate, accuracy.missed_matches.variance) == (420, 0)


@every_method
def test_no_target_spends_the_budget_exactly(method):
    assert audit(Goal(Design(method=method, target_cv=None, budget=777))).reviews == 777


@every_method
@pytest.mark.parametrize("measure", ["f", "precision"])
def test_one_review_for_each_stratum_is_enough_for_an_estimate(method, measure):
    design = Design(method=method, measure=measure, budget=len(RANKED.strata))
    goal = Goal(design, Requirement(precision=0.9), link_share=0.5)
    assert audit(goal).accuracy(design).tally.reviewed.min() == 1


@every_method
def test_a_larger_budget_or_a_tighter_target_resumes(method):
    population = RANKED.by_side() if method == "inverse" else RANKED
    topped_up, spent = Replicate(population, np.random.default_rng(0)), []
    for budget, target_cv in [(300, 0.3), (20_000, 0.3), (20_000, 0.02)]:
        design = Design(method=method, budget=budget, target_cv=target_cv)
        spent.append(topped_up.run(Goal(design)).reviews)
    assert spent[0] < spent[1] < spent[2]


@every_method
def test_a_stratum_whose_sheet_never_came_back_gets_new_pairs(method):
    goal = Goal(Design(method=method, measure="precision"))
    first = next_round(goal, RANKED.strata, [], []).sizes
    outcomes = [np.zeros(size, np.int8) for size in first]
    outcomes[-1][:] = Outcome.UNREVIEWED
    assert next_round(goal, RANKED.strata, outcomes, [first]).sizes[-1] > first[-1]


@every_method
@pytest.mark.parametrize("target_cv", [0.1, None])
def test_links_get_their_share_of_reviews(method, target_cv):
    design = Design(method=method, measure="recall", target_cv=target_cv, budget=2000)
    tally = audit(Goal(design, link_share=0.5)).accuracy(design).tally
    assert tally.issued[tally.is_link].sum() >= tally.issued.sum() / 2


@every_method
def test_a_requirement_draws_the_reviews_that_certify_it(method):
    population = population_of(
        ranked("link", 20_000, decaying(40, 50)) + ranked("non_link", 60_000, decaying(3000, 5000))
    )
    design, require = Design(method=method), Requirement(precision=0.995)
    rng = np.random.default_rng(0)
    assert simulate(population, Goal(design, require), replicates=20, rng=rng).gate["pass"] >= 0.9
    if method == "adaptive":
        assert judge(require, audit(Goal(design), population).accuracy(design)).result != "pass"


@pytest.mark.parametrize("precision", [0.5, 0.9999])
def test_a_gate_that_is_plainly_decided_costs_nothing(precision):
    design = Design()
    assert (
        audit(Goal(design, Requirement(precision=precision))).reviews
        < 1.3 * audit(Goal(design)).reviews
    )


def test_pairs_are_not_spent_on_a_gate_that_only_a_search_can_decide():
    lost = Total(400, 100, 1500, 300**2)
    assert audit(Goal(Design(), Requirement(recall=0.89), lost=lost)).reviews < 3000


@pytest.mark.parametrize("measure", ["precision", "recall"])
def test_a_linkage_just_below_its_requirement_rarely_passes_despite_top_ups(measure):
    require = Requirement(**{measure: RANKED.truth()[measure] + 1e-6})
    assert pass_rate(RANKED, require, (500, 1500, 4000), 80) <= 0.05
