"""A cohort and its deaths, from the study file to the analyst's own software."""

import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.analyses_linked_cohort import ANALYSES, true_fit, true_rows, write_cohort
from linkqa.cli.main import app
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.rounds import study_goal
from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs" / "cohorts.md").read_text(encoding="utf-8")
B = "group_l[T.b]"
MORE = {
    "dated": {
        "records": "left",
        "family": "cox",
        "cluster": "name_l",
        "formula": "Surv(coalesce(died_r, '2025-01-01') - entered_l, linked) ~ group_l",
    },
    "found": {"records": "right", "family": "mean", "formula": "linked ~ 1"},
    "forgot": "linked ~ group_l",
}


def finish(folder, **design):
    """Both files show the group."""
    linkage = write_linkage(folder / "all", persons=3000)
    report, regressions = {"subgroups": ["group"]}, ANALYSES | MORE
    path = write_cohort(
        linkage, folder, design={"seed": 1} | design, report=report, regressions=regressions
    )
    left, right, truth = (
        pd.read_csv(folder / f"{name}.csv") for name in ("left", "right", "truth")
    )
    start = pd.Timestamp("2020-01-01")
    person = right["unique_id"].map(truth.set_index("id_r")["id_l"])
    right["group"] = person.map(left.set_index("unique_id")["group"])
    right["died"] = (start + pd.to_timedelta(right["years"] * 365, "D")).dt.strftime("%d/%m/%Y")
    left.assign(entered=start).to_csv(folder / "left.csv", index=False)
    right.to_csv(folder / "right.csv", index=False)
    status = advance(load_study(path), truth=folder / "truth.csv")
    return status, Path(status["release_dir"]) / "revisions" / "0001"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    return *finish(folder, search_records=80), folder


def test_corrected_fits_cover_the_true_links_and_naive_ones_do_not(release):
    status, _, folder = release
    for name, term in (("survival", B), ("rate", B), ("deaths", "group_l[b]")):
        truth, fits = true_fit(true_rows(folder), name)[term], status["regressions"][name]
        assert fits["corrected"][term]["low"] < truth < fits["corrected"][term]["high"]
        assert fits["naive"][term]["high"] < truth
        assert status["regression_details"][name]["corrects"]["corrected"] == "all_errors"


def test_the_report_gives_hazard_ratios_beside_their_logs(release):
    status, out, _ = release
    [table] = out.glob("tables/ratios_*survival.csv")
    row = pd.read_csv(table, index_col=0).loc[B]
    log = status["regressions"]["survival"]["corrected"]
    found = row[["corrected", "corrected_low", "corrected_high"]].tolist()
    assert found == pytest.approx(np.exp([log[B][part] for part in ("estimate", "low", "high")]))
    assert "Hazard ratios, with 95% intervals." in (out / "report.html").read_text("utf-8")


def test_dates_and_the_other_file_can_be_fitted(release):
    fits = release[0]["regressions"]
    assert fits["dated"]["naive"][B]["estimate"] == pytest.approx(
        fits["survival"]["naive"][B]["estimate"], abs=2e-3
    )
    assert (
        fits["found"]["naive"]["All"]["high"] < 0.95 < fits["found"]["corrected"]["All"]["estimate"]
    )


def test_linked_without_records_is_explained(release):
    assert "records: left" in release[0]["regression_details"]["forgot"]["error"]


def test_subgroups_have_an_overall_recall_whose_lost_matches_add_up(release):
    status, out, folder = release
    rows = {row["category"]: row for row in status["breakdowns"]["subgroups"][0]["categories"]}
    lost = sum(row["lost_matches"]["estimate"] for row in rows.values())
    assert lost == pytest.approx(status["search"]["lost"]["estimate"])
    truth, links = pd.read_csv(folder / "truth.csv"), pd.read_csv(folder / "links.csv")
    made = truth["id_r"] == truth["id_l"].map(links.set_index("unique_id_l")["unique_id_r"])
    recall = made.groupby(truth["id_l"].map(true_rows(folder).set_index("unique_id_l")["group_l"]))
    for category, share in recall.mean().items():
        overall = rows[category]["estimates"]["recall_overall"]
        assert overall["low"] <= share <= overall["high"]
    assert rows["b"]["estimates"]["recall_overall"]["against_rest"] == "lower"
    assert "recall_overall_low" in (out / "tables" / "subgroup_1_group.csv").read_text()


def test_the_search_favours_the_smaller_group_and_the_draw_verifies(release):
    status, out, folder = release
    strata = [row for row in status["search"]["strata"] if "group: " in row["label"]]
    rates = {
        row["label"].split("group: ")[1]: row["searched"] / row["population"] for row in strata
    }
    assert rates["b"] > 1.3 * rates["others"]
    verified = CliRunner().invoke(app, ["verify", str(out.parents[1]), "--inputs", str(folder)])
    assert verified.exit_code == 0, verified.output


def test_the_links_say_which_matches_blocking_lost_and_weigh_up_to_all_matches(release):
    status, out, folder = release
    links, pairs = (
        pd.read_csv(out / "corrected_links.csv"),
        pd.read_parquet(folder / "pairs.parquet"),
    )
    candidate = (links["id_l"] + links["id_r"]).isin(pairs["unique_id_l"] + pairs["unique_id_r"])
    assert (links["lost_by_blocking"] == ~candidate).all()
    assert links["lost_by_blocking"].sum() == status["search"]["found"] > 0
    matches = (
        status["totals"]["true_links"]["estimate"]
        / status["estimates"]["recall_overall"]["estimate"]
    )
    assert links["analysis_weight"].sum() == pytest.approx(matches)


def test_the_sample_needs_no_join_and_has_no_bare_weight(release):
    status, out, _ = release
    sample = pd.read_csv(out / "sample.csv")
    assert "weight" not in sample
    links = sample[sample["link"]]
    false = links.loc[links["verdict"] == "non-match", "sampling_weight"].sum()
    assert false == pytest.approx(status["totals"]["false_links"]["estimate"])
    assert links.groupby("stratum")["stratum_size"].first().sum() == status["links"]


def test_the_dictionary_describes_every_column_of_every_table(release):
    _, out, _ = release
    dictionary = pd.read_csv(out / "data_dictionary.csv")
    for path in out.glob("*.parquet"):
        columns = dictionary.loc[dictionary["table"] == path.stem, "column"].tolist()
        assert columns == list(pd.read_parquet(path)) == list(pd.read_csv(path.with_suffix(".csv")))
    assert dictionary["meaning"].notna().all()


def example(language):
    return re.search(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def from_statsmodels(release, monkeypatch):
    monkeypatch.chdir(release[1])
    with pytest.warns(Warning, match="cov_type not fully supported"):
        exec(example("python"), names := {})
    fit, factor = names["fit"], names["rows"]["variance_factor"].iloc[0]
    return fit.params[B], fit.bse[B] * np.sqrt(factor)


def test_the_manuals_statsmodels_example_gives_the_corrected_fit(release, from_statsmodels):
    corrected, (estimate, se) = release[0]["regressions"]["rate"]["corrected"][B], from_statsmodels
    assert estimate == pytest.approx(corrected["estimate"], abs=corrected["se"] / 10)
    assert se == pytest.approx(corrected["se"], rel=0.2)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_manuals_r_example_agrees_with_statsmodels(release, from_statsmodels):
    run = {"cwd": release[1], "capture_output": True, "text": True}
    done = subprocess.run(["Rscript", "-"], input=example("r"), **run)
    assert done.returncode == 0, done.stderr
    found = pd.read_csv(io.StringIO(done.stdout), sep=r"\s+").iloc[1]
    assert tuple(found) == pytest.approx(from_statsmodels, rel=1e-3)


@pytest.mark.parametrize(
    ("regression", "design", "target", "share"),
    [
        ({"records": "left"}, {}, 0.05, 0),
        ({"records": "left", "target_cv": 0.3}, {}, 0.1, 0),
        ({"records": "left"}, {"target_cv": None}, None, 0),
        ({}, {}, 0.1, 0.5),
    ],
)
def test_the_audit_serves_the_analysis(tmp_path, regression, design, target, share):
    regressions = {"one": {"formula": "age_l ~ sex_l"} | regression}
    path = write_study(write_linkage(tmp_path), design=design, regressions=regressions)
    goal = study_goal(load_study(path))
    assert (goal.design.target_cv, goal.link_share) == (target, share)


def test_with_no_search_the_label_says_what_is_left_out(tmp_path):
    status, out = finish(tmp_path, search_records=0, budget=200)
    assert "blocking lost" in status["regression_details"]["survival"]["notes"]["corrected"][0]
    assert "Corrected (among candidates)" in (out / "report.html").read_text()
    assert (
        "fitted naive, corrected (among candidates)"
        in CliRunner().invoke(app, ["status", str(tmp_path / "study.yaml")]).stdout
    )


def test_the_results_state_the_target_that_the_cohort_set(release):
    _, revision, _ = release
    assert json.loads((revision / "results.json").read_text())["target"]["target_cv"] == 0.05
