"""Designs and estimates where trusted ids settle some strata."""

import numpy as np
import pytest

from benchmarks.sampling_runs import audits
from linkqa.sampling.goal import Goal
from linkqa.sampling.methods import METHODS
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum
from linkqa.simulation.population import Population
from linkqa.simulation.replicate import Replicate
from linkqa.simulation.simulate import simulate
from linkqa.study.design import Design

STRATA = [
    Stratum("link", "no", 100, known="contradicted"),
    Stratum("link", "rest", 2000),
    Stratum("link", "yes", 6000, known="confirmed"),
    Stratum("non_link", "yes", 150, known="contradicted"),
    Stratum("non_link", "rest", 3000),
    Stratum("non_link", "no", 90_000, known="confirmed"),
]
# A wrong id makes 40 true links look false, and hides one missed match.
WRONG_IDS = Population(STRATA, [60, 80, 0, 148, 200, 1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("settings", [{}, {"budget": 300}, {"target_cv": None}])
def test_every_design_leaves_confirmed_strata_at_their_checks(method, settings):
    design = Design(method=method, **settings)
    audit = Replicate(WRONG_IDS, np.random.default_rng(0)).run(Goal(design))
    sizes = audit.rounds[-1]
    assert all(0 < sizes[number] == audit.rounds[0][number] <= 20 for number in (2, 5))
    assert sum(sizes) <= design.budget
    assert audit.accuracy(design).tally.links == 8100


def test_intervals_hold_though_some_ids_are_wrong():
    summary = simulate(WRONG_IDS, Goal(Design()), replicates=200, rng=np.random.default_rng(0))
    assert min(found.coverage for found in summary.measures.values()) >= 0.94


def test_a_failed_check_opens_a_confirmed_stratum_to_the_design():
    shared_by_households = Population(STRATA, [60, 80, 1500, 148, 200, 0])
    audit = Replicate(shared_by_households, np.random.default_rng(0)).run(Goal(Design()))
    assert audit.rounds[-1][2] > 20
    assert audits(shared_by_households, 200).precision.coverage >= 0.94


def test_a_linkage_that_ids_confirm_throughout_needs_only_its_checks():
    strata = [STRATA[2], STRATA[5]]
    assert next_round(Goal(Design()), strata, [], []).sizes == (20, 20)
    assert next_round(Goal(Design()), strata, [np.zeros(20, np.int8)] * 2, [(20, 20)]).finished
