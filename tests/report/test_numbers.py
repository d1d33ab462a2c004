import numpy as np
import pytest

from linkqa.core import wording as numbers
from linkqa.results.estimates import Interval


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.646, "0.646"), (0.9886, "0.989"), (0.998, "0.9980"), (0.9996, "0.99960"), (1, "1.000")],
)
def test_a_proportion_shows_two_digits_of_its_error(value, text):
    assert numbers.proportion(value) == text


def test_only_zero_and_one_ever_read_as_zero_and_one():
    for gap in 10 ** np.random.default_rng(0).uniform(-11, -1, 500):
        for value in (gap, 1 - gap):
            assert 0 < float(numbers.proportion(value, 3)) < 1
            assert 0 < float(numbers.percent(value).rstrip("%")) < 100


def test_a_limit_just_short_of_a_requirement_does_not_read_as_meeting_it():
    assert float(numbers.proportion(0.9949996, 4, beside=0.995)) < 0.995


def test_a_guaranteed_bound_is_never_rounded_up():
    assert [numbers.at_least(x) for x in (0.8769, 0.877)] == ["0.876", "0.877"]


def test_a_fraction_of_an_error_is_not_rounded_to_none():
    assert [numbers.count(x) for x in (0, 0.3, 0.5, 1234.4)] == ["0", "0.3", "0.5", "1,234"]


def test_an_interval_says_when_it_is_exact_or_has_no_estimate():
    assert numbers.interval(Interval(estimate=0.9, low=0.9, high=0.9)) == "0.900 (exact)"
    unknown = Interval(estimate=None, low=0.0, high=0.9)
    assert numbers.interval(unknown) == "not estimated (limits 0.000 to 0.900)"


def test_a_difference_that_rounds_to_nothing_has_no_sign():
    assert [numbers.signed(x) for x in (-0.001, 0.25)] == ["0.00", "+0.25"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(12345.6, "12,346"), (0.00123456, "0.00123"), (3e-9, "3.00e\N{MINUS SIGN}09")],
)
def test_numbers_of_any_size_keep_three_digits(value, text):
    assert numbers.number(value) == text
