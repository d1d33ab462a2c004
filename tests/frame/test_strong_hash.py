"""Ids and categories that DuckDB's own hash confuses are kept apart."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from linkqa.frame.inputs.session import open_session
from tests.support.frames import IDS, after_cut_off, make_study

RECORDS = 3000


def household_id(number):
    """Two of these may differ in only their 8th and 16th bytes."""
    return f"HH{number // 50:06d}-PERS{number % 50:03d}"


def frame_of(folder, name_of, decision):
    """The same linkage under any ids, so long as they come in the same order."""
    rng, names = np.random.default_rng(0), np.array([*map(name_of, range(RECORDS))])
    left = np.repeat(np.arange(RECORDS - 3), 3)
    right = left + np.tile([1, 2, 3], RECORDS - 3)
    cluster = np.cumsum(rng.random(RECORDS) < 0.6)
    together = cluster[left] == cluster[right]
    weight = np.round(np.where(together, 6, -6) + rng.normal(0, 3, len(left)), 1)
    pairs = pd.DataFrame({IDS[0]: names[left], IDS[1]: names[right], "match_weight": weight})
    records = pd.DataFrame({"unique_id": names, "name": cluster.astype(str)})
    decided = {"links": pairs.loc[together, IDS], "clusters": records.assign(cluster_id=cluster)}
    inputs = {"pairs": pairs, "left": records, decision: decided[decision]}
    study = make_study(folder, inputs, linkage="dedupe")
    with after_cut_off(study, folder) as builder:
        builder.stratify(1)
        return builder.draw(folder / "frame", depth=10, search_depth=10)


@pytest.mark.parametrize("decision", ["links", "clusters"])
def test_the_strata_do_not_depend_on_how_the_ids_are_written(tmp_path, decision):
    short, long = (
        frame_of(tmp_path / str(number), name_of, decision)
        for number, name_of in enumerate(["{:05d}".format, household_id])
    )
    assert long.strata == short.strata
    assert long.search_plan() == short.search_plan()


def test_categories_that_differ_in_every_eighth_byte_are_counted_apart(tmp_path):
    areas = [f"Region {one} Sector{other}" for one, other in product("0123456789", repeat=2)]
    ids = [*map(str, range(len(areas)))]
    links = pd.DataFrame({IDS[0]: ids, IDS[1]: [f"r{one}" for one in ids], "area": areas})
    study = make_study(tmp_path, {"links": links}, report={"subgroups": ["area"]})
    with after_cut_off(study, tmp_path) as builder:
        builder.stratify(1)
        domains = builder.draw(None, depth=10, link_rates=False).domains()
    assert sorted(domains.query("variable == 'area'")["category"]) == areas


@pytest.mark.parametrize("size", [9, 14, 15, 16, 23, 24, 32])
def test_texts_that_differ_only_at_the_ends_of_words_have_their_own_hashes(tmp_path, size):
    places = [place for place in range(size) if place % 8 >= 6 or place == size - 1][-5:]
    texts = np.full((10 ** len(places), size), "0")
    texts[:, places] = list(product("0123456789", repeat=len(places)))
    with open_session(make_study(tmp_path, {"links": "links.csv"}), tmp_path) as session:
        session.connection.register("texts", pd.DataFrame({"text": texts.view(f"U{size}")[:, 0]}))
        assert session.count("SELECT count(DISTINCT strong_hash(text)) FROM texts") == len(texts)
