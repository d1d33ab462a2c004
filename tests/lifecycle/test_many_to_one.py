"""Where left records share partners, only the left ones are held to one."""

import numpy as np
import pandas as pd
import pytest

from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.starter.draft import Given
from linkqa.starter.write import write_starter
from linkqa.study.load import load_study
from tests.support.linkage import INPUTS, write_linkage, write_study

pytestmark = pytest.mark.slow

EVERYTHING = {"budget": 5000, "target_cv": None, "search_records": 1000, "search_misses": 0}
PERSONS = 90


def write_visits(folder, kind):
    """Two persons in three have two records in one file, each paired as the other is."""
    write_linkage(folder, persons=PERSONS)
    file, end = ("left", "l") if kind == "many_to_one" else ("right", "r")
    for name, column in (
        (f"{file}.csv", "unique_id"),
        ("links.csv", f"unique_id_{end}"),
        ("pairs.parquet", f"unique_id_{end}"),
        ("truth.csv", f"id_{end}"),
    ):
        path, is_text = folder / name, name.endswith("csv")
        table = pd.read_csv(path) if is_text else pd.read_parquet(path)
        again = table[table[column].str[1:].astype(int) % 3 > 0]
        table = pd.concat([table, again.assign(**{column: again[column] + "b"})])
        (table.to_csv if is_text else table.to_parquet)(path, index=False)
    return file


def audit(folder, kind, design=EVERYTHING):
    study = load_study(write_study(folder, linkage=kind, design=design))
    return study, advance(study, truth=folder / "truth.csv")


@pytest.mark.parametrize("kind", ["many_to_one", "one_to_many"])
def test_it_is_recognised_and_a_census_is_exact(tmp_path, kind):
    file = write_visits(tmp_path, kind)
    files = {role: tmp_path / name for role, name in INPUTS.items()}
    write_starter(Given(**files), tmp_path / "init.yaml")
    assert load_study(tmp_path / "init.yaml").linkage == kind

    study, found = audit(tmp_path, kind)
    links, truth = (pd.read_csv(tmp_path / name).to_numpy() for name in ("links.csv", "truth.csv"))
    true_links = len({tuple(link[:2]) for link in links} & {tuple(pair) for pair in truth})
    recall = found["estimates"]["recall_overall"]
    assert np.allclose([recall["low"], recall["estimate"], recall["high"]], true_links / len(truth))
    assert (found["search"]["file"], found["search"]["contradict_one_to_one"]) == (file, 0)
    assert (found["bounds"]["most_matches"], found["bounds"]["one_to_one_refuted"]) == (150, None)
    assert found["corrected_links"]["conflicts"] == 0
    assert not verify(study.release_dir).differences


def test_links_own_the_other_pairs_of_their_left_records(tmp_path):
    write_visits(tmp_path, "many_to_one")
    _, found = audit(tmp_path, "many_to_one", {"budget": 100})
    assert any(row.get("owned") for row in found["strata"])


def test_the_wrong_way_round_is_refuted(tmp_path):
    write_visits(tmp_path, "many_to_one")
    _, found = audit(tmp_path, "one_to_many")
    assert found["bounds"]["one_to_one_refuted"] == "two_partners"
    assert found["bounds"]["most_matches"] is None
