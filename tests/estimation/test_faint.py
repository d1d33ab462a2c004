from dataclasses import replace

import numpy as np
import pytest

from linkqa.core.linkage import LinkageKind
from linkqa.estimation.domains import Domain, domain_errors
from linkqa.estimation.faint import Finds
from linkqa.estimation.gate import gate_estimates
from linkqa.estimation.lost_partners import with_misses
from linkqa.estimation.owned import searched
from linkqa.estimation.records import RecordSample, RecordStratum, SearchedRecord, SearchPlan
from linkqa.estimation.totals import estimate_total
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.strata import Stratum, stratified_sample
from linkqa.study.design import Design

STRATA = [
    Stratum("link", "all", 100),
    Stratum("non_link", "likely", 20),
    Stratum("non_link", "faint", 50_000, faint=True),
]
FAINT = 2
PLAN = SearchPlan(
    linkage=LinkageKind.ONE_TO_ONE,
    side="left",
    strata=[
        RecordStratum(label=label, population=size, linked=label == "linked", spread=0.5)
        for label, size in (("many", 400), ("few", 60), ("linked", 100))
    ],
)


def finds(searches, *, sizes=(50, 20, 1), unsure=(), misses=0):
    """The searches of these numbers name a faint pair."""
    answers = [
        SearchedRecord(f"r{n}", stratum, ("", f"{n}"), None if n in unsure else frozenset(), {})
        for n, stratum in enumerate(np.repeat([0, 1, 2], sizes))
    ]
    searches = np.array(searches, np.intp)
    return Finds.of(RecordSample(PLAN, answers), np.full(len(searches), FAINT), searches, misses)


def accuracy(found, *, drawn=()):
    """The other strata are reviewed whole, and hold no error."""
    sample = stratified_sample(STRATA, [[0] * 100, [0] * 20, drawn])
    return estimate_accuracy(Design(), STRATA, replace(sample, finds=found))


def test_the_finds_are_a_stratified_sample_of_records_as_in_r_survey():
    # survey: svytotal(~y, svydesign(~1, strata=~h, fpc=~N)), with a row a searched record.
    missed = accuracy(finds([0, 1, 2, 50])).missed_matches
    assert missed.estimate == pytest.approx(27)
    # The variance leaves out the square of the small mean, so it is a little larger.
    assert 12.928 <= missed.se <= 1.03 * 12.928


@pytest.mark.parametrize(("matches", "misses"), [(5, 0), (40, 0), (40, 0.1), (200, 0.3)])
def test_the_interval_holds_for_a_search_that_misses_as_many_as_is_allowed(matches, misses):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        found = rng.binomial(rng.hypergeometric(matches, 400 - matches, 50), 1 - misses)
        missed = accuracy(finds(range(found), misses=misses)).missed_matches
        held.append(missed.low <= matches <= missed.high)
    assert np.mean(held) >= 0.94


@pytest.mark.parametrize(
    ("found", "least"),
    [(None, 50_000), (finds([], sizes=(50, 0, 1)), 60), (finds([], unsure=range(10)), 80)],
    ids=["no search", "a stratum unanswered", "unsure"],
)
def test_records_that_no_search_speaks_for_count_in_every_upper_limit(found, least):
    estimated = accuracy(found)
    whole = replace(Domain.empty(len(STRATA)), sizes=estimated.sample.population)
    assert estimated.missed_matches.high >= least
    assert domain_errors(estimated.tally, whole, "non_link").total.high >= least


@pytest.mark.parametrize("found", [None, finds([0], sizes=(50, 0, 1))])
def test_there_is_no_estimate_until_each_stratum_of_unlinked_records_has_a_search(found):
    assert np.isnan(accuracy(found).missed_matches.estimate)


def test_domains_and_overall_recall_allow_in_full_for_what_a_search_misses():
    # Every record is searched, and 140 of 200 faint partners are found, as are 140 of 200 lost.
    estimated = accuracy(finds(range(140), sizes=(400, 60, 1), misses=0.3))
    empty, sample = Domain.empty(len(STRATA)), estimated.sample
    whole = replace(empty, sizes=sample.population, followed=searched(sample, ~sample.is_link))
    assert domain_errors(estimated.tally, whole, "non_link").total.high >= 200
    lost = with_misses(estimate_total(400, 400, 140), 0.3)
    assert estimated.overall(lost)["recall"].low <= 100 / (100 + 400)
    assert gate_estimates(estimated, lost, 0.025)["recall"].low <= 100 / (100 + 400)


def test_finds_give_way_to_a_sample_of_their_own_stratum():
    assert accuracy(finds([0, 1]), drawn=[1] + [0] * 499).missed_matches.estimate == 100
