import pytest

from benchmarks.sampling_populations import real_population
from benchmarks.sampling_runs import audits, least_coverage


@pytest.mark.usefixtures("linkages")
@pytest.mark.parametrize(("name", "budget"), [("abt_buy", 1155), ("dblp_acm", 2035)])
def test_the_default_design_is_accurate_and_its_intervals_are_short_and_hold(name, budget):
    population = real_population(name)
    assert audits(population, 400, target_cv=None, budget=budget).f.true_error_cv <= 0.1
    self_stopped = audits(population, 150)
    assert self_stopped.f.half_width <= 0.25
    assert least_coverage(self_stopped) >= 0.94
