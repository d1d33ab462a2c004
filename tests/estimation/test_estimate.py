from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2, hypergeom

from linkqa.estimation.gamma import Gamma
from linkqa.estimation.lost_partners import Searched, count_total, halved, one_partner_total
from linkqa.estimation.measures import measures
from linkqa.estimation.totals import Total, add_totals, estimate_total
from tests.support.samples import WORKED_EXAMPLE, accuracy_of, sample_of

LINKS = ([200, 1800, 48000], [50, 100, 350], [20, 5, 0])
NON_LINKS = ([1000, 99000], [100, 400], [30, 1])
FALSE_LINKS = estimate_total(*LINKS)
UNLINKED = Searched(900, np.repeat([0, 1], [80, 20]))
LINKED = Searched(50_000, np.zeros(40, np.int64), linked=True)
ESTIMATES = {
    "total": FALSE_LINKS,
    "complement": FALSE_LINKS.complement(50_000),
    "sum": add_totals(FALSE_LINKS, estimate_total(*NON_LINKS)),
    "f": measures(50_000, FALSE_LINKS, estimate_total(*NON_LINKS))["f"],
    "inverse": accuracy_of(*sample_of(WORKED_EXAMPLE), method="inverse", target_cv=0.3).false_links,
    "dedupe": halved(count_total([UNLINKED]), found=20),
    "one to one": one_partner_total([UNLINKED, LINKED], FALSE_LINKS)[0],
}


@pytest.mark.parametrize("estimate", ESTIMATES.values(), ids=ESTIMATES)
def test_more_confidence_gives_a_wider_interval_and_95_per_cent_the_published_one(estimate):
    lows, highs = zip(*(estimate.interval(level) for level in (0.8, 0.95, 0.999)), strict=True)
    assert (lows[1], highs[1]) == (estimate.low, estimate.high)
    assert lows[2] < lows[1] < lows[0] <= estimate.estimate <= highs[0] < highs[1] < highs[2]


def test_a_measure_s_interval_is_that_of_totals_at_the_same_confidence():
    totals = (estimate_total(*counts, confidence=0.9) for counts in (LINKS, NON_LINKS))
    expected = measures(50_000, *totals)["f"]
    assert ESTIMATES["f"].interval(0.9) == (expected.low, expected.high)
    assert ESTIMATES["f"].as_measure().interval(0.9) == (expected.low, expected.high)


@pytest.mark.parametrize("confidence", [0.8, 0.99])
def test_exact_coverage_holds_at_other_confidences(confidence):
    found = np.arange(101)
    low, high = np.array([estimate_total(2000, 100, x).interval(confidence) for x in found]).T
    for errors in range(0, 400, 3):
        chances = hypergeom.pmf(found, 2000, errors, 100)
        assert chances[(low <= errors) & (errors <= high)].sum() >= confidence


def test_in_a_vast_population_the_gamma_limits_are_garwood_s_for_a_poisson_count():
    population, reviewed, errors = np.array([[1e12], [1e6], [7.0]])
    limits = Gamma.of_strata(population, reviewed, errors, errors)
    garwood = chi2.ppf([0.025, 0.975], [14, 16]) / 2 * 1e6
    assert (limits.low(0.025), limits.high(0.025)) == pytest.approx(garwood, rel=1e-4)
    assert limits.distances(0.025) == pytest.approx(abs(garwood - 7e6), rel=0.01)


@pytest.mark.parametrize("given", [Total(5, 2, 9, 4), replace(FALSE_LINKS, high=700)])
def test_limits_that_were_only_stated_give_no_other_confidence(given):
    assert given.interval() == (given.low, given.high)
    with pytest.raises(ValueError, match="alone"):
        given.interval(0.9)


@pytest.mark.parametrize("confidence", [0, 1, 95])
def test_a_confidence_outside_0_to_1_is_refused(confidence):
    with pytest.raises(ValueError, match="between 0 and 1"):
        FALSE_LINKS.interval(confidence)
