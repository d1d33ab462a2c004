import math

import pytest

from linkqa.estimation.gate import judge, look_tail, round_tail
from linkqa.estimation.totals import Total
from linkqa.study.design import Requirement
from tests.support.samples import WORKED_EXAMPLE, accuracy_of, sample_of

ACCURACY = accuracy_of(*sample_of(WORKED_EXAMPLE))


@pytest.mark.parametrize(
    ("require", "result"),
    [
        ({"precision": 0.98, "recall": 0.96}, "pass"),
        ({"precision": 0.99, "recall": 0.96}, "inconclusive"),
        ({"precision": 0.99, "recall": 0.999}, "fail"),
    ],
)
def test_every_required_interval_must_clear_its_requirement(require, result):
    assert judge(Requirement(**require), ACCURACY).result == result


def test_the_first_look_is_the_published_interval_and_later_ones_are_stricter():
    first, second = (judge(Requirement(precision=0.987), ACCURACY, look=look) for look in (1, 2))
    assert first.measures["precision"].low == ACCURACY.estimates["precision"].low
    assert (first.result, second.result) == ("pass", "inconclusive")


def test_all_looks_and_early_stops_spend_at_most_five_per_cent():
    assert sum(look_tail(k) + round_tail(k, look=1) for k in range(1, 100_000)) <= 0.05


def test_recall_is_judged_overall_once_records_are_searched():
    judged = judge(Requirement(recall=0.96), ACCURACY, lost=Total(5000, 4000, 6200, 500**2))
    assert judged.result == "fail"
    assert judged.measures["recall"].judged_on == "recall_overall"


def test_an_unfinished_search_cannot_pass():
    lost = Total(math.nan, 0, math.inf, math.nan)
    assert judge(Requirement(recall=0.5), ACCURACY, lost=lost).result == "inconclusive"


def test_links_only_can_judge_recall_only_after_a_search():
    accuracy, require = accuracy_of(*sample_of(WORKED_EXAMPLE[:3])), Requirement(recall=0.9)
    assert judge(require, accuracy).result == "inconclusive"
    assert judge(require, accuracy, lost=Total(500, 300, 900, 1e4)).result == "pass"


def test_a_census_exactly_at_its_requirement_passes():
    accuracy = accuracy_of(*sample_of([("link", 1000, 1000, 70)]))
    assert judge(Requirement(precision=0.93), accuracy).result == "pass"
