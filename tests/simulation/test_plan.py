from dataclasses import replace

import numpy as np
import pytest

from linkqa.sampling.goal import Goal
from linkqa.sampling.strata import Stratum
from linkqa.simulation.plan import plan_audit
from linkqa.simulation.processes import Simulator
from linkqa.simulation.scenario import scenario
from linkqa.study.design import Design, Requirement
from linkqa.study.review import Review
from tests.support.samples import RANKED


def test_a_scenario_has_the_stated_accuracy_and_falling_rates():
    expected = scenario(RANKED.strata, has_non_links=True, precision=0.98, recall=0.9)
    truth = expected.population.truth()
    assert (truth["precision"], truth["recall"]) == pytest.approx((0.98, 0.9), abs=1e-4)
    links = [
        errors / stratum.population
        for stratum, errors in zip(RANKED.strata, expected.population.errors, strict=True)
        if stratum.side == "link"
    ]
    assert links[1:] == sorted(links[1:], reverse=True)


def test_one_rate_for_a_side_states_only_its_total():
    flat = [replace(stratum, prior_rate=0.01) for stratum in RANKED.strata]
    expected = scenario(flat, has_non_links=True)
    assert sum(expected.population.errors) == 380
    assert expected.sources == {"links": "stated", "non_links": "stated"}


def test_with_nothing_stated_a_linkage_is_assumed_to_meet_its_requirement():
    expected = scenario(RANKED.strata, has_non_links=True, require=Requirement(precision=0.999))
    assert expected.population.truth()["precision"] == 0.9995


def test_a_plan_on_prior_rates_prices_each_target_and_the_gate():
    expected = scenario(RANKED.with_true_rates().strata, has_non_links=True)
    assert list(expected.population.errors) == list(RANKED.errors)
    goal = Goal(Design(target_cv=0.2), Requirement(precision=0.98))
    plan = plan_audit(expected, goal, Simulator(), policy=Review(), rng=np.random.default_rng(0))
    costs = [row.adaptive for row in plan.targets]
    assert costs == sorted(costs)
    assert all(row.neyman < row.adaptive < row.inverse for row in plan.targets)
    assert 300 < plan.gate.reviews < plan.study.reviews_mean < 6000
    assert plan.study.repeats_mean > 0
    assert plan.recommendation.method == "neyman"


def test_settled_strata_hold_the_errors_that_their_ids_say():
    settled = [Stratum("link", "", 30, known="contradicted")]
    settled += [Stratum("link", "", 5000, known="confirmed")]
    expected = scenario([*settled, *RANKED.strata], has_non_links=True, precision=0.98, recall=0.9)
    assert expected.population.errors[:2] == [30, 0]
    assert expected.population.truth()["precision"] == pytest.approx(0.98, abs=1e-4)
