import math

import pytest

from linkqa.breakdowns.groups import is_unreliable
from linkqa.estimation.domains import DomainErrors
from linkqa.estimation.estimate import Estimate
from linkqa.estimation.totals import NO_ERRORS


@pytest.mark.parametrize(
    ("estimate", "low", "high", "reviewed", "unreliable"),
    [
        (0.999, 0.97, 1.0, 5, False),
        (0.8, 0.72, 0.86, 100, False),
        (0.8, 0.72, 0.86, 20, True),
        (0.99, 0.9, 1.0, 100, True),
        (0.5, 0.33, 0.67, 100, True),
        (math.nan, 0.99, 1.0, 0, True),
    ],
)
def test_an_estimate_is_unreliable_when_its_interval_is_wide_for_it(
    estimate, low, high, reviewed, unreliable
):
    found = Estimate(estimate, low, high, 0.0, estimate, estimate)
    assert is_unreliable(found, DomainErrors(1000, reviewed, 0, NO_ERRORS)) is unreliable
