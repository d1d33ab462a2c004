import numpy as np
import pandas as pd
import pytest

from linkqa.demo.population import make_linkage
from linkqa.demo.study import RELEASES, truth_file, write_demo
from linkqa.study.load import load_releases

IDS = ["unique_id_l", "unique_id_r"]


def labelled(folder):
    pairs = pd.read_parquet(folder / "pairs.parquet")
    truth = pd.read_csv(folder / "truth.csv").set_axis(IDS, axis="columns")
    left = pd.read_csv(folder / "left.csv")[["unique_id", "region", "collection"]]
    pairs = pairs.merge(pd.read_csv(folder / "links.csv"), how="left")
    pairs = pairs.merge(left, left_on="unique_id_l", right_on="unique_id")
    pairs["link"] = pairs["pass"].notna()
    pairs["match"] = pairs.set_index(IDS).index.isin(truth.set_index(IDS).index)
    return pairs, len(truth)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"))


def test_each_demo_release_passes_its_gate_with_errors_of_every_kind(demo):
    studies = load_releases(demo)
    assert tuple(study.release for study in studies) == RELEASES
    for study in studies:
        pairs, matches = labelled(truth_file(demo.parent, study.release).parent)
        links = pairs[pairs["link"]]
        assert study.require.precision + 0.04 < links["match"].mean() < 0.99
        assert study.require.recall + 0.1 < links["match"].sum() / matches < 0.95
        assert links["match"].sum() < pairs["match"].sum() < matches
        assert all(links[column].is_unique for column in IDS)


@pytest.mark.parametrize(("covariates_matter", "low", "high"), [(True, 0.8, 1), (False, 0, 0.25)])
def test_errors_gather_in_one_category_only_when_covariates_matter(
    tmp_path, covariates_matter, low, high
):
    rng = np.random.default_rng(0)
    make_linkage(tmp_path, persons=6000, rng=rng, covariates_matter=covariates_matter)
    pairs, _ = labelled(tmp_path)
    errors = pairs[pairs["link"] != pairs["match"]]
    assert low <= (errors[errors["link"]]["region"] == "Isles").mean() <= high
    assert low <= (errors[~errors["link"]]["collection"] == "proxy").mean() <= high


def test_one_seed_gives_the_same_files(tmp_path):
    for name in "ab":
        make_linkage(tmp_path / name, persons=300, rng=np.random.default_rng(0))
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "ab"
    )
    assert len(first) == 5
    assert first == second
