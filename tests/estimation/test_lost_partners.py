import math

import numpy as np
import pytest

from linkqa.estimation.lost_partners import Searched, count_total, halved, one_partner_total
from linkqa.estimation.totals import Total, estimate_total

REPLICATES = 1000


def searched(population, *counts, **more):
    """`counts[k]` records had k lost partners."""
    return Searched(population, np.repeat(np.arange(len(counts)), counts), **more)


def covers(totals, truth):
    return np.mean([total.low <= truth <= total.high for total in totals])


def test_counts_of_one_agree_with_the_total_of_errors_and_with_r_survey():
    total = count_total([searched(200, 30, 20), searched(1800, 95, 5), searched(48000, 350)])
    assert (total.estimate, total.low) == (170, 102)
    assert total.high > 647
    assert total.variance == pytest.approx((0.000803771259 * 50_000) ** 2)


def test_larger_counts_have_the_textbook_variance():
    lost = np.array([0, 0, 1, 4, 7])
    total = count_total([Searched(50, lost)])
    assert total.estimate == 120
    assert total.variance == pytest.approx(50**2 * (1 - 5 / 50) * lost.var(ddof=1) / 5)


def test_a_search_of_every_record_is_exact():
    total = halved(count_total([searched(10, 4, 2, 4)]), found=5)
    assert (total.low, total.estimate, total.high) == (5, 5, 5)
    strata = [searched(10, 6, 4), searched(90, 89, 1, linked=True, mislinked=3)]
    total, _ = one_partner_total(strata, estimate_total(90, 30, 1))
    assert (total.low, total.estimate, total.high, total.variance) == (5, 5, 5, 0)


def test_unsure_records_raise_the_upper_limit_and_lower_the_lower():
    decided = count_total([searched(500, 20, 10, 10)])
    doubted = count_total([searched(500, 10, 5, 5, unsure=20)])
    assert doubted.estimate == decided.estimate
    assert doubted.low < decided.low < decided.high < doubted.high


def test_a_stratum_without_an_answer_leaves_only_a_lower_limit():
    total = count_total([searched(100, 5, 5), searched(100)])
    assert math.isnan(total.estimate)
    assert (total.low > 0, total.high) == (True, math.inf)


def test_links_hide_no_more_matches_than_there_are_false_links():
    strata = [searched(100, 50, 50), searched(50_000, 40, linked=True)]
    total, hidden = one_partner_total(strata, Total(30, 10, 90, 100))
    assert (total.low, total.estimate, total.high) == (50, 65, 140)
    assert (hidden.estimate, hidden.high) == (15, 90)


def test_that_bound_is_dropped_when_a_linked_record_has_a_second_partner():
    strata = [searched(100, 50, 50), searched(50_000, 39, 1, linked=True, surplus=1)]
    assert one_partner_total(strata, Total(30, 10, 90, 100))[0].estimate == 50 + 1250


@pytest.mark.parametrize(
    ("unlinked_lost", "false_links", "hidden"),
    [(900, 40, 1), (900, 2000, 0), (20, 2000, 2000), (900, 400, 400), (0, 0, 0)],
)
def test_the_interval_covers_whatever_share_of_false_links_hides_a_match(
    unlinked_lost, false_links, hidden
):
    rng = np.random.default_rng(0)
    totals = []
    for _ in range(REPLICATES):
        lost = rng.hypergeometric(unlinked_lost, 1500 - unlinked_lost, 160)
        kinds = [hidden, false_links - hidden, 20_000 - false_links]
        behind, harmless, _ = rng.multivariate_hypergeometric(kinds, 40)
        linked = searched(20_000, 40 - behind, behind, linked=True, mislinked=behind + harmless)
        errors = rng.hypergeometric(false_links, 20_000 - false_links, 3000)
        strata = [searched(1500, 160 - lost, lost), linked]
        totals.append(one_partner_total(strata, estimate_total(20_000, 3000, errors))[0])
    assert covers(totals, unlinked_lost + hidden) >= 0.94
    assert all(total.low <= total.estimate <= total.high for total in totals)


@pytest.mark.parametrize(("share", "mean"), [(0.5, 3), (0.05, 4), (0.01, 1), (0.02, 3)])
def test_the_interval_covers_skewed_counts(share, mean):
    rng = np.random.default_rng(0)
    lost = (rng.random(20_000) < share) * rng.geometric(1 / mean, 20_000)
    samples = (rng.choice(lost, 200, replace=False) for _ in range(REPLICATES))
    assert covers([count_total([Searched(20_000, one)]) for one in samples], lost.sum()) >= 0.94
