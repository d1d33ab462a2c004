"""Thresholds act through the linker's last step."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.tuning import Audits, Truth, measure, shared_study
from linkqa.frame.drawing import last_step
from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study
from tests.support.reports import complete
from tests.support.tuning import CENSUS, CLUSTER_INPUTS, IDS, components, resolve, write_clusters

pytestmark = pytest.mark.slow


def relinked(home, step, threshold, *, persons=400):
    pairs = pd.read_parquet(write_linkage(home, persons=persons) / "pairs.parquet")
    resolve(pairs, step, threshold)[IDS].to_csv(home / "links.csv", index=False)
    return pairs


def exactly(found, value):
    return [found.estimate, found.low, found.high] == pytest.approx([value] * 3)


@pytest.mark.parametrize("step", ["best_first", "best_of_both", None])
def test_the_step_that_made_the_links_is_found_and_taken_at_each_threshold(tmp_path, step):
    pairs = relinked(tmp_path, step, -8)
    truth = pd.read_csv(tmp_path / "truth.csv").set_axis(IDS, axis=1)
    report = complete(tmp_path, design=CENSUS | {"method": "neyman", "search_records": 0})
    found = report.typed().breakdowns
    assert found.last_step == step
    for row in (row for row in found.thresholds if row.links):
        links = resolve(pairs, step, row.weight)
        true = len(links.merge(truth))
        assert row.links == len(links)
        assert exactly(row.estimates["precision"], true / len(links))
        assert exactly(row.estimates["recall"], true / len(pairs.merge(truth)))
    assert "this gives exactly the present links" in report.text("thresholds")


def test_a_link_with_no_score_keeps_its_records_from_every_rival(tmp_path):
    pairs = relinked(tmp_path, "best_first", 0)
    links = pd.read_csv(tmp_path / "links.csv")
    ruled = links.head(200)
    scored = pairs[~pairs.set_index(IDS).index.isin(ruled.set_index(IDS).index)]
    scored.to_parquet(tmp_path / "pairs.parquet")
    free = scored[~scored[IDS[0]].isin(ruled[IDS[0]]) & ~scored[IDS[1]].isin(ruled[IDS[1]])]
    for row in complete(tmp_path).typed().breakdowns.thresholds:
        assert row.links == 200 + len(resolve(free, "best_first", row.weight))


@pytest.mark.parametrize(
    "kind", [{"linkage": "dedupe"}, {"linkage": "across_sources", "sources": "abc"}], ids=str
)
def test_a_census_gives_the_accuracy_of_the_clusters_at_each_threshold(tmp_path, kind):
    records = write_clusters(tmp_path, persons=60, sources=kind.get("sources"))
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    report = complete(tmp_path, linkage=kind["linkage"], inputs=CLUSTER_INPUTS, design=CENSUS)
    found = report.typed().breakdowns
    assert found.last_step == "clusters"
    one, other = np.triu_indices(len(records), 1)
    apart = records.get("source_dataset", records["unique_id"]).to_numpy()
    one, other = (ends[apart[one] != apart[other]] for ends in (one, other))
    is_match = records["person"].to_numpy()[one] == records["person"].to_numpy()[other]
    for row in (row for row in found.thresholds if row.links):
        cluster = np.array(components(pairs, records["unique_id"], row.weight))
        is_link = cluster[one] == cluster[other]
        assert row.links == is_link.sum()
        assert exactly(row.estimates["precision"], is_match[is_link].mean())
        assert exactly(row.estimates["recall_overall"], is_link[is_match].mean())
    assert "the records are clustered again" in report.text("thresholds")


def test_clusters_over_two_files_with_the_same_ids_are_formed_again(tmp_path):
    pairs = pd.read_parquet(write_linkage(tmp_path, persons=100) / "pairs.parquet")
    ids = np.unique(pairs[IDS])
    sides = {"source_dataset": [record[0] for record in ids], "unique_id": [id_[1:] for id_ in ids]}
    clusters = pd.DataFrame(sides | {"cluster_id": components(pairs, ids, 0)})
    clusters.to_parquet(tmp_path / "clusters.parquet")
    unlettered = {"to_replace": r"^[LR](\d+)$", "value": r"\1", "regex": True}
    pairs.replace(**unlettered).to_parquet(tmp_path / "pairs.parquet")
    truth = pd.read_csv(tmp_path / "truth.csv").replace(**unlettered)
    truth.to_csv(tmp_path / "truth.csv", index=False)
    inputs = {"pairs": "pairs.parquet", "clusters": "clusters.parquet"}
    found = complete(tmp_path, inputs=inputs, linkage="many_to_many").typed().breakdowns
    assert len(found.thresholds) > 10
    for row in found.thresholds:
        sizes = pd.crosstab(
            np.array(components(pairs, ids, row.weight)), clusters["source_dataset"]
        )
        assert row.links == sizes["L"] @ sizes["R"]


def test_with_no_search_the_links_that_clusters_would_imply_have_limits_only(tmp_path):
    write_clusters(tmp_path, persons=60)
    design = CENSUS | {"search_records": 0}
    report = complete(tmp_path, linkage="dedupe", inputs=CLUSTER_INPUTS, design=design)
    rows, truth = report.typed().breakdowns.thresholds, Truth(tmp_path, one_file=True)
    lowest, present = rows[0], next(row for row in rows if row.weight == 0)
    precision = lowest.estimates["precision"]
    assert precision.estimate is None
    assert precision.low <= truth.at(lowest.weight)["precision"] <= precision.high
    assert exactly(present.estimates["precision"], truth.at(0)["precision"])
    assert "No records were searched" in report.text("thresholds")


def test_thresholds_that_too_many_pairs_reach_are_not_tried(tmp_path, monkeypatch):
    monkeypatch.setattr(last_step, "MOST_ADDED_PAIRS", 0)
    pairs = relinked(tmp_path, "best_first", 0)
    links = len(pd.read_csv(tmp_path / "links.csv"))
    rows = complete(tmp_path).typed().breakdowns.thresholds
    assert links < (pairs["match_weight"] >= rows[0].weight).sum() <= 1.5 * links
    assert all(row.links == len(resolve(pairs, "best_first", row.weight)) for row in rows)


def test_a_threshold_is_recommended_only_where_the_sample_shows_a_gain(tmp_path):
    relinked(strict := tmp_path / "strict", "best_first", 5)
    report, truth = complete(strict), Truth(strict, one_file=False)
    better = [row for row in report.typed().breakdowns.thresholds if row.better]
    assert better
    assert all(truth.at(row.weight)["f"] > truth.present_f for row in better)
    assert "The recommended threshold is a match weight of" in report.text("thresholds")

    relinked(apt := tmp_path / "apt", "best_first", -3)
    report = complete(apt, design={"budget": 60})
    assert not any(row.better for row in report.typed().breakdowns.thresholds)
    assert "No threshold is recommended" in report.text("thresholds")


@pytest.mark.parametrize("one_file", [False, True])
def test_intervals_cover_over_repeated_audits(tmp_path, one_file):
    settings = {"design": {"budget": 400, "search_records": 60}}
    if one_file:
        write_clusters(tmp_path, persons=250)
        settings |= {"linkage": "dedupe", "inputs": CLUSTER_INPUTS}
    else:
        relinked(tmp_path, "best_first", 0, persons=1000)
    audits = Audits(load_study(write_study(tmp_path, **settings)), tmp_path / "truth.csv", tmp_path)
    seen = measure(audits, Truth(tmp_path, one_file), 20)
    held = [np.mean(covered) for key, covered in seen.items() if isinstance(key, tuple)]
    assert len(held) > 50
    assert np.mean(held) >= 0.95
    # A true coverage of 95% gives more than 5 misses in 20 audits once in 3,000 times.
    assert min(held) >= 15 / 20
    assert sum(seen["wrongly"]) <= 2


def test_a_census_of_the_historical_clusters_gives_the_published_precisions(linkages, tmp_path):
    folder = linkages / "historical_dedupe"
    audits = Audits(shared_study(folder), folder / "truth.csv", tmp_path)
    rows = audits.thresholds(*audits.everything()[:2])
    precision = {round(row.probability, 3): row.estimates["precision"].estimate for row in rows}
    assert [precision[p] for p in (0.05, 0.5, 0.95)] == pytest.approx(
        [0.165, 0.646, 0.964], abs=5e-4
    )
