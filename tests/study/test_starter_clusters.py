"""`linkqa init`, and the first run, on a table of clusters."""

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.inputs import clusters
from linkqa.lifecycle.advance import advance
from tests.support.starting import (
    CHANCE,
    LEFT,
    LINKS,
    PARTNER,
    RIGHT,
    ROWS_L,
    ROWS_R,
    SIZE,
    init,
    pairs_of_one_person,
    refusal,
    save,
    save_records,
)

pytestmark = pytest.mark.slow

LR = "--left left.csv --right right.csv"
PEOPLE = pd.concat([LEFT, RIGHT], ignore_index=True)
PERSON = np.append(np.arange(SIZE), np.argsort(PARTNER))
CLUSTER = np.where(PERSON < LINKS, PERSON, PEOPLE.index + 100)
FILE = np.repeat([0, 1], SIZE)
ID_IN_FILE = np.tile(np.arange(SIZE) + 1, 2)


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("columns", "options", "record_id"),
    [
        (
            {"Cluster ID": CLUSTER, "confidence_score": 0.9, "Id": PEOPLE.index},
            "--left out.csv",
            "Id",
        ),
        ({"Cluster ID": CLUSTER}, "", "(row)"),
        (
            {"z_minScore": 0.8, "z_maxScore": 0.9, "z_cluster": CLUSTER, "recId": PEOPLE.index},
            "",
            "recId",
        ),
        ({"who": CLUSTER, "ref": PEOPLE.index}, "--cluster who --record-id ref", "ref"),
    ],
    ids=["dedupe", "csvdedupe", "Zingg", "another"],
)
def test_the_clusters_of_one_file_are_a_dedupe(tmp_path, columns, options, record_id):
    save("out.csv", columns | dict(PEOPLE))
    study, counts = init(tmp_path, f"out.csv {options}")
    assert (study.linkage, study.columns.record_id) == ("dedupe", record_id)
    assert (counts["records"], counts["links"]) == (2 * SIZE, LINKS)


def test_a_table_that_is_not_recognised_is_told_of_the_option(tmp_path):
    save("out.csv", PEOPLE.assign(who=CLUSTER))
    assert "--cluster COLUMN" in refusal(tmp_path, "out.csv")
    assert init(tmp_path, "out.csv --cluster who")[1]["links"] == LINKS


@pytest.mark.parametrize("options", ["", LR])
def test_dedupes_linkage_of_two_files_needs_no_ids(tmp_path, options):
    save_records()
    linked = np.where(PERSON < LINKS, PERSON, np.nan)
    save("out.csv", {"Cluster ID": linked, "Link Score": 0.9, "source file": FILE} | dict(PEOPLE))
    study, counts = init(tmp_path, f"out.csv {options}")
    assert study.linkage == "one_to_one"
    assert (counts["left records"], counts["right records"]) == (SIZE, SIZE)
    assert counts["links"] == pairs_of_one_person(study) == LINKS


def test_zinggs_links_are_joined_to_the_right_files_whatever_their_names(tmp_path):
    save_records("id")
    sources = np.where(FILE, "admin", "survey")
    table = PEOPLE.assign(z_score=0.9, z_cluster=CLUSTER, id=ID_IN_FILE, z_zsource=sources)
    save("out.csv", table[PERSON < LINKS])
    assert "--left and --right" in refusal(tmp_path, "out.csv")
    study, _ = init(tmp_path, f"out.csv {LR}")
    assert (study.inputs.left.name, study.inputs.left_source) == ("left.csv", "survey")
    assert pairs_of_one_person(study) == LINKS


def save_splinks_output(cluster):
    save_records("unique_id")
    sources = np.where(FILE, "b", "a")
    save(
        "clusters.csv", {"cluster_id": cluster, "unique_id": ID_IN_FILE, "source_dataset": sources}
    )
    ids = {"unique_id_l": ROWS_L + 1, "unique_id_r": ROWS_R + 1}
    sides = {"source_dataset_l": "a", "source_dataset_r": "b"}
    save("pairs.csv", ids | sides | {"match_probability": CHANCE**5})


@pytest.mark.parametrize("files", [LR, "--left right.csv --right left.csv", ""])
def test_clusters_over_two_files_link_each_left_member_to_each_right_one(tmp_path, files):
    # Two people share a cluster, which adds two false links and none within a file.
    save_splinks_output(np.where(CLUSTER == 1, 0, CLUSTER))
    save("truth.csv", {"id_l": ROWS_L[:SIZE] + 1, "id_r": PARTNER + 1})
    study, counts = init(tmp_path, f"pairs.csv --links clusters.csv {files}")
    assert (study.linkage, counts["links"]) == ("one_to_one", LINKS + 2)
    estimates = advance(study, truth=tmp_path / "truth.csv")["estimates"]
    assert estimates["precision"]["estimate"] == pytest.approx(LINKS / (LINKS + 2))
    assert estimates["recall"]["estimate"] == pytest.approx(LINKS / SIZE)


def test_clusters_need_no_sources_if_the_two_files_share_no_id(tmp_path):
    people = PEOPLE.assign(id=PEOPLE.index)
    save("left.csv", people[:SIZE])
    save("right.csv", people[SIZE:])
    save("clusters.csv", {"id": PEOPLE.index, "cluster": CLUSTER})
    assert init(tmp_path, f"clusters.csv {LR}")[1]["links"] == LINKS


def test_clusters_that_do_not_suit_two_files_stop_the_run(tmp_path, monkeypatch):
    save_splinks_output(np.zeros(2 * SIZE))
    study, _ = init(tmp_path, f"pairs.csv --links clusters.csv {LR}")
    monkeypatch.setattr(clusters, "LISTED_LINKS", 0)
    monkeypatch.setattr(clusters, "LISTED_PER_RECORD", 1)
    with pytest.raises(InputError, match="imply 900 links"):
        advance(study)
    save("clusters.csv", pd.read_csv("clusters.csv").assign(source_dataset=list("abc") * 20))
    with pytest.raises(InputError, match="two sources"):
        advance(study)
