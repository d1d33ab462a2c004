from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import analyses_coverage as coverage
from benchmarks.analyses_made_up import (
    RATES,
    SURVIVAL,
    YEARS,
    as_release,
    audit,
    cohort,
    true_links,
)
from benchmarks.regression_scoring import score, summarise
from linkqa.core.errors import InputError
from linkqa.regression.estimators.registry import ESTIMATORS
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model
from linkqa.regression.publishing.release import RECORDS

PEOPLE = cohort(np.random.default_rng(0))
ANALYSES = [
    (SURVIVAL, "cox"),
    (RATES, "poisson"),
    ("linked ~ group_l + scale(age_l)", "logistic"),
    ("coalesce(years_r, 0) ~ group_l + age_l", "gaussian"),
    ("linked ~ group_l", "total"),
    ("linked ~ group_l + I(age_l > 0)", "mean"),
    (f"Surv({YEARS}, linked) ~ group_l", "rate"),
]
B = "group_l[T.b]"


def audited(people=PEOPLE, seed=1, **sizes):
    return audit(people, np.random.default_rng(seed), **sizes)


def table(fit):
    return pd.DataFrame({term: dict(row) for term, row in fit.items()}).T


@pytest.mark.parametrize(("formula", "family"), ANALYSES)
def test_a_census_gives_the_fit_on_the_true_links(formula, family):
    fits = as_release(*audited(links=4000, searches=4000), formula, family).fits
    for name, people in (("naive", PEOPLE), ("corrected", true_links(PEOPLE))):
        expected = Model(formula, people, family=family).fit().table()
        pd.testing.assert_frame_equal(table(fits[name])[["estimate", "se"]], expected.iloc[:, :2])


def test_a_total_and_its_variance_are_those_of_survey_sampling():
    rows, findings = audited()
    findings = replace(findings, errors=replace(findings.errors, unseen_false=0, unseen_missed=0))
    found = as_release(rows, findings, "linked ~ group_l", "total").fits["corrected"]["group_l[b]"]
    in_b, status = rows["group_l"] == "b", rows["review_status"]
    samples = [
        (
            PEOPLE["linked"].sum(),
            -1.0 * (in_b & (status == "false"))[status.isin(["false", "confirmed"])],
        ),
        (PEOPLE["missed"].sum(), 1.0 * in_b[status == "found"]),
    ]
    as_linked = PEOPLE.loc[PEOPLE["group_l"] == "b", "linked"].sum()
    assert found.estimate == pytest.approx(as_linked + sum(n * y.mean() for n, y in samples))
    assert found.se**2 == pytest.approx(
        sum(n * (n - len(y)) * y.var() / len(y) for n, y in samples)
    )


def test_errors_in_one_unit_are_one_term_of_the_variance():
    rows, findings = audited()
    errors = findings.errors.found
    together = errors.assign(unit=errors["unit"].where(errors["false"], errors["unit"] // 4 * 4))
    apart, paired = (
        as_release(rows, one, "linked ~ group_l", "total").fits["corrected"]["group_l[b]"]
        for one in (findings, replace(findings, errors=replace(findings.errors, found=together)))
    )
    assert paired.estimate == pytest.approx(apart.estimate)
    assert paired.se > 1.5 * apart.se


def test_an_audit_that_finds_no_error_still_leaves_doubt_on_both_sides():
    clean = true_links(PEOPLE).assign(false=False, missed=False)
    rows, findings = audited(clean)
    findings = replace(findings, errors=replace(findings.errors, unseen_missed=10))
    found = as_release(rows, findings, "linked ~ 1", "total").fits["corrected"]["All"]
    assert found.estimate == clean["linked"].sum()
    assert found.high - found.estimate > 29
    assert found.estimate - found.low > 2.9 * findings.errors.unseen_false


def test_an_interval_allows_for_the_matches_that_a_search_overlooks():
    rows, findings = audited(links=4000, searches=4000)
    found = findings.errors.found.assign(overlooked=lambda errors: 0.1 * ~errors["false"])
    given = replace(findings, errors=replace(findings.errors, found=found))
    total = as_release(rows, given, "linked ~ 1", "total").fits["corrected"]["All"]
    assert total.low == total.estimate == true_links(PEOPLE)["linked"].sum()
    assert total.high == pytest.approx(total.estimate + 0.1 * PEOPLE["missed"].sum())


def test_a_record_with_two_links_counts_once_when_one_is_found_false():
    rows, findings = audited(links=4000, searches=4000)
    second = rows[rows["review_status"] == "confirmed"][:30].assign(
        id_r=-np.arange(2, 32), review_status="false", years_r=1.0
    )
    second[RECORDS[1]] = 10**6 + 2 * np.arange(30) + 1
    like = findings.errors.found.query("false").iloc[[0] * 30]
    more = like.assign(id_l=second["id_l"].array, id_r=second["id_r"].array, unit=-second.index)
    errors = replace(findings.errors, found=pd.concat([findings.errors.found, more]))
    doubled = pd.concat([rows, second], ignore_index=True)
    expected = Model(RATES, true_links(PEOPLE), family="poisson").fit().params
    for one_partner in (True, False):
        given = replace(findings, errors=errors, one_partner=(one_partner, True))
        fits = as_release(doubled, given, RATES, "poisson").fits
        np.testing.assert_allclose(table(fits["corrected"])["estimate"], expected)


def test_an_analysis_of_links_alone_allows_for_misses_that_depend_on_the_response():
    rng = np.random.default_rng(0)
    people = true_links(cohort(rng, size=8000))
    missed = (people["group_l"] == "b") & (people["years_r"] < 1.5) & (rng.random(8000) < 0.8)
    people = people.assign(
        false=False,
        missed=missed,
        linked=people["linked"] * ~missed,
        years_r=people["years_r"].mask(missed),
    )
    truth = Model("years_r ~ group_l", true_links(people)).fit().params[B]
    fitted = as_release(*audited(people), "years_r ~ group_l", "gaussian", records=None)
    errors = {name: abs(fit[B].estimate - truth) for name, fit in fitted.fits.items()}
    assert errors["corrected"] < errors["naive"] / 10
    assert fitted.details.corrects["corrected"] == "all_errors"
    assert "false links only" in fitted.details.notes["robust"][-1]


@pytest.mark.parametrize("records", ["left", None])
def test_a_fit_says_when_nothing_measured_the_missed_matches(records):
    rows, findings = audited(searches=0)
    errors = replace(findings.errors, measured="false_links", unseen_missed=0)
    formula = "linked ~ age_l" if records else "years_r ~ age_l"
    fitted = as_release(rows, replace(findings, errors=errors), formula, "poisson", records=records)
    assert fitted.details.corrects["corrected"] == "false_links"
    assert "corrects false links only" in fitted.details.notes["corrected"][-1]


def test_errors_that_outweigh_their_group_are_refused_beside_the_naive_fit():
    rows, findings = audited()
    heavy = findings.errors.found.assign(weight=lambda found: np.where(found["false"], 900.0, 1))
    given = replace(findings, errors=replace(findings.errors, found=heavy))
    fitted = as_release(rows, given, SURVIVAL, "cox")
    assert list(fitted.fits) == ["naive"]
    assert "no solution" in fitted.details.refusals["corrected"]


def test_a_cell_with_few_records_or_few_events_is_withheld():
    dead = PEOPLE.index[(PEOPLE["linked"] == 1) & ~PEOPLE["false"]]
    alive = PEOPLE.index[PEOPLE["true_years"].isna() & (PEOPLE["linked"] == 0)]
    group = PEOPLE["group_l"].mask(PEOPLE.index.isin([*dead[:2], *alive[:30]]), "secret")
    group[dead[2:5]] = "secret too"
    for formula, family in (("linked", "total"), ("coalesce(years_r, 0)", "gaussian")):
        fitted = as_release(*audited(PEOPLE.assign(group_l=group)), f"{formula} ~ group_l", family)
        assert (fitted.details.withheld_terms, fitted.details.dropped["rare_category"]) == (1, 3)
        assert "secret" not in repr(fitted)


def test_links_of_a_cluster_too_large_to_list_are_counted_as_left_out():
    rows, findings = audited()
    fitted = as_release(
        rows, replace(findings, unlisted=99), "years_r ~ age_l", "gaussian", records=None
    )
    assert fitted.details.dropped["unlisted"] == 99


def test_exported_weights_are_positive_and_give_the_corrected_fit():
    written = []
    fitted = as_release(
        *audited(),
        RATES.replace("linked", "Linked"),
        "poisson",
        export=lambda rows: written.append(rows) or "file",
    )
    [rows] = written
    assert fitted.details.weights == "file"
    assert rows["analysis_weight"].min() > 0
    assert rows["analysis_weight"].sum() == pytest.approx(len(PEOPLE))
    model = Model(RATES, rows, family="poisson")
    root = model.analysis.solve(rows["analysis_weight"].to_numpy(), np.zeros(3))
    found = (model.design.coding.basis @ root.params)[1]
    assert found == pytest.approx(fitted.fits["corrected"][B].estimate, abs=1e-3)


def test_recall_by_group_corrects_a_file_that_has_no_release():
    linkage = Linkage(precision=0.97, variance=0, stratum="group_l", recall={"a": 0.95, "b": 0.6})
    truth = Model(SURVIVAL, true_links(PEOPLE), family="cox").fit().params[B]
    model = Model(SURVIVAL, PEOPLE, linkage, family="cox")
    assert abs(model.fit().params[B] - truth) < abs(model.fit("naive").params[B] - truth) / 8
    assert "false links only" not in model.fit().summary()
    without = Model(SURVIVAL, PEOPLE, replace(linkage, recall=None), family="cox").fit()
    assert "It corrects false links only" in without.summary()


def test_a_response_may_have_one_value_where_there_is_no_partner():
    people = PEOPLE.assign(followed_l=5.0, time=PEOPLE["years_r"].fillna(5), died=PEOPLE["linked"])
    linkage = Linkage(precision=0.97, audited=300, recall="recall", matches=200, linked="linked")
    formulas = (SURVIVAL, "Surv(time, died) ~ group_l + age_l")
    first, second = (Model(one, people, linkage, family="cox").fit().table() for one in formulas)
    pd.testing.assert_frame_equal(first, second)


def test_a_census_of_verdicts_takes_the_false_links_out_of_a_cohort():
    checked = PEOPLE.assign(verdict=(1.0 - PEOPLE["false"]).where(PEOPLE["linked"] == 1))
    right = PEOPLE.assign(
        years_r=PEOPLE["years_r"].mask(PEOPLE["false"]), linked=checked["verdict"].fillna(0)
    )
    found = Model(SURVIVAL, checked, Linkage(verdict="verdict"), family="cox").fit()
    np.testing.assert_allclose(found.params, Model(SURVIVAL, right, family="cox").fit().params)


@pytest.mark.parametrize(
    ("formula", "given", "message"),
    [
        ("Surv(followed_l, linked) ~ age_l", {}, "without its partner"),
        (SURVIVAL, {"recall": 0.9}, "Give matches"),
        (f"Surv({YEARS}, linked + 0) ~ age_l", {"linked": "false"}, "without its partner"),
        ("Surv(followed_l, missed) ~ age_l", {"recall": 0.9, "matches": 50}, "or say --links-only"),
        (SURVIVAL, {"recall": 90, "matches": 50}, "recall must be above 0"),
        (SURVIVAL, {"recall": "recall", "matches": 0}, "matches must be 1 or more"),
        (SURVIVAL, {"linked": "age_l"}, "age_l must be 1 or 0"),
    ],
)
def test_rates_that_cannot_be_used_are_refused_with_their_cause(formula, given, message):
    with pytest.raises(InputError, match=message):
        Model(formula, PEOPLE, Linkage(precision=0.9, audited=50, **given), family="cox").fit()


@pytest.mark.parametrize("estimator", sorted(set(ESTIMATORS) - {"donor_pool", "free_pool"}))
def test_every_estimator_takes_a_dedupes_cluster_for_its_unit(estimator):
    fit = coverage.dedupe(np.full(60, 12), np.random.default_rng(0)).fit(estimator)
    # Sixty persons with errors of 1 give a standard error near 0.13. Their links would give 0.016.
    assert 0.08 < fit.bse["x"] < 0.25


def least_coverage(replicates):
    return 0.95 - 3 * np.sqrt(0.95 * 0.05 / replicates)


@pytest.mark.slow
def test_intervals_cover_in_a_dedupe_with_clusters_of_twenty():
    found = coverage.clusters([20] * 60, 1000, np.random.default_rng(1), ("naive", "two_lines"))
    assert found.min() >= least_coverage(1000)


@pytest.mark.slow
def test_intervals_cover_under_given_rates():
    found = coverage.given_rates(500, np.random.default_rng(1))
    corrected, naive = (found.filter(like=name, axis=0) for name in ("corrected", "naive"))
    assert corrected["coverage"].min() >= least_coverage(500)
    assert (corrected["bias"].abs().to_numpy() < naive["bias"].abs().to_numpy() / 5).all()


@pytest.mark.slow
def test_intervals_cover_after_an_audit():
    rng, rows, refused = np.random.default_rng(1), [], 0
    for _ in range(500):
        people = cohort(rng)
        given = audit(people, rng, links=150, searches=40)
        if fit := as_release(*given, SURVIVAL, "cox").fits.get("corrected"):
            rows += score("cox", fit, {B: 0.4, "age_l": 0.5})
        else:
            # So few searches can overshoot a group's records. A refusal counts as a miss.
            refused += 1
        totals = Model("linked ~ group_l", true_links(people), family="total").fit().params
        fit = as_release(*given, "linked ~ group_l", "total").fits["corrected"]
        rows += score("total", fit, dict(totals))
    assert summarise(rows)["coverage"].min() - refused / 500 >= least_coverage(500)
