import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit
from scipy.stats import mannwhitneyu

from linkqa.predictors.auc import weighted_auc
from linkqa.predictors.logistic import Factor, fit_logistic
from linkqa.predictors.select import balanced_rows


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_maximises_the_penalised_likelihood_even_under_separation(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(3, size=300), rng.integers(2, size=300)
    errors = (rng.random(300) < 0.2 + 0.3 * second) & (first != 2)
    design = np.column_stack([np.ones(300), first == 1, first == 2, second])

    def deviance(beta):
        return -2 * log_expit(np.where(errors, 1, -1) * (design @ beta)).sum()

    def penalised(beta):
        return deviance(beta) - (log_expit(beta[1:]) + log_expit(-beta[1:])).sum()

    expected = minimize(penalised, np.zeros(4)).x
    fit = fit_logistic([Factor(first, 3), Factor(second, 2)], errors)
    found = [fit.intercept, *fit.effects[0][1:], *fit.effects[1][1:]]
    assert found == pytest.approx(expected, abs=1e-3)
    assert fit.deviance == pytest.approx(deviance(expected), abs=1e-2)


def test_the_weighted_auc_is_mann_whitneys_with_each_pair_repeated_by_its_weight():
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(6, size=200), rng.integers(1, 9, size=200)
    errors = rng.random(200) < scores / 8
    wrong, right = (np.repeat(scores[rows], weights[rows]) for rows in (errors, ~errors))
    expected = mannwhitneyu(wrong, right).statistic / len(wrong) / len(right)
    assert weighted_auc(scores, errors, weights) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_balanced_sample_takes_each_outcome_from_the_strata_in_proportion(seed):
    rng = np.random.default_rng(seed)
    strata = rng.integers(4, size=3000)
    errors = rng.random(3000) < 0.1 * (1 + strata)
    rows = balanced_rows(errors, strata, 500, rng)
    assert len(set(rows)) == 1000
    for kind in (errors, ~errors):
        taken = np.bincount(strata[rows][kind[rows]])
        assert taken == pytest.approx(np.bincount(strata[kind]) * 500 / kind.sum(), abs=1)
