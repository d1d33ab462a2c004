import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from linkqa.core.errors import InputError
from linkqa.regression.model import Model
from tests.support.regression import audited_links

LINKS = audited_links(size=300).assign(z=lambda links: np.cos(links.index) + 2)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x * C(group)",
        "y ~ 0 + group + x",
        "y ~ np.log(z) + I(x ** 2) + I(-x / 3 + 1):group",
        "np.sqrt(z) ~ center(x) + bs(y, df=5)",
        "y ~ (x + z + group) ** 2",
    ],
)
def test_formulas_mean_what_they_mean_in_statsmodels(formula):
    ours, theirs = Model(formula, LINKS).fit(), smf.ols(formula, LINKS).fit()
    assert len(ours.params) == len(theirs.params)
    np.testing.assert_allclose(ours.predict(), theirs.fittedvalues, rtol=1e-8)


@pytest.mark.parametrize(
    "term",
    [
        "open('{path}', 'w')",
        "I(open('{path}', 'w'))",
        "{{x.to_csv('{path}')}}",
        "np.save('{path}', x)",
        "I(x.values)",
        "I(x[0])",
        "I([v for v in x])",
        "I((lambda: x)())",
        "I((v := x))",
        "I(f'{{x}}')",
        "C(group, levels=['a'])",
        "C(group, contr.sum)",
        "log(x, out=x)",
        "log(*x)",
        "__import__('os')",
    ],
)
def test_a_formula_may_call_only_the_listed_functions(term, tmp_path):
    path = tmp_path / "written"
    with pytest.raises(InputError, match=r"may not use|cannot be read"):
        Model(f"y ~ {term.format(path=path)}", LINKS)
    assert not list(tmp_path.iterdir())


def test_text_in_a_formula_stays_text():
    links = LINKS.assign(group=LINKS["group"].replace("a", 'say "a"'))
    quoted = Model("""y ~ center(group == 'say "a"')""", links).fit()
    plain = Model("y ~ center(group == 'a')", LINKS).fit()
    np.testing.assert_allclose(quoted.params, plain.params)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + I(2 * x)", r"Collinear terms: I\(2 \* x\) follows from x"),
        ("y ~ x + I(0 * x)", "does not vary"),
        ("y ~ grup", "no column named grup. Did you mean group"),
        ("y + x", "needs one ~"),
        ("y + z ~ x", "one response"),
        ("y ~ x | group", "needs one ~ and no |"),
        ("y ~ (x", "cannot be read"),
        ("y ~ C(class)", "reserved word"),
        ("y ~ .", "cannot be read"),
        ("y ~ 0", "no term"),
        ("", "cannot be read"),
        ("group ~ x", "not one column of numbers"),
        ("I(0 * y) ~ x", "same value in every row"),
        ("y ~ log(group)", "not a number"),
        ("y ~ I('a' * 1000000000)", "not a number"),
        ("y ~ I(group > 1)", "compares text with a number"),
        ("y ~ I(9 ** 9 ** 9 ** 9)", "Too few rows"),
        ("y ~ poly(x, 1000000)", "whole number from 1 to 30"),
        ("y ~ C(group, 'q')", "reference"),
        ("y ~ C(x):group", "limit is 500"),
        ("y ~ " + " * ".join(f"v{n}" for n in range(40)), "crosses too many"),
        ("y ~ " + ":".join(["(a + b + c + d)"] * 30), "crosses too many"),
        ("y ~ (x + z + group) ** 40", "crosses too many"),
        ("y ~ I(" + "-" * 2000 + "x)", "cannot be read"),
    ],
)
def test_a_faulty_formula_is_refused_with_its_cause(formula, message):
    with pytest.raises(InputError, match=message):
        Model(formula, LINKS)


def test_dropped_rows_are_counted_by_cause():
    links = LINKS.copy()
    links.loc[:4, "y"], links.loc[3:6, "group"], links.loc[10:12, "z"] = np.nan, None, 0
    fit = Model("y ~ log(z) + group", links).fit()
    assert fit.dropped == {"missing": 7, "undefined": 3, "rare_category": 0}
    assert fit.nobs == 290
    assert "7 dropped for a missing value; 3 dropped for an undefined value" in fit.summary()


def test_too_few_rows_says_how_many_were_dropped():
    links = LINKS.assign(y=LINKS["y"].where(LINKS.index < 3))
    with pytest.raises(InputError, match=r"Too few rows: 3 can be used \(297 of 300"):
        Model("y ~ x", links)


def test_predictions_reuse_what_the_fitted_rows_taught():
    links = LINKS.set_axis([f"link {n}" for n in LINKS.index])
    fit = Model(
        "y ~ scale(x) + poly(z, 2) + bs(x, 4):C(group, 'b') - bs(x, 4) - scale(x)", links
    ).fit()
    new = links.iloc[[5, 9, 2]].drop(columns="y")
    new.loc["link 9", "x"] = np.nan
    expected = fit.predict()[new.index].mask(new["x"].isna())
    pd.testing.assert_series_equal(fit.predict(new), expected)
    with pytest.raises(InputError, match="category that the fitted rows did not have"):
        fit.predict(new.assign(group="new"))


def test_names_may_have_spaces_and_any_letter_case():
    links = LINKS.rename(columns={"x": "Age in years"})
    fit = Model("Y ~ `age in years` + abs(`Age in years` - 9)", links).fit()
    np.testing.assert_allclose(fit.params, Model("y ~ x + abs(x - 9)", LINKS).fit().params)


def test_a_year_and_its_square_lose_no_digits():
    year = np.tile(np.arange(1995.0, 2005), 20)
    data = pd.DataFrame({"year": year, "y": 2 + 0.5 * (year - 2000) ** 2})
    fit = Model("y ~ year + I(year ** 2)", data).fit()
    np.testing.assert_allclose(fit.params, [2_000_002, -2000, 0.5], rtol=1e-8)
