"""The benchmarks' simulations. At 1,000 replicates, a 95% interval must cover 92.9%."""

import numpy as np
import pytest

from benchmarks import regression_chain as chain
from benchmarks import regression_exchangeable as exchangeable
from benchmarks import regression_models as models

pytestmark = pytest.mark.slow

REPLICATES = 1000
LEAST_COVERAGE = 0.95 - 3 * np.sqrt(0.95 * 0.05 / REPLICATES)


@pytest.mark.parametrize(
    "setting",
    [exchangeable.CLEAN, exchangeable.OUTLIERS, exchangeable.HARDER],
    ids=lambda s: s.name,
)
def test_the_published_simulation_agrees_with_the_reference(setting):
    found = exchangeable.simulate(setting, 200, np.random.default_rng(1))
    # Some forty figures are compared at once, so the limit is four errors and not three.
    assert exchangeable.distances(setting, found, 200).max(axis=None) < 4


@pytest.mark.parametrize("scenario", chain.SCENARIOS[:4], ids=lambda s: s.name)
def test_intervals_cover_over_the_whole_chain(scenario):
    found = chain.simulate(scenario, REPLICATES, np.random.default_rng(1))
    fits = ["robust"] if scenario.outliers else ["corrected", "robust"]
    assert found.loc[fits, "coverage"].min() >= LEAST_COVERAGE
    assert found.loc[(fits, "x"), "bias"].abs().max() < abs(found.bias["naive", "x"]) / 3


@pytest.mark.parametrize("family", models.LINES)
def test_corrections_remove_the_bias_in_every_family(family):
    found = models.families(family, REPLICATES, np.random.default_rng(1)).xs("x", level="term")
    corrected = found.drop(["naive", "penalised"], errors="ignore")
    assert found.coverage["naive"] < 0.2
    # Weights that come from a small audit leave a little attenuation.
    allowed = abs(found.bias["naive"]) / 20 + 3 * corrected["sd"] / np.sqrt(REPLICATES)
    assert (corrected["bias"].abs() < allowed).all()
    assert corrected["coverage"].min() >= LEAST_COVERAGE


def test_diagnostics_hold_their_size_and_have_power():
    rejected = models.rejections(REPLICATES, np.random.default_rng(1))
    true = [("two_lines, unrelated", "random"), ("two_lines, harmless", "identical")]
    false = [("two_lines, unrelated", "resembling"), ("two_lines, harmless", "random")]
    assert rejected[[*true, ("pseudo_ols", "random")]].max() <= 1 - LEAST_COVERAGE
    assert rejected[[*false, ("pseudo_ols", "from their own group")]].min() > 0.7


def test_corrected_small_area_means_are_closer_and_know_their_error():
    found = models.small_areas(20, np.random.default_rng(1), bootstrap=15)
    assert found.rmse["corrected robust EBLUP"] < found.rmse["naive EBLUP"]
    assert found.rmse["corrected EBLUP"] < found.rmse["naive EBLUP"]
    assert (found["root_mse_estimate"] / found["rmse"]).between(0.8, 1.25).all()
