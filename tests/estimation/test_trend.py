from pathlib import Path

import numpy as np
import pytest

from linkqa.estimation.measures import measures
from linkqa.estimation.totals import estimate_total
from linkqa.estimation.trend import change, trend
from linkqa.results.estimates import Interval
from linkqa.results.release import Results

STORED = Path(__file__).parents[1] / "audit/stored/format-1/signed/qa/small/r1/results.json"


def figure(estimate, low, high):
    return Interval(estimate=estimate, low=low, high=high)


def release(name, *, simulated=False, cut_off=(), **estimates):
    stored = Results.model_validate_json(STORED.read_bytes())
    stored.settings["cut_off"].update(cut_off)
    return stored.model_copy(
        update={"release": name, "simulated": simulated, "estimates": estimates}
    )


def test_a_change_matches_statsmodels_newcombe_interval():
    from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

    after, before = (
        figure(right / size, *proportion_confint(right, size, method="wilson"))
        for right, size in ((56, 70), (48, 80))
    )
    found = change(before, after)
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-12)
    assert found.direction == "rose"


def test_each_release_is_compared_with_the_one_before():
    steady, worse = figure(0.99, 0.98, 0.995), figure(0.9, 0.88, 0.92)
    series = [release("q1", f=steady), release("q2", f=steady), release("q3", f=worse)]
    first, second, third = trend(series)
    assert first.changes == {}
    assert not second.changes["f"].exceeds_sampling_error
    assert third.changes["f"].direction == "fell"
    assert third.changes["f"].estimate == pytest.approx(-0.09)


def test_a_measure_that_either_release_lacks_has_no_change():
    known, unknown = figure(0.99, 0.98, 0.995), figure(None, 0.0, 1.0)
    found = trend([release("q1", precision=unknown), release("q2", precision=known, recall=known)])
    assert found[1].changes == {}


def test_audits_that_differ_are_marked():
    series = [release("q1"), release("q2", simulated=True, cut_off={"differ": ["sex"]})]
    assert trend(series)[1].cautions == ["simulated", "cut_off"]


def test_a_setting_that_an_earlier_version_lacked_is_no_difference():
    assert "below_score" not in release("q1").settings["cut_off"]
    assert trend([release("q1"), release("q2", cut_off={"below_score": None})])[1].cautions == []


@pytest.mark.parametrize(("factor", "least", "most"), [(1, 0, 0.05), (6, 0.9, 1)])
def test_sampling_error_is_rarely_called_a_change_and_a_real_one_is_seen(factor, least, most):
    rng = np.random.default_rng(0)
    population, reviewed, errors = np.array([[300, 3000, 30000], [150, 400, 1500], [40, 60, 30]])

    def audit(false_links):
        found = rng.hypergeometric(false_links, population - false_links, reviewed)
        total = estimate_total(population, reviewed, found)
        precision = measures(population.sum(), total, None)["precision"]
        return figure(precision.estimate, precision.low, precision.high)

    called = [change(audit(errors), audit(errors * factor)).direction for _ in range(400)]
    assert least <= np.mean([direction is not None for direction in called]) <= most
