"""A release claims nothing that rests on a premise which its own data contradicts."""

import pandas as pd
import pytest

from linkqa.lifecycle.verify import verify
from linkqa.release.status import next_step, read_status
from linkqa.report.sums import against_the_headline
from linkqa.results.breakdowns import Group
from linkqa.results.estimates import Interval, Target, Totals
from linkqa.results.release import Results
from linkqa.study.load import load_study
from tests.support.linkage import INPUTS, write_linkage
from tests.support.reports import complete

pytestmark = pytest.mark.slow

IDS = ["unique_id_l", "unique_id_r"]


def change_pairs(home, change):
    write_linkage(home, persons=120)
    change(pd.read_parquet(home / "pairs.parquet")).to_parquet(home / "pairs.parquet")


@pytest.mark.parametrize("decision", [{"threshold": 0.5}, {"links": "links.csv"}])
def test_pairs_cut_at_a_threshold_pass_no_requirement_on_recall(tmp_path, decision):
    change_pairs(tmp_path, lambda pairs: pairs[pairs["match_probability"] >= 0.5])
    inputs = {"pairs": "pairs.parquet", **decision}
    report = complete(tmp_path, inputs=inputs, require={"recall": 0.95, "f": 0.9})
    results = report.results
    assert results["gate"]["result"] == "inconclusive"
    breakdowns = results["breakdowns"]
    for row in (results, *breakdowns["match_keys"], *breakdowns["thresholds"]):
        for name in ("recall", "f"):
            assert (row["estimates"][name]["estimate"], row["estimates"][name]["low"]) == (None, 0)
    assert not any("better" in row for row in breakdowns["thresholds"])
    assert report.typed().notes()[0].startswith("The pairs look cut at a threshold.")
    assert "only a search can show that" in report.text("summary")
    study = load_study(tmp_path / "study.yaml")
    assert "Start a new release" in next_step(study, read_status(study))
    assert not verify(report.folder.parents[1]).differences


def test_a_search_can_pass_the_recall_of_pairs_that_were_cut(tmp_path):
    change_pairs(tmp_path, lambda pairs: pairs[pairs["match_probability"] >= 0.5])
    design = {"search_records": 120, "search_misses": 0}
    results = complete(tmp_path, require={"recall": 0.8}, design=design).results
    links, truth = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("links", "truth"))
    recall = len(links.merge(truth, left_on=IDS, right_on=["id_l", "id_r"])) / len(truth)
    found = results["estimates"]["recall_overall"]
    assert found["low"] - 1e-9 <= recall <= found["high"] + 1e-9
    assert results["gate"]["result"] == "pass"


def test_a_score_on_its_own_scale_has_thresholds_and_no_calibration(tmp_path):
    change_pairs(tmp_path, lambda pairs: pairs[IDS].assign(score=500 + 20 * pairs["match_weight"]))
    inputs = {"pairs": "pairs.parquet", "score_threshold": 510}
    report = complete(tmp_path, inputs=inputs, columns={"score": "score"})
    scores, rows = pd.read_parquet(tmp_path / "pairs.parquet")["score"], report.table("thresholds")
    assert len(rows) > 10
    assert [int(row["links"]) for row in rows] == [
        (scores >= float(r["score"])).sum() for r in rows
    ]
    assert report.results["breakdowns"]["calibration"] == []
    assert "match probability" not in report.everything().lower()
    assert "scale of its own" in report.text("calibration")


def write_shared_partners(home, *, second):
    """Forty people, of whom ten have a second left record. `second` is the score of its pair."""
    left = [f"a{i}" for i in range(40)] + [f"b{i}" for i in range(10)]
    right = [f"p{i % 40}" for i in range(50)]
    truth = pd.DataFrame({IDS[0]: left, IDS[1]: right})
    matches = truth.assign(match_weight=[9] * 40 + [second] * 10).dropna()
    others = truth.assign(unique_id_r=right[1:] + right[:1], match_weight=-20)
    pd.concat([matches, others]).to_parquet(home / "pairs.parquet")
    truth.set_axis(["id_l", "id_r"], axis=1).to_csv(home / "truth.csv", index=False)
    for side, ids in (("left", left), ("right", right[:40])):
        names = [f"person {id_[1:]}" for id_ in ids]
        pd.DataFrame({"unique_id": ids, "name": names}).to_csv(home / f"{side}.csv", index=False)
    return INPUTS | {"links": None, "threshold": 0.5}


@pytest.mark.parametrize(("second", "searches"), [(9, 0), (-3, 0), (None, 50)])
def test_the_bound_on_recall_goes_when_a_record_has_two_partners(tmp_path, second, searches):
    inputs = write_shared_partners(tmp_path, second=second)
    report = complete(tmp_path, inputs=inputs, design={"search_records": searches})
    bounds = report.results["bounds"]
    assert (bounds["recall_at_least"], bounds["most_matches"]) == (None, None)
    assert "Not one to one." in report.text("summary")


def test_rows_that_do_not_add_up_to_the_headline_say_why():
    def counted(kind, n):
        return kind.model_construct(false_links=Interval(estimate=n, low=0, high=20))

    def note(*parts):
        target = Target.model_construct(method="inverse")
        results = Results.model_construct(totals=counted(Totals, 10), target=target)
        return against_the_headline(results, [counted(Group, n) for n in parts])

    assert note(4, 6) == ""
    assert note(3.4, 3.3, 3.3) == "The rows' false links add up to 10 before they are rounded."
    assert "add up to 12, against 10" in note(4, 8)
    assert "stopped on an error" in note(4, 8)
