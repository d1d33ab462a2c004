import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from linkqa.core.errors import InputError
from linkqa.regression.equations.cox import Cox, Survival
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model

ALL_RIGHT = Linkage(precision=1.0, variance=0)


def follow_up(size=300, *, step=0.25):
    rng = np.random.default_rng(0)
    x, b = rng.normal(size=size), rng.random(size) < 0.4
    years = rng.exponential(np.exp(1 - 0.5 * x - 0.4 * b))
    time = np.ceil(np.minimum(years, 4) / step) * step
    columns = {"x": x, "b": b * 1.0, "time": time, "event": (years < 4) * 1.0}
    entry = time * rng.uniform(0, 0.7, size)
    return pd.DataFrame(columns | {"entry": entry, "z": rng.normal(0, 0.3, size)})


ROWS = follow_up()


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("step", [1e-9, 0.25, 2])
@pytest.mark.parametrize("late", [False, True])
def test_with_every_link_right_cox_equals_statsmodels(ties, step, late):
    rows = follow_up(step=step)
    formula = f"Surv({'entry, ' * late}time, event) ~ x + b + offset(z)"
    model = Model(formula, rows, ALL_RIGHT, family="cox", ties=ties)
    entry = rows["entry"] if late else None
    theirs = sm.PHReg(
        rows["time"], rows[["x", "b"]], rows["event"], entry, offset=rows["z"].to_numpy(), ties=ties
    ).fit()
    for fit in (model.fit("naive"), model.fit()):
        assert list(fit.params.index) == ["x", "b"]
        np.testing.assert_allclose(fit.params, theirs.params, rtol=1e-7)
        np.testing.assert_allclose(fit.bse, theirs.bse, rtol=1e-7)


def test_with_every_link_right_an_offset_fit_equals_statsmodels():
    model = Model("event ~ x + b + offset(log(time))", ROWS, ALL_RIGHT, family="poisson")
    x = sm.add_constant(ROWS[["x", "b"]])
    theirs = sm.GLM(ROWS["event"], x, sm.families.Poisson(), exposure=ROWS["time"]).fit(tol=1e-13)
    for fit in (model.fit("naive"), model.fit()):
        np.testing.assert_allclose(fit.params, theirs.params, rtol=1e-7)
        np.testing.assert_allclose(fit.bse, theirs.bse, rtol=1e-7)
        np.testing.assert_allclose(fit.predict(), theirs.fittedvalues, rtol=1e-7)
        np.testing.assert_allclose(fit.predict(ROWS[:5]), theirs.fittedvalues[:5], rtol=1e-7)


def cox(rows, ties):
    survival = Survival(rows["time"].to_numpy(), rows["entry"].to_numpy())
    return Cox(rows[["x", "b"]].to_numpy(), survival, rows["event"].to_numpy() == 1, ties=ties)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_a_negative_row_cancels_its_copy_and_a_weight_counts_as_copies(ties):
    rows, start = pd.concat([ROWS, ROWS[:40]]), np.zeros(2)
    signed = cox(rows, ties).solve(np.r_[np.ones(300), np.repeat([-1.0, 1.0], 20)], start)
    plain = cox(pd.concat([ROWS[20:], ROWS[20:40]]), ties).solve(np.ones(300), start)
    weighted = cox(ROWS, ties).solve(np.repeat([0.0, 2, 1], [20, 20, 260]), start)
    for root in (signed, weighted):
        np.testing.assert_allclose(root.params, plain.params)
        np.testing.assert_allclose(root.information, plain.information)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_score_residuals_are_the_slopes_of_the_estimate_in_the_weights(ties):
    model, ones = cox(ROWS, ties), np.ones(300)
    root = model.solve(ones, np.zeros(2))
    influence = np.linalg.solve(root.information, root.scores().T).T
    for row in range(0, 300, 30):
        moved = model.solve(ones + 1e-6 * (np.arange(300) == row), root.params)
        np.testing.assert_allclose((moved.params - root.params) / 1e-6, influence[row], atol=1e-6)


def test_times_at_which_a_negative_row_empties_the_risk_set_are_left_out_with_a_note():
    rows = follow_up(step=1e-9).assign(entry=0.0)
    last = rows["time"].idxmax()
    root = cox(rows, "breslow").solve(np.where(rows.index == last, -100.0, 1), np.zeros(2))
    assert np.isfinite(root.params).all()
    assert "of the events were left out" in root.notes[0]


def test_dates_give_the_same_fit_as_their_differences():
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(ROWS.index, "D")
    end = start + pd.to_timedelta(ROWS["time"] * 400, "D")
    dated = ROWS.assign(start=start, death=end.where(ROWS["event"] == 1))
    closed = (pd.Timestamp("2021-01-01") - start).days
    days = ROWS.assign(days=np.where(ROWS["event"] == 1, ROWS["time"] * 400, closed))
    expected = Model("Surv(days, event) ~ x", days, family="cox").fit().table()
    formula = "Surv(coalesce(death, '2021-01-01') - start, event) ~ x"
    as_text = dated.assign(death=dated["death"].dt.strftime("%Y-%m-%d"), start=start.date)
    for rows in (dated, as_text):
        pd.testing.assert_frame_equal(Model(formula, rows, family="cox").fit().table(), expected)


def test_follow_up_that_ends_before_it_begins_is_dropped_and_counted():
    rows = ROWS.assign(time=ROWS["time"].mask(ROWS.index < 3, -1).mask(ROWS.index == 9))
    fit = Model("Surv(time, event) ~ x", rows, family="cox").fit()
    assert (fit.nobs, fit.dropped["undefined"], fit.dropped["missing"]) == (296, 3, 1)


def test_coalesce_fills_in_categories():
    rows = ROWS.assign(cause=pd.Series(["heart", "lung", None] * 100))
    table = Model("I(1) ~ coalesce(cause, 'alive')", rows, family="total").fit().params
    assert [name.partition("[")[2] for name in table.index] == ["alive]", "heart]", "lung]"]
    assert table.tolist() == [100] * 3


def test_a_cluster_column_gives_the_sandwich_variance():
    copies = pd.concat([ROWS] * 3).rename_axis("person").reset_index()
    once = Model("Surv(time, event) ~ x", ROWS, family="cox").fit()
    thrice = Model("Surv(time, event) ~ x", copies, family="cox", cluster="person").fit()
    assert thrice.params["x"] == pytest.approx(once.params["x"])
    # In R: coxph(Surv(time, event) ~ x, copies, cluster = person, ties = "breslow")
    assert thrice.bse["x"] == pytest.approx(0.0595472, rel=0.03)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("Surv(time, event) ~ x", "gaussian", "families cox and rate"),
        ("event ~ x", "cox", "take a response like Surv"),
        ("Surv(time, x) ~ b", "cox", "must be 1, or 0"),
        ("Surv(time, 0) ~ b", "cox", "same value"),
        ("Surv(time, event) ~ 1", "cox", "needs a term"),
        ("Surv(time) ~ x", "cox", "may not use"),
        ("Surv(time, event) ~ x:offset(z)", "cox", "out of place"),
        ("event ~ Surv(time, event)", "poisson", "out of place"),
        ("Surv(time, event * b) ~ b", "cox", "No convergence"),
        ("event ~ b + offset(z)", "total", "no offset"),
        ("event ~ poly(x, 2)", "mean", "cannot be grouped"),
    ],
)
def test_a_model_that_cannot_be_is_refused_with_its_cause(formula, family, message):
    with pytest.raises(InputError, match=message):
        Model(formula, ROWS, family=family).fit()
