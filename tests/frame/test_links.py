import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import regression_real as real
from linkqa.core.errors import InputError
from linkqa.frame.links import FALSE_LINKS, join_records
from linkqa.lifecycle.advance import advance
from linkqa.regression.publishing.release import RECORDS
from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study

FORMULA = "income_r ~ age_l + C(sex_l)"


@pytest.fixture
def folder(tmp_path):
    return write_linkage(tmp_path, marker="secret")


def hand_off(folder, formula=FORMULA, change=lambda links: links, **settings):
    """Join the linker's links, of which the first is confirmed and the second confirmed false."""
    links = pd.read_csv(folder / "links.csv").set_axis(["id_l", "id_r", "pass"], axis=1)
    links = links.assign(source_l="", source_r="", stratum=0)
    links = links.assign(review_status="unreviewed", probability_right=0.9)
    links.loc[:1, ["review_status", "probability_right"]] = [["confirmed", 1], ["false", 0]]
    change(links.drop(index=1)).to_parquet(folder / "corrected_links.parquet")
    links.loc[[1]].to_parquet(folder / FALSE_LINKS)
    study = load_study(write_study(folder, regressions={"m": {"formula": formula}}, **settings))
    path = folder / "corrected_links.parquet"
    return join_records(study, study.regressions["m"], path, folder / "scratch")


def test_each_link_gets_both_records(folder):
    table = hand_off(folder)
    left, right, links = (pd.read_csv(folder / f"{n}.csv") for n in ("left", "right", "links"))
    links = links.sort_values("unique_id_l")
    assert table["age_l"].tolist() == left.set_index("unique_id").age[links.unique_id_l].tolist()
    expected = right.set_index("unique_id").income[links.unique_id_r]
    assert table["income_r"].tolist() == expected.tolist()
    assert (table["review_status"] == "false").sum() == 1
    assert table[list(RECORDS)].stack().is_unique
    assert table["id_l"].tolist() == links["unique_id_l"].tolist()


def test_records_saved_with_decimal_commas_give_the_same_table(folder):
    clean = hand_off(folder)
    right = pd.read_csv(folder / "right.csv")
    right.to_csv(folder / "right.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    pd.testing.assert_frame_equal(hand_off(folder), clean)


def test_a_stray_word_is_refused_by_its_row_and_not_quoted(folder):
    left = pd.read_csv(folder / "left.csv", dtype=str)
    row = left.index[left["unique_id"] == pd.read_csv(folder / "links.csv").unique_id_l[7]][0]
    left.loc[row, "age"] = "secret"
    left.to_csv(folder / "left.csv", index=False)
    with pytest.raises(InputError, match=f"age_l .* row {row + 2} of left.csv") as refusal:
        hand_off(folder)
    assert "secret" not in str(refusal.value)


def test_a_column_without_its_suffix_is_explained(folder):
    with pytest.raises(InputError, match=r"no column named income\. Did you mean income_r.* _l"):
        hand_off(folder, "income ~ age_l")


def test_a_regression_needs_the_record_files(folder):
    with pytest.raises(InputError, match=r"Give inputs\.left"):
        hand_off(folder, inputs={"pairs": "pairs.parquet", "links": "links.csv"})


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda links: links.assign(id_r=links.id_r + "x"), "unknown_record"),
        (lambda links: pd.concat([links, links[-1:]]), "repeated_link"),
        (lambda links: links.replace("unreviewed", "maybe"), "unknown_status"),
        (lambda links: links.replace(0.9, 1.2), "probability_out_of_range"),
        (lambda links: links.assign(probability_right=0.9), "probability_against_verdict"),
        (lambda links: links.assign(stratum=np.nan), "no_stratum"),
    ],
)
def test_the_contract_names_the_rule_that_is_broken(folder, change, rule):
    with pytest.raises(InputError, match=f"Rule: {rule}"):
        hand_off(folder, change=change)


@pytest.mark.parametrize("case", real.CASES[2:4], ids=lambda case: case.name)
def test_corrected_is_twice_as_close_as_naive_on_real_linkages(case, linkages, tmp_path):
    linked = real.Linked(case, linkages, tmp_path)
    found = real.simulate(case, linked, 30, np.random.default_rng(1))
    assert 2 * found.distance["corrected"] <= found.distance["naive"]


def run_case(case, linkages, folder, **regressions):
    settings = case.settings(linkages / case.data)
    settings["regressions"] |= regressions
    study = load_study(write_study(folder, **settings))
    return advance(study, truth=linkages / case.data / "truth.csv")


def test_a_release_corrects_a_real_slope_and_outlives_a_failed_regression(linkages, tmp_path):
    case = real.CASES[1]
    status = run_case(case, linkages, tmp_path, faulty="amount_r ~ unknown_l")
    true_slope = real.Linked(case, linkages, tmp_path).true_fit()[case.slope]
    fits = {name: fit[case.slope] for name, fit in status["regressions"]["model"].items()}
    errors = {name: abs(fit["estimate"] - true_slope) for name, fit in fits.items()}
    assert max(errors["corrected"], errors["robust"]) < errors["naive"] / 2
    links = sum(row["reviewed"] for row in status["strata"] if row["side"] == "link")
    assert links >= status["reviewed"] / 2
    assert "no column named unknown_l" in status["regression_details"]["faulty"]["error"]
    kept = json.loads((Path(status["release_dir"]) / "results.json").read_text())
    assert kept["estimates"]["precision"]["estimate"] == pytest.approx(0.79, abs=0.06)


def test_a_release_at_precision_015_is_refused_with_the_reason(linkages, tmp_path):
    status = run_case(real.CASES[4], linkages, tmp_path)
    assert list(status["regressions"]["model"]) == ["naive"]
    reason = status["regression_details"]["model"]["refusals"]["corrected"]
    assert reason.startswith("Precision is too low to correct")
    assert "too low to correct" in (Path(status["release_dir"]) / "report.html").read_text()
