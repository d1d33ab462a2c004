import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csgraph

from linkqa.core.errors import InputError
from linkqa.frame.inputs import clusters
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.release.folder import revision_file
from tests.support.frames import build
from tests.support.spines import estimated, pairs_within, spine, spine_study, true_values

pytestmark = pytest.mark.slow


def run(folder, records, **settings):
    study, truth = spine_study(folder, records, **settings)
    return study, advance(study, truth=truth)


def assert_exact(status, truth):
    for name, found in estimated(status).items():
        assert found["low"] == found["estimate"] == found["high"] == pytest.approx(truth[name])


def revision(study, name):
    return pd.read_parquet(study.release_dir / revision_file(1, f"{name}.parquet"))


def same_groups(one, other):
    return (pd.factorize(np.asarray(one))[0] == pd.factorize(np.asarray(other))[0]).all()


def components(ids, links):
    ends = [pd.Index(ids).get_indexer(links[name]) for name in ("id_l", "id_r")]
    graph = coo_array((np.ones(len(links)), ends), shape=(len(ids), len(ids)))
    return csgraph.connected_components(graph, directed=False)[1]


def scored(records, seed=0):
    pairs = pd.concat([pairs_within(records, group) for group in ("person", "cluster_id")])
    pairs = pairs.drop_duplicates().sample(frac=0.8, random_state=seed)
    return pairs.assign(match_weight=np.random.default_rng(seed).normal(3, 5, len(pairs)))


def test_a_census_gives_the_true_values_and_the_true_clusters(tmp_path):
    records = spine()
    truth = true_values(records["cluster_id"], records["person"])
    require = {"bcubed_precision": 0.5, "whole_persons": 0.99}
    study, status = run(tmp_path, records, inputs={"pairs": scored(records)}, require=require)
    assert_exact(status, truth)
    judged = status["gate"]["measures"]
    assert [one["result"] for one in judged.values()] == ["pass", "fail"]
    assert judged["whole_persons"]["low"] == pytest.approx(1 - truth["split"] / truth["count"])
    sizes = {row["least"]: row["clusters"] for row in status["cluster_sizes"]["sizes"]}
    assert sizes[2] == (records["cluster_id"].value_counts() == 2).sum()
    corrected = records.merge(revision(study, "corrected_clusters"), on="unique_id")
    assert same_groups(corrected["cluster_id_y"], corrected["person"])
    assert not verify(study.release_dir).differences
    assert "Split persons" in (study.release_dir / "report.html").read_text()


def test_clusters_over_two_files_are_settled_from_one_of_them(tmp_path):
    records = spine(120, sources=2, errors=0.3).drop_duplicates(["person", "source_dataset"])
    one_sided = records.groupby("cluster_id")["source_dataset"].transform("nunique") == 1
    records["cluster_id"] = records["cluster_id"].mask(one_sided, -1 - records.index.to_series())
    files = records.drop(columns=["person", "cluster_id"]).groupby("source_dataset")
    inputs = {"left": files.get_group("file0"), "right": files.get_group("file1")}
    study, status = run(tmp_path, records, linkage="one_to_one", inputs=inputs)
    assert_exact(status, true_values(records["cluster_id"], records["person"]))
    corrected = revision(study, "corrected_clusters")
    links = revision(study, "corrected_links")
    assert same_groups(components(corrected["unique_id"], links), corrected["cluster_id"])


@pytest.mark.parametrize("giant", [False, True])
def test_the_corrected_links_cluster_into_the_corrected_clusters(tmp_path, monkeypatch, giant):
    records = spine(80, errors=0.4)
    if giant:
        monkeypatch.setattr(clusters, "LISTED_LINKS", 300)
        monkeypatch.setattr(clusters, "LISTED_PER_RECORD", 0)
        records.loc[records["person"] < 25, "cluster_id"] = -1
    design = {"search_records": 12, "budget": 40}
    study, status = run(tmp_path, records, inputs={"pairs": scored(records)}, design=design)
    corrected, false = revision(study, "corrected_clusters"), revision(study, "false_links")
    found = components(corrected["unique_id"], revision(study, "corrected_links"))
    assert same_groups(found, corrected["cluster_id"])
    cluster = corrected.set_index("unique_id")["cluster_id"]
    assert len(false)
    assert not (cluster[false["id_l"]].to_numpy() == cluster[false["id_r"]].to_numpy()).any()
    kept = corrected[corrected["review_status"] == "unchanged"]
    assert kept["cluster_id"].equals(kept["linker_cluster_id"])
    assert bool(status["corrected_links"]["unlisted"]) == giant


@pytest.mark.parametrize("given", ["clusters", "links"])
def test_a_perfect_linkage_across_sources_misses_nothing(tmp_path, given):
    records = spine(errors=0)
    links = pairs_within(records, "person", across=True)
    assert len(links) < 0.9 * len(pairs_within(records, "person"))
    inputs = {"clusters": None, "links": links} if given == "links" else {}
    _, status = run(tmp_path, records, linkage="across_sources", inputs=inputs)
    assert status["links"] == len(links)
    assert {one["estimate"] for one in status["estimates"].values()} == {1}


@pytest.mark.parametrize("linkage", ["dedupe", "across_sources"])
def test_each_pair_of_sources_has_its_own_accuracy(tmp_path, monkeypatch, linkage):
    monkeypatch.setattr(clusters, "LISTED_LINKS", 60)
    monkeypatch.setattr(clusters, "LISTED_PER_RECORD", 0)
    records, across = spine(errors=0.3), linkage == "across_sources"
    records.loc[:1, "source_dataset"] = "rare"
    pairs = scored(records)
    pairs = pairs[pairs["source_dataset_l"] != pairs["source_dataset_r"]] if across else pairs
    design = {"target_cv": None, "search_misses": 0}
    _, status = run(tmp_path, records, linkage=linkage, inputs={"pairs": pairs}, design=design)
    rows = {row["category"]: row for row in status["source_pairs"]}
    assert sum(row["links"] for row in rows.values()) == status["links"]
    assert ("within file0" in rows) != across
    assert "(other sources) and file0" in rows or "(other sources) and file1" in rows
    assert not any("rare" in name for name in rows)
    links, matches = (
        pairs_within(records, group).query("source_dataset_l == 'file0'")
        for group in ("cluster_id", "person")
    )
    links, matches = (one.query("source_dataset_r == 'file2'") for one in (links, matches))
    found, right = rows["file0 and file2"]["estimates"], len(links.merge(matches))
    assert found["precision"]["estimate"] == pytest.approx(right / len(links))
    assert found["recall_overall"]["estimate"] == pytest.approx(right / len(matches))


def test_a_truth_across_sources_need_not_list_duplicates(tmp_path):
    records = spine(errors=0)
    records = records[records.groupby("person")["source_dataset"].transform("nunique") > 1]
    study, truth = spine_study(tmp_path, records, linkage="across_sources")
    pairs_within(records, "person", across=True).to_csv(truth, index=False)
    assert_exact(advance(study, truth=truth), true_values(records["person"], records["person"]))


def test_numbering_reaches_each_link_across_sources_once(tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "LISTED_LINKS", 3)
    monkeypatch.setattr(clusters, "LISTED_PER_RECORD", 0)
    records = spine(12, most=9)
    built = build(tmp_path, {"clusters": records}, linkage="across_sources")
    implied = pairs_within(records, "cluster_id", across=True)
    assert built.frame.findings.links_in_large_clusters
    drawn = built.read("reserve")[["id_l", "id_r"]].to_numpy().tolist()
    assert sorted(drawn) == sorted(implied[["unique_id_l", "unique_id_r"]].to_numpy().tolist())


def test_across_sources_refuses_pairs_within_one_and_files_without_any(tmp_path):
    links = pairs_within(spine(), "person")
    with pytest.raises(InputError, match=r"(?s)two records of one source.*linkage: dedupe"):
        build(tmp_path, {"links": links}, linkage="across_sources")
    with pytest.raises(InputError, match="needs each record's source"):
        build(tmp_path, {"links": links.filter(like="unique_id")}, linkage="across_sources")


def test_an_entity_measure_needs_clusters_and_records(tmp_path):
    with pytest.raises(ValueError, match="bcubed_recall comes from settling"):
        spine_study(tmp_path, spine(), inputs={"left": None}, require={"bcubed_recall": 0.9})
