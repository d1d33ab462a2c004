import math

import numpy as np
import pandas as pd
import pytest

from linkqa.breakdowns.partition import Partition
from linkqa.core.pairs import Outcome
from linkqa.estimation.domains import domain_errors, domain_measures
from linkqa.estimation.totals import Total, tally_total
from linkqa.sampling.strata import Stratum, tally_outcomes


def by_domain(pairs, sample):
    """The whole sample's tally, and the false links of each category."""
    sizes = pairs.groupby(["category", "stratum"]).size().rename("size").reset_index()
    strata = [Stratum("link", "", size) for size in pairs.groupby("stratum").size()]
    outcomes = [sample["outcome"][sample["stratum"] == n].to_numpy() for n in range(len(strata))]
    tally = tally_outcomes(strata, outcomes)
    labels = pd.Index(sizes["category"].unique()).to_series()
    parts = Partition.of(sizes, labels, strata=len(strata)).domains(sample["category"], sample)
    return tally, {name: domain_errors(tally, part, "link") for name, part in parts.items()}


def table(*cells):
    """Pairs from (stratum, category, outcome, how many)."""
    rows = [cell[:3] for cell in cells for _ in range(cell[3])]
    return pd.DataFrame(rows, columns=["stratum", "category", "outcome"])


def test_an_error_counts_for_as_many_pairs_as_a_review_of_its_stratum():
    pairs = table((0, "a", 0, 60), (0, "b", 0, 40), (1, "a", 0, 500), (1, "b", 0, 500))
    sample = table((0, "a", 1, 10), (0, "b", 0, 40), (1, "a", 1, 1), (1, "b", 0, 49))
    found = by_domain(pairs, sample)[1]["a"]
    assert (found.size, found.reviewed, found.found) == (560, 11, 11)
    assert found.total.estimate == pytest.approx(10 * 100 / 50 + 1 * 1000 / 50)
    # The variance of a stratified total of the indicator "an error, and in the domain".
    variances = [100 * 50 * np.var([1] * 10 + [0] * 40, ddof=1) / 50, 1000 * 950 * 0.02 / 50]
    assert found.total.variance == pytest.approx(sum(variances))


def test_a_stratum_with_no_member_does_not_widen_the_interval():
    pairs = table((0, "a", 0, 100), (0, "b", 0, 100), (1, "b", 0, 50000))
    sample = table((0, "a", 0, 50), (0, "b", 0, 50), (1, "b", 0, 50))
    found = by_domain(pairs, sample)[1]
    assert 0 < found["a"].total.high < 10
    assert found["b"].total.high > 3000


def test_no_figure_exceeds_the_members_that_could_be_errors():
    pairs = table((0, "a", 0, 5), (0, "b", 0, 9995))
    sample = table((0, "a", 1, 1), (0, "a", 0, 1), (0, "b", 0, 98))
    total = by_domain(pairs, sample)[1]["a"].total
    assert 1 <= total.low <= total.estimate == total.high == 4


def test_a_domain_that_was_wholly_reviewed_is_exact():
    pairs = table((0, "a", 0, 3), (0, "b", 0, 997))
    sample = table((0, "a", 1, 1), (0, "a", 0, 2), (0, "b", 0, 497))
    total = by_domain(pairs, sample)[1]["a"].total
    assert total.low == total.estimate == total.high == 1


def test_only_domains_in_an_unreviewed_stratum_lose_their_estimate():
    pairs = table((0, "a", 0, 100), (1, "b", 0, 30), (1, "c", 0, 70))
    found = by_domain(pairs, table((0, "a", 0, 10), (1, "b", Outcome.UNREVIEWED, 4)))[1]
    assert found["a"].total.estimate == 0
    assert math.isnan(found["b"].total.estimate)
    assert (found["b"].total.low, found["b"].total.high) == (0, 30)


def test_the_interval_holds_a_domain_with_no_errors_beyond_those_found():
    recall = domain_measures(200, Total(6, 2, 30, 9), Total(9, 7, 45, 4))["recall"]
    assert recall.high == pytest.approx(198 / (198 + 7), abs=1e-12)


def test_the_interval_holds_a_domain_whose_every_link_is_false():
    assert domain_measures(24, Total(7, 1, 24, 30), Total(0, 0, 480, 0))["f"].low == 0


def population(rng):
    stratum = np.repeat([0, 1, 2], [200, 1500, 8000])
    shares = np.array([[0.5, 0.3, 0.2], [0.1, 0.4, 0.5], [0.02, 0.38, 0.6]])
    code = (rng.random((len(stratum), 1)) > shares.cumsum(axis=1)[stratum]).sum(axis=1)
    rates = np.array([0.2, 0.02, 0.002])[stratum] * np.array([3, 1, 0.5])[code]
    outcome = (rng.random(len(stratum)) < rates).astype(np.int8)
    return pd.DataFrame(
        {"stratum": stratum, "category": np.array([*"abc"])[code], "outcome": outcome}
    )


def draw(pairs, rng):
    ranges = ((0, 200, 100), (200, 1500, 200), (1700, 8000, 300))
    rows = [start + rng.choice(size, n, replace=False) for start, size, n in ranges]
    return pairs.iloc[np.concatenate(rows)]


def test_domains_add_up_to_the_whole_even_with_verdicts_in_doubt():
    rng = np.random.default_rng(1)
    pairs = population(rng)
    for _ in range(20):
        sample = draw(pairs, rng)
        doubts = rng.choice([2, 3, 4], len(sample)).astype(np.int8)
        sample = sample.assign(
            outcome=sample["outcome"].mask(rng.random(len(sample)) < 0.03, doubts)
        )
        tally, found = by_domain(pairs, sample)
        totals = [errors.total for errors in found.values()]
        assert sum(total.estimate for total in totals) == pytest.approx(tally_total(tally).estimate)
        assert all(t.low <= t.cases[0] <= t.estimate <= t.cases[1] <= t.high for t in totals)


def test_domain_estimates_are_unbiased_and_their_intervals_cover():
    rng = np.random.default_rng(2)
    pairs = population(rng)
    truth = pairs.groupby("category")["outcome"].sum()
    audits = [by_domain(pairs, draw(pairs, rng))[1] for _ in range(200)]
    for name, true in truth.items():
        totals = [audit[name].total for audit in audits]
        estimates = [total.estimate for total in totals]
        assert abs(np.mean(estimates) - true) < 3.5 * np.std(estimates) / math.sqrt(len(totals))
        assert np.mean([total.low <= true <= total.high for total in totals]) >= 0.93
