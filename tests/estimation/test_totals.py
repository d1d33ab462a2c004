import math

import numpy as np
import pytest
from scipy.stats import hypergeom

from linkqa.estimation.totals import add_totals, estimate_total


def limits(total):
    return total.estimate, total.low, total.high


def test_totals_match_the_worked_example():
    assert limits(estimate_total([200, 1800, 48000], [50, 100, 350], [20, 5, 0])) == (170, 102, 647)
    assert limits(estimate_total([1000, 99000], [100, 400], [30, 1])) == (547.5, 179, 1623)


def test_a_clean_sample_still_has_an_upper_limit():
    assert limits(estimate_total(100_000, 300, 0)) == (0, 0, 1228)


def test_a_census_is_exact():
    total = estimate_total([49, 7], [49, 7], [1, 3])
    assert (*limits(total), total.variance) == (4, 4, 4, 0)


def test_no_strata_hold_no_errors():
    assert limits(estimate_total([], [], [])) == (0, 0, 0)


def test_a_stratum_without_reviews_adds_its_size_to_the_limit_and_prevents_an_estimate():
    without, seen = estimate_total([500, 40], [50, 0], [5, 0]), estimate_total(500, 50, 5)
    assert math.isnan(without.estimate)
    assert (without.low, without.high) == (seen.low, seen.high + 40)
    assert without.as_total().estimate is None


def test_unsure_pairs_take_the_decided_rate_and_stretch_the_limits():
    total = estimate_total(1000, 100, 9, 10)
    assert total.estimate == pytest.approx(100)
    assert total.cases == (90, 190)
    assert total.low == estimate_total(1000, 100, 9).low
    assert total.high == estimate_total(1000, 100, 19).high


def test_waiting_pairs_keep_their_first_verdict_and_are_unsure_in_the_limits():
    total = estimate_total(1000, 100, 9, pending_errors=4, pending_correct=2)
    assert total.estimate == pytest.approx(90)
    assert total.cases == (50, 110)
    assert total.low == estimate_total(1000, 100, 5).low
    assert total.high == estimate_total(1000, 100, 11).high


def test_the_best_case_for_the_correct_pairs_is_the_most():
    errors = estimate_total(1000, 100, 9, 10)
    correct = errors.complement(1000)
    assert correct.cases == (910, 810)
    assert limits(correct) == pytest.approx((900, 1000 - errors.high, 1000 - errors.low))


def test_a_domain_cannot_hold_more_errors_than_members():
    assert limits(estimate_total(10_000, 100, 1, most=80)) == (80, 3, 80)


def test_a_sum_of_totals_adds_variances_and_is_tighter_than_the_sum_of_limits():
    first, second = estimate_total(1000, 100, 9), estimate_total(5000, 200, 4)
    both = add_totals(first, second)
    assert both.variance == first.variance + second.variance
    assert first.low + second.low < both.low < both.estimate < both.high < first.high + second.high


@pytest.mark.parametrize("counts", [(10, 11, 0), (10, 5, 6), (10, 5, -1), (10, 5, 3, 3)])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(ValueError, match="expected"):
        estimate_total(*counts)


@pytest.mark.parametrize(("population", "reviewed"), [(40, 30), (300, 10), (2000, 100)])
def test_exact_coverage_holds_at_every_error_count(population, reviewed):
    found = np.arange(reviewed + 1)
    _, low, high = np.array([limits(estimate_total(population, reviewed, x)) for x in found]).T
    for errors in range(0, population + 1, max(1, population // 150)):
        chances = hypergeom.pmf(found, population, errors, reviewed)
        assert chances[(low <= errors) & (errors <= high)].sum() >= 0.94


def test_a_single_count_stands_for_every_stratum():
    total = estimate_total([100, 100], [100, 100], 5)
    assert (total.estimate, total.low, total.high) == (10, 10, 10)
    assert estimate_total([900, 900], 50, 5, 2) == estimate_total(
        [900] * 2, [50] * 2, [5] * 2, [2] * 2
    )


@pytest.mark.parametrize(
    "counts", [(100, 50.5, 5), (100, 50, 5, -1), (np.nan, 5, 1), ([9, 9], [1, 1, 1], 0)]
)
def test_counts_that_no_sample_can_have_are_refused(counts):
    with pytest.raises(ValueError, match=r"whole counts|mismatch"):
        estimate_total(*counts)
