import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.breakdowns import coverage, intervals, known_linkage, shared_linkage, true_value
from linkqa.study.design import Design
from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A linkage in which the links of one pass have no score."""
    home = write_linkage(tmp_path_factory.mktemp("linkage"), persons=1500)
    pairs, links = pd.read_parquet(home / "pairs.parquet"), pd.read_csv(home / "links.csv")
    exact = links[links["pass"] == "exact"].head(100)
    scored = pairs.merge(exact, how="left")["pass"].isna()
    pairs[scored].to_parquet(home / "pairs.parquet")
    return home


@pytest.fixture(scope="module")
def known(home):
    settings = {"design": {"budget": 6000}, "report": {"subgroups": ["sex", "age", "income"]}}
    return known_linkage(load_study(write_study(home, **settings)), home / "truth.csv")


@pytest.fixture(scope="module")
def essnet(linkages):
    return shared_linkage(linkages / "essnet_census_cis")


def census(known):
    sample = known.pairs.assign(outcome=known.pairs["error"].astype(np.int8))
    return known.break_down(sample)


def test_a_census_gives_every_figure_exactly(known):
    found = intervals(census(known))
    assert {kind for kind, _, _ in found} == {
        "passes",
        "match keys",
        "subgroups",
        "thresholds",
        "calibration",
    }
    for key, one in found.items():
        truth = true_value(known, key)
        expected = [None] * 3 if np.isnan(truth) else pytest.approx([truth] * 3)
        assert [one.estimate, one.low, one.high] == expected, key


def test_groups_that_differ_only_by_luck_are_not_singled_out(known):
    found = [one for (kind, _, _), one in intervals(census(known)).items() if kind == "subgroups"]
    assert any(one.against_rest == "lower" for one in found)
    assert not any(one.notable for one in found)


def test_link_rates_count_every_record(known, home):
    left, links = pd.read_csv(home / "left.csv"), pd.read_csv(home / "links.csv")
    linked = left["unique_id"].isin(links["unique_id_l"])
    sex, age, income = known.who_is_missed.as_json()["variables"]
    rates = {row["category"]: row["link_rate"] for row in sex["files"][0]["categories"]}
    assert rates == pytest.approx(linked.groupby(left["sex"]).mean().to_dict())
    assert age["files"][0]["means"]["unlinked"] == pytest.approx(
        left["age"][~linked].mean(), abs=0.05
    )
    assert (income["side"], [file["file"] for file in income["files"]]) == ("right", ["right"])


def test_with_no_review_there_are_limits_but_no_estimates(known):
    sample = known.pairs.head(0).assign(outcome=np.int8(0))
    found = known.break_down(sample)
    json.dumps(found.as_json(), allow_nan=False)
    for key, one in intervals(found).items():
        assert one.estimate is None
        assert getattr(one, "unreliable", True)
        assert one.low <= true_value(known, key) <= one.high


def test_intervals_cover_over_repeated_audits(known):
    held = coverage(known, 60, np.random.default_rng(0))
    assert held.groupby("kind")["coverage"].mean().min() >= 0.95
    # A true coverage of 97% gives more than 7 misses in 60 audits once in 2,500 times.
    assert held["coverage"].min() >= 53 / 60


def test_an_essnet_census_matches_its_published_counts(essnet, linkages):
    facts = json.loads((linkages / "essnet_census_cis" / "facts.json").read_text())
    found = census(essnet).as_json()
    passes = {
        row["category"]: {"n": row["links"], "FP": row["false_links"]["estimate"]}
        for row in found["passes"]
    }
    assert passes == facts["links_csv"]["by_pass"]
    [half] = (row for row in found["thresholds"] if row["probability"] == 0.5)
    counts = [half["links"], half["false_links"]["estimate"], half["missed_matches"]["estimate"]]
    assert counts == [
        facts["threshold_only"][key] for key in ("n_links", "FP", "FN_inside_candidates")
    ]


def test_essnets_lower_recall_where_age_is_missing_stands_out(essnet):
    # The default target takes too few of the risky pairs to single a group out this often.
    study = essnet.study.model_copy(update={"design": Design(target_cv=0.06)})
    held = coverage(replace(essnet, study=study), 25, np.random.default_rng(0))
    recall = held[held["measure"] == "recall"].set_index("row")["notable"]
    assert recall["age_group=missing"] >= 0.8
    assert recall[["sex=F", "age_group=65+"]].max() <= 0.08
    assert held.groupby("kind")["coverage"].mean().min() >= 0.93
