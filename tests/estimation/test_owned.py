from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from linkqa.core.pairs import Outcome
from linkqa.estimation.domains import Domain, domain_errors
from linkqa.estimation.owned import UNSEEN_VARIANCE, find_duplicates, followed, joint_total
from linkqa.estimation.sample import FollowUps
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.strata import Stratum, stratified_sample
from linkqa.study.design import Design

STRATA = [
    Stratum("link", "risky", 200),
    Stratum("link", "safe", 5000),
    Stratum("non_link", "lookalikes", 60),
    Stratum("non_link", "owned", 90_000, owned=True),
]
OWNED, FIRST_LOOKALIKE = 3, 140
MATCHES = [(0, 1), (1, 1), (1, 1), (2, 1), (3, 0), (40, 1)]
"""The row of each follow-up's false link, and its outcome."""


def follow_ups(rows, *, stratum=OWNED, chance=1.0):
    owner, outcome = np.array(rows, np.intp).reshape(-1, 2).T
    ones = np.ones(len(owner))
    return FollowUps(
        (stratum * ones).astype(np.intp), outcome.astype(np.int8), owner, chance * ones, ones > 0
    )


def accuracy(called, *, lookalikes=(0,) * 60, owned=(), first=1):
    outcomes = [[first] + [1] * 7 + [0] * 32, [1] + [0] * 99, lookalikes, owned]
    return estimate_accuracy(Design(), STRATA, stratified_sample(STRATA, outcomes, called))


def test_a_link_and_its_follow_ups_are_a_cluster_as_in_r_survey():
    # survey: svytotal(~ e + y + I(e + y), svydesign(~1, strata=~h, fpc=~N)), with a row a link.
    found = accuracy(follow_ups(MATCHES))
    both = joint_total(found.sample, 1, 1)
    totals = found.false_links, found.missed_matches, both
    assert [total.estimate for total in totals] == pytest.approx([90, 70, 160])
    assert found.false_links.se == pytest.approx(50.806, abs=5e-4)
    # The follow-ups' variance leaves out the square of their small mean, so it is a little larger.
    assert 50.645 <= found.missed_matches.se <= 1.01 * 50.645
    allowance = 49 * (1 + 70 / 90)
    assert both.variance - UNSEEN_VARIANCE * allowance**2 == pytest.approx(100.883**2, rel=0.01)


def test_the_missed_matches_are_unbiased_over_every_sample_and_subsample():
    strata = [Stratum("link", "all", 6), Stratum("non_link", "owned", 50, owned=True)]
    behind, chance, mean = {0: 2, 1: 1, 2: 0}, 0.3, 0.0
    samples = list(combinations(range(6), 3))
    for links in samples:
        matches = [row for row, link in enumerate(links) for _ in range(behind.get(link, 0))]
        for kept in product([False, True], repeat=len(matches)):
            rows = [(row, 1) for row, is_kept in zip(matches, kept, strict=True) if is_kept]
            outcomes = [[link in behind for link in links], []]
            sample = stratified_sample(strata, outcomes, follow_ups(rows, stratum=1, chance=chance))
            estimate = estimate_accuracy(Design(), strata, sample).missed_matches.estimate
            mean += estimate * np.prod(np.where(kept, chance, 1 - chance)) / len(samples)
    assert mean == pytest.approx(3)


def test_recall_allows_for_a_match_behind_a_false_link_that_was_not_drawn():
    missed = accuracy(None).missed_matches
    assert (missed.estimate, missed.high) == (0, pytest.approx(3.7 * 49, rel=0.02))


def test_one_gamma_is_shorter_than_two_and_still_allows_for_an_unseen_error():
    found = accuracy(None, lookalikes=[1] * 5 + [0] * 15)
    apart = replace(found, estimator=replace(found.estimator, joint=None))
    joint, twice = found.estimates["f"], apart.estimates["f"]
    assert joint.estimate == twice.estimate
    assert twice.low < joint.low < 1 - (found.false_links.high + 15) / (2 * 5200)


def test_follow_ups_of_a_link_that_was_right_after_all_count_for_nothing():
    assert accuracy(follow_ups(MATCHES), first=0).missed_matches.estimate == 65


def test_follow_ups_give_way_to_a_sample_of_their_own_stratum():
    found = accuracy(follow_ups(MATCHES), owned=[1] + [0] * 899)
    assert found.missed_matches.estimate == 100
    assert not found.sample.follow_up_weights.any()


def test_unreturned_follow_ups_raise_the_weight_of_the_rest_and_the_upper_limit():
    none_back = accuracy(follow_ups([(0, Outcome.UNREVIEWED), (40, Outcome.UNREVIEWED)]))
    assert none_back.missed_matches.high == accuracy(None).missed_matches.high + 5 + 50
    half_back = accuracy(follow_ups([(0, 1), (1, Outcome.UNREVIEWED)]))
    assert half_back.sample.follow_up_weights.tolist() == [10, 0]


def test_a_match_whose_link_is_true_as_well_is_a_duplicate_and_widens_the_upper_limit():
    lookalikes = [1] * 10 + [0] * 20
    links = [(FIRST_LOOKALIKE + row, int(row >= 6)) for row in range(10)]
    found = accuracy(follow_ups(links, stratum=1), lookalikes=lookalikes)
    duplicates, plain = find_duplicates(found.sample), accuracy(None, lookalikes=lookalikes)
    assert (duplicates.confirmed, duplicates.estimate) == (6, 12)
    assert duplicates.hidden == pytest.approx(12 * 0.022, rel=0.01)
    assert found.false_links == plain.false_links
    assert found.missed_matches.estimate == plain.missed_matches.estimate
    assert found.missed_matches.high == plain.missed_matches.high + 1


def test_a_domain_of_every_owned_pair_has_the_whole_total():
    found = accuracy(follow_ups(MATCHES, chance=1.0))
    domain = replace(Domain.empty(4), sizes=np.array([0, 0, 0, 90_000]))
    errors = domain_errors(
        found.tally, replace(domain, followed=followed(found.sample)), "non_link"
    )
    assert (errors.reviewed, errors.found, errors.total) == (6, 5, found.missed_matches)
