import numpy as np
import pytest

from linkqa.core.linkage import LinkageKind
from linkqa.estimation.lost import estimate_lost
from linkqa.estimation.records import RecordSample, RecordStratum, SearchedRecord, SearchPlan
from linkqa.estimation.search_misses import allow_for_misses
from linkqa.estimation.totals import NO_ERRORS, Total

PARTNER = ("", "partner")


def searched(*, unlinked, lost, links_found=(True,) * 10, misses=0.1, false_links=NO_ERRORS):
    """A search among `unlinked` records and 10,000 linked ones, before and after the allowance."""
    strata = [
        RecordStratum(label="", population=size, linked=linked, spread=1)
        for size, linked in ((unlinked, False), (10_000, True))
    ]
    plan = SearchPlan(linkage=LinkageKind.ONE_TO_ONE, side="left", strata=strata)
    answers = [
        SearchedRecord("", number, ("", f"{number}-{n}"), frozenset([PARTNER] * int(hit)), paired)
        for number, (hits, paired) in enumerate([(lost, {}), (links_found, {PARTNER: "link"})])
        for n, hit in enumerate(hits)
    ]
    plain = estimate_lost(RecordSample(plan, answers), false_links, one_partner=True)
    return plain.total, allow_for_misses(plain, misses, false_links)


def test_only_the_upper_limit_moves_and_at_any_confidence():
    plain, allowed = searched(unlinked=500, lost=[True] * 89 + [False] * 411)
    assert (plain.estimate, plain.low, plain.high) == (89, 89, 89)
    assert (allowed.total.estimate, *allowed.total.interval(0.99)) == (89, 89, 99)
    assert allowed.summary().misses_allowed == 0.1
    assert "misses 10%" in allowed.summary().caveat


def test_no_more_are_lost_than_there_are_records_without_a_true_link():
    assert searched(unlinked=100, lost=[True] * 97 + [False] * 3)[1].total.high == 100


def test_a_release_that_allows_for_no_misses_keeps_its_figures():
    plain, allowed = searched(unlinked=500, lost=[True, False], links_found=[False] * 9, misses=0)
    assert allowed.total == plain
    assert "misses_allowed" not in allowed.summary().as_json()


@pytest.mark.parametrize(
    ("found", "false_links", "misses"),
    [(9, NO_ERRORS, 0.1), (0, NO_ERRORS, 0.99), (3, Total(7000, 6500, 7500, 1), 0.1)],
)
def test_a_search_that_cannot_find_true_links_is_not_trusted(found, false_links, misses):
    links_found = [True] * found + [False] * (10 - found)
    _, allowed = searched(
        unlinked=500, lost=[False] * 100, links_found=links_found, false_links=false_links
    )
    assert allowed.misses == misses


def test_the_limits_cover_the_truth_when_the_search_misses_the_share_allowed():
    rng, has_lost = np.random.default_rng(0), np.arange(1000) < 600
    covered = []
    for _ in range(200):
        found = rng.choice(has_lost, 300, replace=False) & (rng.random(300) > 0.1)
        plain, allowed = searched(unlinked=1000, lost=found)
        covered.append([total.low <= 600 <= total.high for total in (plain, allowed.total)])
    without, with_allowance = np.mean(covered, axis=0)
    assert without < 0.7 < 0.95 <= with_allowance
