import json

import numpy as np
import pytest

from linkqa.core.pairs import Outcome
from tests.support.samples import WORKED_EXAMPLE, accuracy_of, results_of, sample_of


def estimates(rows, **design):
    return results_of(*sample_of(rows), **design)["estimates"]


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("precision", (0.996600, 0.987060, 0.997960)),
        ("recall", (0.989132, 0.968455, 0.996421)),
        ("f", (0.992852, 0.981278, 0.996573)),
    ],
)
def test_measures_match_the_worked_example(measure, expected):
    found = estimates(WORKED_EXAMPLE, method="neyman")[measure]
    assert (found["estimate"], found["low"], found["high"]) == pytest.approx(expected, abs=5e-7)


def test_standard_errors_match_r_survey():
    # survey 4.1: svyratio on svydesign(~1, strata=~h, fpc=~N)
    measures = estimates(WORKED_EXAMPLE, method="neyman")
    found = {name: measure["se"] for name, measure in measures.items()}
    expected = {"precision": 0.000803771259, "recall": 0.004924988743, "f": 0.002513601977}
    assert found == pytest.approx(expected, abs=5e-13)


def test_no_false_links_leaves_the_lower_limit_of_precision_below_one():
    precision = estimates([("link", 5000, 500, 0), ("non_link", 900, 90, 3)])["precision"]
    assert precision["low"] < precision["estimate"] == precision["high"] == 1
    assert precision["error_cv"] is None


def test_the_upper_limits_hold_a_linkage_whose_every_error_was_found():
    found = estimates([("link", 100, 60, 2), ("non_link", 300, 200, 3)])
    assert (found["recall"]["high"], found["f"]["high"]) == pytest.approx((98 / 101, 196 / 201))


def test_links_only_gives_precision_alone():
    found = results_of(*sample_of([("link", 500, 50, 2)]))
    assert set(found["estimates"]) == {"precision"}
    assert set(found["totals"]) == {"false_links", "true_links"}
    assert found["target"]["measure"] == "precision"


def test_no_links_gives_a_recall_of_zero_and_no_precision():
    found = estimates([("non_link", 500, 50, 5)])
    assert found["precision"]["estimate"] is None
    assert (found["recall"]["estimate"], found["recall"]["high"]) == (0, 0)


def test_nothing_reviewed_gives_strict_json_without_estimates():
    found = results_of(sample_of(WORKED_EXAMPLE)[0], [])
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert [measure["estimate"] for measure in found["estimates"].values()] == [None] * 3
    assert found["target"]["strata_without_reviews"] == 5


def test_unreturned_pairs_do_not_count():
    strata, outcomes = sample_of(WORKED_EXAMPLE)
    outcomes[0] = np.append(outcomes[0], [Outcome.UNREVIEWED] * 30).astype(np.int8)
    assert results_of(strata, outcomes)["estimates"] == estimates(WORKED_EXAMPLE)


@pytest.mark.parametrize("method", ["adaptive", "inverse", "stratified_inverse"])
def test_closing_with_repeats_pending_never_raises_precision(method):
    rng = np.random.default_rng(0)
    strata, settled = sample_of(WORKED_EXAMPLE)
    confirmed = accuracy_of(strata, settled, method=method).estimates["precision"]
    for _ in range(20):
        waiting = [
            np.where((found == 1) & (rng.random(len(found)) < 0.5), Outcome.PENDING_ERROR, found)
            for found in settled
        ]
        closed = accuracy_of(strata, waiting, method=method).estimates["precision"]
        assert (closed.estimate, closed.low) == (confirmed.estimate, confirmed.low)
        assert closed.worst_case == pytest.approx(closed.estimate)
        assert closed.best_case > closed.estimate
        assert closed.high >= confirmed.high


def test_each_side_names_the_stratum_that_sets_its_upper_limit():
    rows = results_of(*sample_of(WORKED_EXAMPLE))["strata"]
    assert [row["sets_upper_limit"] for row in rows] == [False, False, True, False, True]
    assert (rows[0]["rate"], rows[0]["weight"]) == (0.4, 4)


@pytest.mark.parametrize(("target_cv", "met"), [(0.1, False), (0.4, True), (None, None)])
def test_the_target_is_judged_on_the_cv_of_the_error(target_cv, met):
    found = results_of(*sample_of(WORKED_EXAMPLE), target_cv=target_cv)
    assert found["target"]["met"] is met


def test_a_census_without_errors_meets_any_target():
    assert results_of(*sample_of([("link", 20, 20, 0)]))["target"]["met"] is True


@pytest.mark.parametrize("varied", [[], [("link", 30, 20, 10)]], ids=["zero", "nearly zero"])
def test_a_standard_error_that_the_interval_belies_meets_no_target(varied):
    rows = [("link", 100, 2, 2), ("link", 300, 3, 0), ("non_link", 300, 3, 0), *varied]
    target = results_of(*sample_of(rows), method="neyman")["target"]
    assert (target["met"], target["error_cv"]) == (False, None)
    assert results_of(*sample_of(rows))["target"]["met"] is False
