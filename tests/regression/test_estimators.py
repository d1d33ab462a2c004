import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from linkqa.core.errors import InputError
from linkqa.regression.area_means import area_means
from linkqa.regression.blocks import BlockMeans
from linkqa.regression.equations.psi import BIWEIGHT, HUBER
from linkqa.regression.estimators.registry import ESTIMATORS, IGNORE_LINKAGE
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model
from tests.support.regression import AUDIT, audited_links

LINKS = audited_links()
SELF_CONTAINED = [name for name in ESTIMATORS if name != "donor_pool"]
CORRECTIONS = [name for name in SELF_CONTAINED if name not in IGNORE_LINKAGE]
RATES = {0: 0.7, 1: 0.9, 2: 0.99}


@pytest.mark.parametrize("estimator", SELF_CONTAINED)
def test_units_and_row_order_change_nothing(estimator):
    fit = Model("y ~ x", LINKS, AUDIT).fit(estimator)
    moved = LINKS.assign(y=1e6 * LINKS["y"], x=LINKS["x"] / 1000 + 50).iloc[::-1]
    again = Model("y ~ x", moved, AUDIT).fit(estimator)
    np.testing.assert_allclose(again.table().loc["x"] / 1e9, fit.table().loc["x"], rtol=1e-5)


@pytest.mark.parametrize("estimator", CORRECTIONS)
def test_every_standard_error_includes_the_audit(estimator):
    def error(**audit):
        linkage = Linkage(stratum="stratum", precision=RATES, verdict="verdict", **audit)
        return Model("y ~ x", LINKS, linkage).fit(estimator).bse["x"]

    assert error(audited=10) > error(audited=60) > 0
    assert error(audited=10) > error(variance=0)


@pytest.mark.parametrize("estimator", SELF_CONTAINED)
def test_memory_is_linear_in_the_links(estimator):
    model = Model("y ~ x", audited_links(size=30_000), AUDIT)
    tracemalloc.start()
    model.fit(estimator)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30_000 * 8 * 60


@pytest.mark.parametrize(
    "estimator", ["huber", "biweight", "robust_best_linear", "robust_two_lines", "mixture"]
)
def test_a_zero_robust_scale_gives_the_exact_line_and_says_so(estimator):
    links = LINKS.assign(y=(1 + 3 * LINKS["x"]).where(LINKS["right"], LINKS["y"]))
    fit = Model("y ~ x", links, AUDIT).fit(estimator)
    assert abs(fit.params["x"] - 3) <= 1e-4 + 3 * fit.bse["x"]
    assert np.isfinite(fit.table()).all(axis=None)
    if estimator != "robust_best_linear":
        assert "robust scale is zero" in fit.summary()


@pytest.mark.parametrize("estimator", ["robust_best_linear", "robust_two_lines"])
@pytest.mark.parametrize("place", ["unreviewed", "confirmed false"])
def test_one_wild_response_does_not_undo_a_robust_correction(estimator, place):
    row = LINKS.index[LINKS["verdict"] == 0][0] if place == "confirmed false" else 1000
    wild = LINKS.assign(y=LINKS["y"].mask(LINKS.index == row, 1e10))
    clean, fit = (Model("y ~ x", links, AUDIT).fit(estimator) for links in (LINKS, wild))
    assert fit.params["x"] == pytest.approx(clean.params["x"], abs=clean.bse["x"] / 2)
    assert fit.bse["x"] == pytest.approx(clean.bse["x"], rel=0.2)


def test_with_no_false_link_confirmed_two_lines_is_naive_and_wider():
    model = Model("y ~ x", audited_links(false_rates=(0, 0)), AUDIT)
    naive, corrected = model.fit("naive"), model.fit("two_lines")
    np.testing.assert_allclose(corrected.params, naive.params)
    assert corrected.bse["x"] > naive.bse["x"]
    low, high = corrected.conf_int().loc["x"] - corrected.params["x"]
    assert high > -low, "missed false links could only have flattened the slope"
    assert "No fitted link was confirmed false" in corrected.summary()


def test_with_every_link_reviewed_two_lines_is_the_fit_on_the_right_links():
    links = LINKS.assign(verdict=LINKS["right"])
    fit = Model("y ~ x + group", links, AUDIT).fit()
    np.testing.assert_allclose(fit.params, Model("y ~ x + group", links[links.right]).fit().params)


def test_a_category_with_no_confirmed_false_link_is_still_corrected():
    links = LINKS.assign(group=LINKS["group"].mask(LINKS["verdict"] == 0, "a"))
    low, high = Model("y ~ x + group", links, AUDIT).fit().conf_int().loc["x"]
    assert low < 3 < high


def test_false_links_that_crowd_at_some_x_are_allowed_for():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(20_000)
    right = rng.random(len(x)) > np.where(np.abs(x) > 1, 0.4, 0.02)
    links = pd.DataFrame({"x": x, "y": 3 * np.where(right, x, rng.permutation(x)), "stratum": 0})
    model = Model("y ~ x", links.assign(verdict=np.where(links.index < 3000, right, np.nan)), AUDIT)
    low, high = model.fit("two_lines").conf_int().loc["x"]
    assert model.fit("pseudo_ols").conf_int().loc["x", 1] < low < 3 < high


def test_links_that_share_a_record_count_for_less():
    links = audited_links(false_rates=(0,)).assign(left=lambda rows: rows.index)
    copies = pd.concat([links] * 4, ignore_index=True).assign(right=lambda rows: rows.index)
    known = {"precision": 1.0, "variance": 0}
    once = Model("y ~ x", links, Linkage(**known)).fit("two_lines")
    shared = Model("y ~ x", copies, Linkage(**known, records=("left", "right"))).fit("two_lines")
    np.testing.assert_allclose(shared.bse, once.bse, rtol=0.01)


def test_a_rate_for_each_link_does_not_pass_for_an_audit_of_each():
    links = LINKS.assign(rate=np.linspace(0.85, 0.89, len(LINKS)))
    each, one = (
        Model("y ~ x", links, Linkage(precision=rate, audited=50)).fit().bse["x"]
        for rate in ("rate", 0.87)
    )
    assert each == pytest.approx(one, rel=0.05)


def test_a_register_and_its_block_means_give_the_same_fit():
    blocks = LINKS.groupby("stratum")
    table = blocks[["x", "y"]].mean().assign(size=blocks.size())
    means = BlockMeans(table=table, covariances=blocks["x"].var(ddof=0).to_dict())
    linkage = Linkage(block="stratum", precision=RATES, audited=50)
    fits = [Model("y ~ x", LINKS[:200], linkage, population=p).fit("mle") for p in (LINKS, means)]
    pd.testing.assert_frame_equal(fits[0].table(), fits[1].table())


def test_a_register_may_lack_a_response_that_compares_text():
    linkage, register = Linkage(precision=0.9, audited=50), LINKS.copy()
    register.loc[900, "group"] = None
    with_gap, whole = (
        Model("I(group < 'b') ~ x", LINKS[:200], linkage, population=population).fit()
        for population in (register, LINKS)
    )
    pd.testing.assert_frame_equal(with_gap.table(), whole.table())


def test_penalised_least_squares_solves_its_problem_and_flags_false_links():
    fit = Model("y ~ x", LINKS).fit("penalised", threshold=6)
    residuals = LINKS["y"] - fit.predict()
    shifts = np.sign(residuals) * (residuals.abs() - 6).clip(lower=0)
    refit = Model("y ~ x", LINKS.assign(y=LINKS["y"] - shifts)).fit()
    np.testing.assert_allclose(refit.params, fit.params, rtol=1e-6)
    assert (fit.suspect == (shifts != 0)).all()
    assert fit.suspect[~LINKS["right"]].mean() > 5 * fit.suspect[LINKS["right"]].mean()


@pytest.mark.parametrize("psi", [HUBER, BIWEIGHT], ids=lambda psi: psi.name)
@pytest.mark.parametrize("sd", [0.05, 1, 7.9, 8.1, 1e4])
def test_the_mean_of_psi_matches_quadrature(psi, sd):
    means = np.array([-3 * sd, -1.0, 0.0, 0.4, 4.0, 2 * sd])
    for function, found in zip((psi, psi.slope), psi.expected(means, sd), strict=True):
        for mean, value in zip(means, found, strict=True):
            grid = np.linspace(-psi.tuning, psi.tuning, 4001)
            inside = integrate.simpson(function(grid) * stats.norm.pdf(grid, mean, sd), x=grid)
            tails = stats.norm.cdf(-psi.tuning, mean, sd), stats.norm.sf(psi.tuning, mean, sd)
            outside = function(np.array([-1e9, 1e9])) @ tails
            assert value == pytest.approx(inside + outside, abs=1e-7)


def test_an_area_with_no_sample_gets_the_regression_prediction():
    register = LINKS.assign(area=LINKS.index // 100)
    sample = register[(register.index % 100 < 12) & (register["area"] > 0)]
    linkage = Linkage(block="stratum", precision=RATES, audited=50)
    found = area_means("y ~ x", sample, linkage, area="area", population=register)
    unsampled = found.means.loc[0]
    assert unsampled["sampled"] == 0
    assert unsampled["estimate"] == pytest.approx(found.regression.predict(register[:100]).mean())
    assert unsampled["mse"] > found.effect_variance

    cells = register.groupby(["area", "stratum"])["x"]
    table = cells.mean().to_frame().assign(size=cells.size())
    means = BlockMeans(table=table, covariances=cells.var(ddof=0).to_dict())
    again = area_means("y ~ x", sample, linkage, area="area", population=means)
    pd.testing.assert_frame_equal(again.means, found.means)


@pytest.mark.parametrize(
    ("linkage", "estimator", "message"),
    [
        ({"precision": 0.0001, "variance": 0}, "best_linear", "too low to correct"),
        ({"precision": 0.3, "variance": 0}, "two_lines", "too low to correct"),
        ({"precision": 90, "audited": 50}, "best_linear", "share from 0 to 1"),
        ({"precision": 0.9}, "best_linear", "one of audited"),
        ({"precision": {0: 0.9}, "audited": 5, "block": "stratum"}, "ratio", "not given for 2"),
        ({"precision": "group", "audited": 5}, "ratio", "group must hold numbers"),
        ({"verdict": "stratum"}, "two_lines", r"must be 1 \(right\)"),
        ({"verdict": "verdict", "stratum": "y"}, "two_lines", "have no verdict"),
        ({"precision": 0.9, "audited": 5}, "free_pool", "rates that differ"),
        ({"precision": 0.9, "audited": 5}, "donor_pool", "needs pools"),
        ({"precision": 0.9, "audited": 5}, "blue", "no estimator blue. Choose from"),
    ],
)
def test_a_faulty_linkage_is_refused_with_its_cause(linkage, estimator, message):
    with pytest.raises(InputError, match=message):
        Model("y ~ x", LINKS, Linkage(**linkage)).fit(estimator)


def test_perfect_separation_is_reported():
    with pytest.raises(InputError, match="No convergence"):
        Model("I(x > 10) ~ x", LINKS, family="logistic").fit()


def test_a_response_must_suit_its_family_and_estimator():
    with pytest.raises(InputError, match="logistic response is 0 or 1"):
        Model("y ~ x", LINKS, family="logistic")
    with pytest.raises(InputError, match="for a continuous response"):
        Model("I(y > 30) ~ x", LINKS, AUDIT, family="logistic").fit("mixture")
