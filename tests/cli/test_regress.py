import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.analyses_made_up import SURVIVAL, cohort, true_links
from linkqa.cli.main import app
from linkqa.core.errors import InputError
from linkqa.regression.linkage import Linkage
from linkqa.regression.model import Model
from tests.support.regression import AUDIT, audited_links

RATES = {0: 0.7, 1: 0.9, 2: 0.99}
LINKS = audited_links(size=600).round(3).assign(rate=lambda links: links["stratum"].map(RATES))
BY_BLOCK = ("--block", "stratum", "--precision", "rate", "--audited", "50")


@pytest.fixture
def path(tmp_path):
    LINKS.to_csv(tmp_path / "linked.csv", index=False)
    return tmp_path / "linked.csv"


def regress(*arguments):
    return CliRunner().invoke(app, ["regress", *map(str, arguments)])


def fits(*arguments):
    result = regress(*arguments, "--json")
    assert result.exit_code == 0, result.exception
    return json.loads(result.stdout)["fits"]


def test_block_rates_and_audit_sizes_give_the_library_fits(path):
    model = Model("y ~ x + group", LINKS, Linkage(block="stratum", precision=RATES, audited=50))
    found = fits(path, "y ~ x + group", *BY_BLOCK, "--estimator", "lahiri-larsen")
    names = {"corrected": "best_linear", "robust": "robust_best_linear"}
    assert list(found) == ["naive", "corrected", "robust", "lahiri_larsen"]
    for name, terms in found.items():
        expected = model.fit(names.get(name, name)).table()
        pd.testing.assert_frame_equal(pd.DataFrame(terms).T, expected)


def test_rates_may_come_in_a_file_of_their_own(path, tmp_path):
    rates = tmp_path / "rates.csv"
    rates.write_text("Stratum;Precision;Audited\n0;70%;50\n1;0,9;50\n2;0,99;50\n")
    given = fits(path, "y ~ x", "--block", "stratum", "--rates", rates)
    assert given == fits(path, "y ~ x", *BY_BLOCK)


def test_verdicts_give_two_lines_and_the_diagnostic(path):
    options = (path, "y ~ x", "--stratum", "stratum", "--verdict", "verdict")
    expected = Model("y ~ x", LINKS, AUDIT).fit("two_lines").table()
    assert fits(*options)["corrected"]["x"] == pytest.approx(dict(expected.loc["x"]))
    assert "Test that false links are unrelated" in regress(*options).stdout


def test_a_sample_is_corrected_from_its_register(path, tmp_path):
    LINKS[:150].to_csv(tmp_path / "sample.csv", index=False)
    linkage = Linkage(block="stratum", precision=RATES, audited=50)
    expected = Model("y ~ x", LINKS[:150], linkage, population=LINKS).fit("mle").table()
    options = ("--population", path, "--estimator", "mle")
    found = fits(tmp_path / "sample.csv", "y ~ x", *BY_BLOCK, *options)
    assert found["mle"]["x"] == pytest.approx(dict(expected.loc["x"]))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.parquet", lambda path: LINKS.to_parquet(path)),
        ("a.xlsx", lambda path: LINKS.to_excel(path)),
        ("a.csv", lambda path: LINKS.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig")),
    ],
)
def test_files_as_people_save_them_give_the_same_fits(path, tmp_path, name, save):
    save(tmp_path / name)
    assert fits(tmp_path / name, "y ~ x", *BY_BLOCK) == fits(path, "y ~ x", *BY_BLOCK)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("y ~ x",), "one of --precision"),
        (("y ~ x", "--precision", "0.9"), "Give --audited"),
        (("y ~ x", "--precision", "90", "--audited", "50"), "share from 0 to 1"),
        (("y ~ groop", *BY_BLOCK), "no column named groop"),
        (("y ~ x + I(x / 2)", *BY_BLOCK), "Collinear"),
        (("y ~ x", *BY_BLOCK, "--family", "probit"), "no family probit"),
        (("y ~ x", *BY_BLOCK, "--estimator", "best"), "no estimator best"),
    ],
)
def test_bad_input_is_refused_with_its_cause(path, arguments, message):
    refusal = regress(path, *arguments).exception
    assert isinstance(refusal, InputError)
    assert message in str(refusal)


def test_a_rate_too_low_to_correct_still_shows_the_naive_fit(path):
    result = regress(path, "y ~ x", "--error-rate", "0.9999", "--known-rates")
    assert "naive" in result.stdout
    assert "corrected was refused. A rate is too low to correct" in str(result.exception)


COHORT = cohort(np.random.default_rng(0)).round(4)
COX = (SURVIVAL, "--family", "cox")


@pytest.fixture
def people(tmp_path):
    COHORT.to_csv(tmp_path / "cohort.csv", index=False)
    return tmp_path / "cohort.csv"


def test_with_no_recall_the_label_says_that_only_false_links_are_corrected(people, path):
    for arguments in (
        (people, *COX),
        (people, "linked ~ group_l", "--family", "logistic"),
        (path, "y ~ x"),
    ):
        options = (*arguments, "--precision", "0.97", "--audited", "300")
        assert "corrected (false links only)" in regress(*options).stdout
        printed = json.loads(regress(*options, "--json").stdout)
        assert printed["corrects"]["corrected"] == "false_links"
        assert "missed matches" in printed["notes"]["corrected"][-1]


def test_recall_by_group_comes_from_a_column_or_a_file(people, tmp_path):
    rates = tmp_path / "rates.csv"
    rates.write_text(
        "group_l,precision,audited,recall,matches\na,.97,300,.95,200\nb,.97,300,.6,200\n"
    )
    options = ("--precision", "0.97", "--audited", "300", "--recall", "recall", "--matches", "200")
    truth = Model(SURVIVAL, true_links(COHORT), family="cox").fit().params["group_l[T.b]"]
    for given in (options, ("--stratum", "group_l", "--rates", rates)):
        found = fits(people, *COX, *given)
        assert found["naive"]["group_l[T.b]"]["high"] < 0
        assert found["corrected"]["group_l[T.b]"]["estimate"] == pytest.approx(truth, abs=0.05)
    printed = regress(people, *COX, *options).stdout
    assert "4,000 records fitted" in printed
    assert "false links only" not in printed
    assert "Give --matches" in str(regress(people, *COX, *options[:-2]).exception)
