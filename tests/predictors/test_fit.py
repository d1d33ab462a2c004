import json

import numpy as np
import pandas as pd
import pytest

from linkqa.predictors.fit import fit_predictors
from linkqa.predictors.model import ErrorModel
from tests.support.reviewed import reviewed_pairs

COVARIATES = ("region", "age", "sex")


def fit(pairs, covariates=COVARIATES, **options):
    return fit_predictors(pairs, covariates, rng=np.random.default_rng(0), **options)


def variables(found):
    return {variable["name"]: variable for variable in found.summary["variables"]}


def test_true_predictors_are_chosen_and_their_like_categories_merged():
    found = fit(reviewed_pairs(4000, np.random.default_rng(0), island=2.5, conflict=1.5))
    named = variables(found)
    assert {name for name in named if named[name]["in_model"]} == {
        "score",
        "region",
        "sex conflict",
    }
    assert named["region"]["times_chosen"] == 8
    others, isles = named["region"]["categories"]
    assert (others["label"], isles["label"]) == ("East, North, South, West", "Isles")
    assert np.log(isles["odds_ratio"]) == pytest.approx(2.5, abs=0.3)
    assert found.summary["auc"] > found.summary["auc_of_score"] + 0.1


@pytest.mark.parametrize("as_dates", [False, True])
def test_numbers_and_dates_are_banded_and_only_neighbouring_bands_merge(as_dates):
    pairs = reviewed_pairs(4000, np.random.default_rng(0), old=2.5)
    ages = pairs["covariate:age_l"].astype(int)
    if as_dates:
        pairs["covariate:age_l"] = (2026 - ages).astype(str) + "-06-15"
    (term,) = fit(pairs).model.covariates
    by_age = pd.Series(term.of(pairs)).groupby(ages).max()
    assert term.kind == "band"
    assert by_age.is_monotonic_increasing
    assert by_age[80] - by_age[40] == pytest.approx(2.5, abs=0.4)


def test_missing_is_a_category_that_can_predict():
    pairs = reviewed_pairs(2000, np.random.default_rng(0), island=3)
    pairs["covariate:region_l"] = pairs["covariate:region_l"].replace("Isles", None)
    categories = variables(fit(pairs))["region"]["categories"]
    assert max(categories, key=lambda category: category["odds_ratio"])["label"] == "missing"


def test_covariates_that_are_noise_seldom_enter_and_the_auc_is_not_flattered():
    rng = np.random.default_rng(0)
    fits = []
    for _ in range(12):
        pairs = reviewed_pairs(400, rng).drop(columns="margin")
        pairs["covariate:region_l"] = rng.integers(25, size=400).astype(str).astype(object) + "x"
        fits.append(fit(pairs))
    assert sum(bool(found.model.covariates) for found in fits) <= 1
    assert np.mean([found.summary["auc"] for found in fits]) < 0.53


def test_a_category_that_separates_errors_from_correct_pairs_gets_a_finite_effect():
    pairs = reviewed_pairs(500, np.random.default_rng(0))
    pairs["error"] = pairs["covariate:region_l"] == "Isles"
    found = fit(pairs)
    rates = found.model.rates(pairs)
    assert 0.95 < rates[pairs["error"]].min() < 1
    assert 0 < rates[~pairs["error"]].max() < 0.01
    assert found.summary["auc"] == 1


@pytest.mark.parametrize("errors", [0, 9, 195, 200])
def test_too_few_errors_or_correct_pairs_give_no_model_and_say_so(errors):
    pairs = reviewed_pairs(200, np.random.default_rng(0)).assign(error=np.arange(200) < errors)
    found = fit(pairs)
    assert found.model is None
    assert f"the reviews found {errors} and {200 - errors}" in found.summary["note"]


def test_pairs_with_no_score_or_covariate_get_their_overall_rate():
    pairs = reviewed_pairs(500, np.random.default_rng(0)).drop(columns="margin")
    assert fit(pairs, ()).model.rates(pairs) == pytest.approx(pairs["error"].mean(), rel=1e-4)


def test_an_unequal_sample_gives_the_rates_and_auc_of_its_population():
    rng = np.random.default_rng(0)
    population = reviewed_pairs(60_000, rng, island=2.5)
    chance = np.array([0.3, 0.1, 0.02, 0.02])[population["stratum"]]
    sample = population.assign(sampling_weight=1 / chance)[rng.random(len(population)) < chance]
    found, whole = fit(sample), fit(population)
    assert sample["error"].mean() > 1.3 * population["error"].mean()
    assert found.model.rates(population).mean() == pytest.approx(
        population["error"].mean(), rel=0.1
    )
    assert found.summary["auc"] == pytest.approx(whole.summary["auc"], abs=0.03)


def test_conflicts_are_weighted_and_leave_out_missing_values():
    pairs = reviewed_pairs(40, np.random.default_rng(0))
    pairs["covariate:sex_l"] = "F"
    pairs["covariate:sex_r"] = ["M"] * 10 + ["F"] * 20 + [None] * 10
    pairs["sampling_weight"] = [3.0] * 10 + [1.0] * 30
    assert fit(pairs).summary["conflicts"] == [{"name": "sex", "share": 0.6}]


@pytest.mark.parametrize("column", ["id_l", "id_r"])
def test_a_label_that_few_records_share_is_never_kept_however_many_pairs_they_are_in(column):
    pairs = reviewed_pairs(1000, np.random.default_rng(0), island=2.5)
    pairs.loc[:59, ["covariate:region_l", "error"]] = ["Lighthouse", True]
    pairs.loc[:59, column] = [f"keeper{row % 9}" for row in range(60)]
    hidden, shown = fit(pairs, minimum_cell=10), fit(pairs, minimum_cell=9)
    assert "Lighthouse" not in json.dumps([hidden.summary, hidden.model.as_json()])
    assert "other" in json.dumps(hidden.summary)
    assert "Lighthouse" in json.dumps(shown.summary)


def test_a_model_survives_json_and_takes_an_unseen_category_for_the_commonest():
    pairs = reviewed_pairs(1000, np.random.default_rng(0), island=3)
    model = fit(pairs).model
    assert (
        ErrorModel.model_validate(json.loads(json.dumps(model.as_json(), allow_nan=False))) == model
    )
    new, north = (pairs.assign(**{"covariate:region_l": name}) for name in ("Moon", "North"))
    assert model.rates(new).tolist() == model.rates(north).tolist()


@pytest.mark.parametrize(("island", "splits"), [(1.0, False), (5.0, True)])
def test_only_a_predictor_that_would_save_reviews_splits_the_strata(island, splits):
    model = fit(reviewed_pairs(20_000, np.random.default_rng(0), island=island, intercept=-4)).model
    assert [term.name for term in model.covariates] == ["region"]
    assert (model.split is not None) == splits


def test_the_edges_of_bands_are_round_numbers_and_no_records_own_value():
    rng = np.random.default_rng(0)
    pairs = reviewed_pairs(1001, rng)
    incomes = rng.integers(10_000, 90_000, len(pairs))
    pairs["covariate:income_r"] = incomes.astype(str)
    pairs["error"] |= incomes > 70_000
    (term,) = fit(pairs, ("income",)).model.covariates
    assert [cut % 1000 for cut in term.cuts] == [0] * 8
