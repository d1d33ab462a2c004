import numpy as np
import pytest

from benchmarks.sampling_populations import SET_A, SET_B, THREE_STRATA, paper_population
from benchmarks.sampling_runs import audits, least_coverage
from linkqa.core.errors import InputError
from linkqa.sampling.goal import Goal
from linkqa.sampling.neyman import neyman_sizes
from linkqa.sampling.rates import with_supplied_rates
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum
from linkqa.study.design import Design
from tests.support.samples import RANKED

STRATA = [
    Stratum("link", "risky", 100, "bands"),
    Stratum("link", "safe", 9000, "bands", prior_rate=0.3),
    Stratum("non_link", "all", 50_000, prior_rate=0.02),
]


def test_the_size_is_cochrans_with_the_finite_population_correction():
    sizes, rates = np.array([5000, 3000, 2000]), np.array([0.01, 0.03, 0.2])
    shares, variance = sizes / sizes.sum(), (0.1 * 0.054) ** 2
    first = (shares @ np.sqrt(rates * (1 - rates))) ** 2 / variance
    expected = first / (1 + shares @ (rates * (1 - rates)) / (sizes.sum() * variance))
    assert neyman_sizes(sizes, rates, target_cv=0.1).sum() == np.ceil(expected)


def test_a_stratum_is_never_asked_for_more_than_it_holds():
    sizes = neyman_sizes([30, 5000], [0.5, 0.001], target_cv=0.05)
    assert sizes[0] == 30
    assert 5000 * (5000 - sizes[1]) * 0.000999 / sizes[1] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    ("example", "priors", "reviews", "true_cv"),
    [(THREE_STRATA, THREE_STRATA, 1123, 0.1), (SET_A, SET_A, 811, 0.1), (SET_B, SET_A, 811, 0.129)],
)
def test_the_papers_examples_take_one_round(example, priors, reviews, true_cv):
    summary = audits(paper_population(*example, priors[1]), 500, method="neyman")
    assert summary.reviews_mean == pytest.approx(reviews, abs=1)
    assert summary.rounds_mean == 1
    assert summary.precision.true_error_cv == pytest.approx(true_cv, rel=0.1)


def test_a_stratum_said_to_be_clean_is_still_sampled():
    design = Design(method="neyman", rates={"links": [0.5, 0], "non_links": 0.001})
    assert next_round(Goal(design), with_supplied_rates(design, STRATA), [], []).sizes[1] > 50


def test_without_rates_a_pilot_comes_first():
    summary = audits(RANKED, 200, method="neyman")
    assert summary.rounds_mean == 2
    assert least_coverage(summary) >= 0.94


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        (None, [None, 0.3]),
        (0.01, [0.01, 0.01]),
        ([0.2, 0.001], [0.2, 0.001]),
        ({"risky": 0.2}, [0.2, 0.3]),
        ({"risky": 0.2, "bands": 0.01}, [0.2, 0.01]),
    ],
)
def test_supplied_rates_replace_predicted_ones(links, expected):
    strata = with_supplied_rates(Design(rates={"links": links}), STRATA)
    assert [stratum.prior_rate for stratum in strata] == [*expected, 0.02]


@pytest.mark.parametrize(
    ("links", "message"), [([0.1], "lists 1 rates.* 2 strata"), ({"all": 0.1}, "entry 1 names no")]
)
def test_rates_that_fit_no_stratum_are_refused(links, message):
    with pytest.raises(InputError, match=message):
        with_supplied_rates(Design(rates={"links": links}), STRATA)
