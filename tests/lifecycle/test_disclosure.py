"""No label with too few records behind it reaches a file that may be shared."""

import numpy as np
import pandas as pd
import pytest

from linkqa.core.disclosure import records_behind
from linkqa.core.errors import InputError
from linkqa.frame.engine.disk_columns import BLOCK_ROWS
from linkqa.lifecycle.advance import advance
from linkqa.study.load import load_study
from tests.support.frames import IDS, build
from tests.support.linkage import write_study

pytestmark = pytest.mark.slow

PERSONS = 80
RARE, COMMON = "Zqrare", "Common"
LABELLED = ("pass", "match_key", "of_left", "of_right")


def write_planted(folder):
    """Person 0 has rare values in every column, and 40 links and 39 non-links on each side."""
    ends = [(n, (n + shift) % PERSONS) for n in range(PERSONS) for shift in (0, 1, 2)]
    ends += [pair for n in range(PERSONS) for pair in ((0, n), (n, 0))]
    left, right = np.array(sorted(set(ends))).T
    star = (left == 0) | (right == 0)
    linked = np.where(star, (left + right) % 2 == 0, left == right)
    pairs = pd.DataFrame({"match_probability": np.where(linked, 0.9, 0.1)})
    for name, rare in zip(LABELLED, (star, star, left == 0, right == 0), strict=True):
        pairs[name] = np.where(rare, RARE + name, np.where(left < 40, COMMON + name, "Other"))
    people = np.arange(PERSONS)
    town = np.where(people == 0, RARE + "town", np.where(people % 2, COMMON + "town", "Other"))
    rng = np.random.default_rng(0)
    for side, end, mine in (("left", "l", left), ("right", "r", right)):
        source = np.where(people == 0, RARE + "source", COMMON + side)
        pairs[f"unique_id_{end}"], pairs[f"source_dataset_{end}"] = mine, source[mine]
        pairs[f"street_{end}"] = town[mine]
        income = rng.normal(size=PERSONS)
        records = {"unique_id": people, "source_dataset": source, "town": town, "income": income}
        pd.DataFrame(records).to_csv(folder / f"{side}.csv", index=False)
    pairs.to_csv(folder / "pairs.csv", index=False)
    identity = [*IDS, "source_dataset_l", "source_dataset_r"]
    pairs.loc[left == right, identity].to_csv(folder / "truth.csv", index=False)
    return {"pairs": "pairs.csv", "threshold": 0.5, "left": "left.csv", "right": "right.csv"}


@pytest.mark.parametrize("strata", [["town_l"], ["pass", "match_key"]])
def test_a_label_of_one_person_is_in_no_shareable_file(tmp_path, strata):
    columns = ["town", "town_r", "street", "of_left", "of_right", "source_dataset"]
    path = write_study(
        tmp_path,
        inputs=write_planted(tmp_path),
        linkage="many_to_many",
        design={"strata": strata, "method": "neyman", "rates": {"links": 0.3, "non_links": 0.1}},
        report={"subgroups": columns},
        regressions={"income": {"formula": "income_r ~ town_l"}},
    )
    study = load_study(path)
    waiting = advance(study)
    results = advance(study, truth=tmp_path / "truth.csv")

    tables = list(study.release_dir.glob("revisions/*/tables/*.csv"))
    files = [study.release_dir / name for name in ("report.html", "results.json", "log.jsonl")]
    assert tables
    assert [file.name for file in files + tables if RARE in file.read_text()] == []
    assert RARE not in str(waiting)

    breakdowns = results["breakdowns"]
    for table, name in (("passes", "pass"), ("match_keys", "match_key")):
        rows = {row["category"]: row["links"] for row in breakdowns[table]}
        assert rows == {COMMON + name: 39, "Other": 40, "(pooled)": 79}
    assert "small category 1" in str(results["strata"])
    assert COMMON in str(results["strata"])
    assert results["predictors"]["learned"]["false_links"]["fitted"]
    assert results["regressions"]["income"]


def test_a_label_is_named_from_exactly_the_minimum_however_late_its_records_come(tmp_path):
    crowd = 3 * BLOCK_ROWS
    left = np.concatenate([np.zeros(crowd, int), 1 + np.arange(9), 100 + np.arange(40) % 9, [200]])
    pairs = pd.DataFrame({IDS[0]: left, IDS[1]: np.arange(len(left)), "match_probability": 0.1})
    pairs["area"] = np.where(left < 100, "ten", "nine")
    pairs.loc[left == 200, "match_probability"] = 0.9
    inputs, design = {"pairs": pairs, "threshold": 0.5}, {"strata": ["area"]}
    built, open_ = (
        build(tmp_path, inputs, design=design, depth=20, report={"minimum_cell": minimum})
        for minimum in (10, 1)
    )
    assert built.sizes("non_link") == {"area: ten": crowd + 9, "small category 1": 40}
    assert open_.sizes("non_link") == {"area: ten": crowd + 9, "area: nine": 40}
    assert built.drawn == open_.drawn


def test_a_person_on_both_sides_of_many_pairs_is_not_many_people():
    others, same = np.arange(1, 31), np.zeros(30, int)
    left, right = np.append(same, others), np.append(others, same)
    assert records_behind(np.zeros(60, int), left, right).tolist() == [2]


@pytest.mark.parametrize("records", [True, False])
def test_the_source_can_be_a_subgroup(tmp_path, records):
    inputs = write_planted(tmp_path)
    if not records:
        del inputs["left"], inputs["right"]
    built = build(
        tmp_path, inputs, linkage="many_to_many", report={"subgroups": ["source_dataset"]}
    )
    reserve = built.read("reserve")
    assert reserve["domain:source_dataset"].tolist() == reserve["source_l"].tolist()


def test_a_column_that_cannot_be_used_is_not_offered_as_its_own_mend(tmp_path):
    with pytest.raises(InputError, match=r"left\.csv has a column named unique_id, but"):
        build(tmp_path, write_planted(tmp_path), report={"subgroups": ["unique_id"]})
