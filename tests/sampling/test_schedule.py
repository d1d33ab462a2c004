"""An audit keeps within its sittings and decisions, whatever the clerks say."""

from dataclasses import replace

import numpy as np
import pytest

from linkqa.sampling.goal import Goal
from linkqa.sampling.schedule import Schedule
from linkqa.sampling.strata import Stratum
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design
from linkqa.study.review import Review
from tests.support.samples import RANKED

TEAM = Review(reviewers=("first", "second", "third"))
OWNING = replace(
    RANKED,
    strata=[*RANKED.strata, Stratum("non_link", "owned", 30_000, owned=True)],
    errors=[*RANKED.errors, 0],
    records=8000,
)
# Two apparent errors, one dispute, and two pairs that agreed with the linker.
REVIEWS, UNSETTLED = np.array([1, 1, 2, 1, 1]), np.array([True, True, True, False, False])
DRAWS = np.array([0.5, 0.5, 0.5, 0.01, 0.5])


def asked(schedule, **new):
    rows, twice = schedule.repeats(REVIEWS, UNSETTLED, DRAWS, **new)
    return np.bincount(rows, minlength=len(REVIEWS)).tolist(), twice


def test_the_last_sitting_asks_for_all_that_a_dispute_would_need():
    assert asked(Schedule(TEAM, sittings=2), pairs=4) == ([1, 1, 1, 1, 0], 0)
    assert asked(Schedule(TEAM, sittings=1), pairs=4) == ([2, 2, 1, 2, 0], 4)
    assert asked(Schedule(TEAM, sittings=0), pairs=0) == ([0] * 5, 0)
    assert asked(Schedule(Review(repeats=False), sittings=1), pairs=4) == ([0] * 5, 0)


def test_checks_give_way_first_when_decisions_are_short():
    assert asked(Schedule(TEAM, 2, decisions=9), pairs=4, searches=2) == ([1, 1, 1, 0, 0], 0)
    assert asked(Schedule(TEAM, 1, decisions=10), pairs=4) == ([2, 2, 1, 0, 0], 1)


@pytest.mark.parametrize(
    ("design", "version", "sittings"),
    [
        (Design(), 2, 4),
        (Design(), 1, np.inf),
        (Design(method="inverse"), 2, np.inf),
        (Design(method="inverse", sittings=6), 2, 6),
    ],
)
def test_only_the_default_design_has_a_limit_by_default(design, version, sittings):
    assert Schedule.of(design, TEAM, version, sittings=0, decisions=0).sittings == sittings


def test_no_audit_exceeds_its_sittings_its_decisions_or_its_budget():
    rng = np.random.default_rng(0)
    for _ in range(60):
        method = rng.choice(["adaptive", "adaptive", "inverse"])
        design = Design(
            method=method,
            sittings=rng.integers(1, 7),
            decisions=rng.choice([10, 40, 300, 1000, 3000]),
            budget=rng.choice([100, 6000]),
            target_cv=rng.choice([0.2, 0.05]),
        )
        policy = rng.choice([TEAM, Review(), Review(repeats=False)])
        clerks = Clerks(rng.choice([0, 0.01, 0.2]), policy=policy)
        audit = Replicate(OWNING if method == "adaptive" else RANKED, rng, clerks).run(Goal(design))
        assert 1 <= audit.sittings <= design.sittings
        assert audit.decisions <= design.decisions
        assert 0 < audit.reviews <= design.budget


@pytest.mark.parametrize("sittings", [1, 2, 3, 4])
def test_a_cap_leaves_room_to_confirm_the_errors(sittings):
    design = Design(sittings=sittings, decisions=1000, target_cv=0.02)
    audit = Replicate(OWNING, np.random.default_rng(0), Clerks(policy=TEAM)).run(Goal(design))
    tally = audit.accuracy(design).tally
    assert audit.decisions >= 700
    assert tally.errors.sum() > 20
    assert tally.pending_errors.sum() == 0


def test_a_raised_budget_gets_new_sittings():
    audit = Replicate(OWNING, np.random.default_rng(0))
    for budget, sittings in ((500, 4), (1500, 8)):
        audit.run(Goal(Design(target_cv=None, budget=budget)))
        assert 0.95 * budget <= audit.reviews <= budget
        assert sittings - 2 <= audit.sittings <= sittings
