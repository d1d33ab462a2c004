"""Each kind of release has a report, and the top of it says what is special about that kind."""

import re

import pandas as pd
import pytest

from linkqa.lifecycle.operate import close
from linkqa.release.session import open_release
from tests.support.clerks import Office, as_cells, read_sheet
from tests.support.forms import save_text
from tests.support.linkage import write_linkage
from tests.support.reports import Report, complete

pytestmark = pytest.mark.slow

SUBGROUPS = {"subgroups": ["sex"]}


@pytest.fixture
def home(tmp_path):
    return write_linkage(tmp_path)


def top_of(report):
    assert not re.search(r"\b(None|nan|inf)\b", report.text())
    return report.text("summary")


def closed(office):
    with open_release(office.study) as release:
        close(release, whole_release=True, name="operator", note="")
    office.advance()
    return Report.of(office.study)


def test_links_only_with_no_scores_or_records(home):
    report = complete(home, inputs={"links": "links.csv"}, require={"recall": 0.9})
    top = top_of(report)
    assert "Links only." in top
    assert "Recall among candidate pairs must be at least 0.9, but this release cannot" in top
    assert [row["measure"] for row in report.table("estimates")] == ["Precision"]
    assert "No pair has a score" in report.text("calibration")
    assert "gives no files of records" in report.text("outside")


def test_links_only_with_a_search_has_overall_recall(home):
    pairs = pd.read_parquet(home / "pairs.parquet")
    pairs.merge(pd.read_csv(home / "links.csv")).to_csv(home / "links.csv", index=False)
    inputs = {"links": "links.csv", "left": "left.csv", "right": "right.csv"}
    report = complete(home, inputs=inputs, design={"search_records": 40}, report=SUBGROUPS)
    assert "Overall recall 0." in top_of(report)
    assert "a threshold can remove links but add none" in report.text("thresholds")


def test_without_records_subgroups_come_from_the_pairs(home):
    inputs = {"pairs": "pairs.parquet", "threshold": 0.5}
    report = complete(
        home, inputs=inputs, design={"budget": 120, "target_cv": 0.01}, report=SUBGROUPS
    )
    assert "It may be much lower than recall among candidate pairs." in top_of(report)
    assert "Less precise than planned." in top_of(report)
    assert [row["category"] for row in report.table("subgroup_1_sex")] == ["F", "M"]
    assert "more than one link" in report.text("validation")
    [listed] = re.findall(r"The list is (\S+)", report.text("validation"))
    assert (
        len(pd.read_csv(report.folder.parents[1] / listed))
        == report.results["findings"]["implausible_links"]
    )


def test_a_dedupe_has_one_file(home):
    both = [pd.read_csv(home / f"{side}.csv") for side in ("left", "right")]
    pd.concat(both).to_csv(home / "people.csv", index=False)
    inputs = {"pairs": "pairs.parquet", "links": "links.csv", "left": "people.csv"}
    report = complete(home, linkage="dedupe", inputs=inputs, report=SUBGROUPS)
    assert "Overall recall is not estimated" in top_of(report)
    assert "Of the 800 records in the file" in report.text("who")
    linked = sum(int(row["linked"]) for row in report.table("link_rates_1_sex"))
    assert linked == 2 * report.results["links"]


def test_a_census_is_exact(home):
    report = complete(home, design={"budget": 10_000, "target_cv": None}, report=SUBGROUPS)
    assert "estimated" not in top_of(report).partition("Overall recall")[0]
    assert "reviews of all 1," in top_of(report)
    assert "95%" not in top_of(report) + report.text("methods")


def test_a_release_closed_with_nothing_reviewed(tmp_path):
    report = closed(
        Office.start(tmp_path, persons=300, report=SUBGROUPS, require={"precision": 0.9})
    )
    top = top_of(report)
    assert "No pair was reviewed." in top
    assert "Gate inconclusive" in top
    assert f"{report.results['review']['closed_outstanding']} reviews were outstanding" in top
    assert "judged by" not in report.text("methods")


def test_a_lone_reviewers_unsure_verdicts_give_a_best_and_a_worst_case(tmp_path):
    office = Office.start(tmp_path, persons=300, review={"reviewers": ["clerk"]}, report=SUBGROUPS)
    for _ in range(2):
        for path in office.folder.outbox.glob("*.csv"):
            rows = office.fill(read_sheet(path))
            rows[::7] = [row | {"verdict": "unsure"} for row in rows[::7]]
            save_text(office.folder.inbox / path.name, as_cells(rows))
        office.advance()
    report = closed(office)
    top, cases = top_of(report), report.results["review"]["sensitivity"]
    assert "One reviewer." in top
    assert "Closed early." in top
    assert re.search(rf"at best and {cases['worst_case']['precision']:.3f} at worst", top)
    assert "simulated" not in report.text().lower()
    assert "a single clerical reviewer" in report.text("methods")
    assert report.table("reviewers")[0]["reviewer"] == "clerk"
