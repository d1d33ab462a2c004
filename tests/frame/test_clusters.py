from itertools import combinations

import pandas as pd
import pytest

from linkqa.frame.inputs import clusters
from tests.support.frames import IDS, build, true_errors_of


def cluster_table(*sizes):
    labels = [number for number, size in enumerate(sizes) for _ in range(size)]
    return pd.DataFrame({"unique_id": range(len(labels)), "cluster_id": labels})


PAIRS = pd.DataFrame([(1, 0, 3.0), (2, 5, 1.0), (5, 4, -2.0)], columns=[*IDS, "match_weight"])


def test_every_two_members_of_a_cluster_are_a_link(tmp_path):
    members = (
        cluster_table(3, 1, 2, 2).astype({"cluster_id": float}).replace({"cluster_id": {3: None}})
    )
    built = build(tmp_path, {"pairs": PAIRS, "clusters": members}, linkage="dedupe")
    links = built.read("links")
    assert (links["id_l"] + links["id_r"]).tolist() == ["01", "02", "12", "45"]
    assert (built.frame.non_links, built.frame.findings.links_not_in_pairs) == (1, 2)


def test_a_giant_cluster_is_counted_and_drawn_from_without_listing_its_links(tmp_path):
    built = build(
        tmp_path,
        {"pairs": PAIRS, "clusters": cluster_table(3, 100_000)},
        linkage="dedupe",
        depth=500,
    )
    assert built.frame.links == 3 + 100_000 * 99_999 // 2 == sum(built.sizes("link").values())
    assert built.frame.non_links == 1
    drawn = built.read("reserve").query("side == 'link' and stratum == stratum.max() - 1")
    ids = drawn[["id_l", "id_r"]].astype(int).to_numpy()
    assert len({*map(tuple, ids)}) == 500
    assert ids.min() >= 3
    assert ids.mean() == pytest.approx(50_000, abs=4 * 100_000 / (12 * 1000) ** 0.5)
    assert len(built.read("large_clusters")) == 100_000


@pytest.mark.parametrize("twins", [False, True])
def test_numbering_reaches_each_link_of_the_large_clusters_once(tmp_path, monkeypatch, twins):
    monkeypatch.setattr(clusters, "LISTED_LINKS", 3)
    monkeypatch.setattr(clusters, "LISTED_PER_RECORD", 0)
    members = cluster_table(3, 9, 14).assign(sex=lambda table: table["unique_id"] % 3)
    inputs = {"clusters": members, "left": members}
    settings = {"linkage": "dedupe", "design": {"twins": twins}, "report": {"subgroups": ["sex"]}}
    built = build(tmp_path, inputs, **settings)
    reserve = built.read("reserve")
    by_cluster = members["unique_id"].astype(str).groupby(members["cluster_id"])
    implied = sorted(pair for _, ids in by_cluster for pair in combinations(sorted(ids), 2))
    assert sorted(zip(reserve["id_l"], reserve["id_r"], strict=True)) == implied
    sizes = (
        built.read("domains").query("variable == 'sex'").set_index(["category", "stratum"])["size"]
    )
    assert sizes.to_dict() == reserve.groupby(["domain:sex", "stratum"]).size().to_dict()

    (tmp_path / "truth.csv").write_text("id_l,id_r\n1,0\n11,3\n25,12\n0,25\n")
    errors = true_errors_of(built.study, tmp_path / "truth.csv", tmp_path)
    assert (sum(errors.strata), errors.outside) == (len(implied) - 3, 1)


def test_members_with_no_source_take_the_only_one_there_is(tmp_path):
    members = cluster_table(3000).assign(source_dataset=["a", None] * 1500)
    reserve = build(tmp_path, {"clusters": members}, linkage="dedupe", depth=20).read("reserve")
    assert {*reserve["source_l"], *reserve["source_r"]} == {"a"}
