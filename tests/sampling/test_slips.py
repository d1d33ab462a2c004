"""A slip may stand for hundreds of pairs, and must not carry the figures with it."""

import numpy as np
import pytest

from benchmarks.sampling_runs import audits, least_coverage
from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import Votes
from linkqa.sampling.repeats import adjudicate
from linkqa.sampling.slips import Slips
from linkqa.sampling.strata import Stratum
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.study.review import Review
from tests.support.samples import RANKED, accuracy_of

STRATA = [Stratum("link", "risky", 60, "score"), Stratum("link", "safe", 25_000, "score")]
VOTES = {"+": Outcome.CORRECT, "x": Outcome.ERROR, " ": Outcome.UNREVIEWED}
TEAM = Review(reviewers=("first", "second", "third"))


def false_links(risky, safe, *, several=False):
    """Of 20 risky links and 50 safe ones, those not given have one vote for the linker."""
    said = [*risky, *"+" * (20 - len(risky)), *safe, *"+" * (50 - len(safe))]
    votes = Votes.of_clerks(np.array([[VOTES[v] for v in one.ljust(3)] for one in said], np.int8))
    if several:
        votes.reviewer[:] = np.where(votes.outcome >= 0, np.arange(3), -1)
    slips = Slips(STRATA, np.repeat([0, 1], [20, 50]), votes, adjudicate(votes, Review()))
    return accuracy_of(STRATA, np.split(slips.for_limits, [20])).false_links


@pytest.mark.parametrize("doubt", ["x+", "+x", "x"])
def test_two_doubtful_safe_links_are_in_the_upper_limit_alone(doubt):
    total = false_links(["xx"] * 15, [doubt] * 2)
    assert total.estimate == 45
    assert total.high > 45 + 2 * 500


def test_waiting_errors_count_where_errors_are_common():
    assert false_links(["x"], []).estimate == 3
    assert false_links([], ["x"] * 10).estimate == 5000


def test_a_lone_reviewer_s_overturned_slips_lower_the_limit_and_leave_the_estimate():
    risky, confirmed = ["xx"] * 15, ["xx"] * 3
    plain = false_links(risky, confirmed)
    lone = false_links([*risky, "x++", "x++"], confirmed)
    team = false_links([*risky, "x++", "x++"], confirmed, several=True)
    assert plain.estimate == lone.estimate == team.estimate == 1545
    assert lone.low < 45 < 100 < team.low <= plain.low


@pytest.mark.parametrize(
    ("clerks", "least"), [(Clerks(0.01, policy=TEAM), 0.94), (Clerks(0.01, recurring=0.5), 0.9)]
)
def test_intervals_hold_when_clerks_slip(clerks, least):
    assert least_coverage(audits(RANKED, 150, clerks=clerks)) >= least


def test_a_review_of_every_pair_allows_for_the_errors_that_slips_hid():
    pairs = Population([Stratum("link", "all", 600), Stratum("non_link", "all", 600)], [60, 150])
    found = audits(pairs, 150, clerks=Clerks(0.01, policy=TEAM), target_cv=None, budget=1200)
    assert found.reviews_mean == 1200
    assert least_coverage(found) >= 0.94
