import numpy as np
import pytest

from linkqa.sampling.schedule import Schedule
from linkqa.simulation.clerks import Clerks, SimulatedReviews
from linkqa.study.review import Review

TEAM = Review(reviewers=("first", "second"))
PAIRS = 400_000


def settle(reviews, errors):
    reviews.add(errors, np.zeros(len(errors), int))
    while reviews.sit(Schedule(reviews.clerks.policy)):
        pass


def review(clerks, error_share=0.0):
    errors = np.arange(PAIRS) < error_share * PAIRS
    reviews = SimulatedReviews(clerks, np.random.default_rng(0))
    settle(reviews, errors)
    return (reviews.decision.outcome != errors).mean(), reviews.decision.reviews.mean() - 1


def test_errors_and_a_share_of_the_rest_are_repeated():
    assert review(Clerks(policy=TEAM), 0.2) == pytest.approx((0, 0.2 + 0.8 * 0.05), abs=0.002)


def test_a_lone_reviewer_gets_as_many_checks_as_contradictions():
    assert review(Clerks(), 0.2) == pytest.approx((0, 0.4))


def test_a_lone_reviewer_s_checks_reach_back_to_earlier_rounds():
    reviews = SimulatedReviews(Clerks(), np.random.default_rng(0))
    settle(reviews, np.zeros(1000, bool))
    checked = (reviews.decision.reviews == 2).sum()
    settle(reviews, np.ones(200, bool))
    assert (reviews.decision.reviews[:1000] == 2).sum() == checked + 200


@pytest.mark.parametrize(
    ("clerks", "wrong"),
    [
        (Clerks(0.05, policy=Review(repeats=False)), 0.05),
        (Clerks(0.05, policy=Review(repeat_share=0)), 0.05 * (0.05 + 0.95 * 0.05)),
        (Clerks(0.05, recurring=1), 0.05),
    ],
)
def test_repeats_catch_independent_slips_but_not_recurring_ones(clerks, wrong):
    assert review(clerks)[0] == pytest.approx(wrong, rel=0.1)


def test_a_slip_that_hides_an_error_is_mostly_never_repeated():
    assert review(Clerks(0.01, policy=Review(reviewers=TEAM.reviewers)), 1)[0] > 0.009
