"""How `linkqa init` joins the ids of the pairs to the records."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support.starting import (
    CHANCE,
    LEFT,
    LINKED,
    LINKS,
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


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("ids", "first", "column_from", "record_id"),
    [
        (("level_0", "level_1"), 0, 1, "(row from 0)"),
        (("level_0", "level_1"), 1, 1, "id"),
        (("", ""), 0, None, "(row from 0)"),
        (("id_l", "id_r"), 1, None, "(row)"),
        (("inds.a", "inds.b"), 1, 0, "(row)"),
    ],
)
def test_the_records_show_how_the_ids_count(tmp_path, ids, first, column_from, record_id):
    save_records(None if column_from is None else "id", column_from)
    # Without the first and the last record, the range of the ids gives nothing away.
    inner = np.isin(ROWS_L, range(1, SIZE - 1)) & np.isin(ROWS_R, range(1, SIZE - 1))
    pairs = pd.DataFrame({"l": ROWS_L + first, "r": ROWS_R + first, "prob": CHANCE})[inner]
    pairs.to_csv("pairs.csv", header=[*ids, "prob"], index=False)
    study, _ = init(tmp_path, f"pairs.csv {LR}")
    assert study.columns.record_id == record_id
    assert pairs_of_one_person(study) == inner[:SIZE].sum()


def test_ids_that_the_records_cannot_settle_are_asked_about(tmp_path):
    save("left.csv", {"sex": ["f"] * 9, "age": 40})
    save("right.csv", {"sex": ["f"] * 9, "age": 41})
    save("links.csv", {"id_l": [1, 2, 3], "id_r": [3, 1, 2]})
    assert "--record-id '(row from 0)'" in refusal(tmp_path, f"links.csv {LR}")
    study, _ = init(tmp_path, f"links.csv {LR} --record-id '(row from 0)'")
    assert study.columns.record_id == "(row from 0)"


@pytest.mark.parametrize("with_fields", [True, False])
def test_files_given_the_wrong_way_round_are_exchanged(tmp_path, with_fields):
    save_records("unique_id")
    pairs = {"unique_id_l": ROWS_L + 1, "unique_id_r": ROWS_R + 1, "match_probability": CHANCE}
    if with_fields:
        pairs |= {"surname_l": LEFT.surname[ROWS_L].array, "surname_r": RIGHT.surname[ROWS_R].array}
    save("pairs.csv", pairs)
    study, _ = init(tmp_path, "pairs.csv --left right.csv --right left.csv")
    assert (study.inputs.left.name, study.inputs.right.name) == ("left.csv", "right.csv")


def test_a_missing_record_does_not_turn_its_file_into_row_positions(tmp_path):
    save_records("id")
    pd.read_csv("left.csv").drop(index=20).to_csv("left.csv", index=False)
    save("links.csv", {"id_l": ROWS_L[LINKED] + 1, "id_r": ROWS_R[LINKED] + 1})
    assert "whole of the files" in refusal(tmp_path, f"links.csv {LR}")


def test_records_may_have_columns_of_any_type(tmp_path):
    for name, records in (("l", LEFT), ("r", RIGHT)):
        typed = records.assign(id=records.index, age=40, seen=pd.Timestamp(0), tall=True, kg=1.5)
        typed.to_parquet(f"{name}.parquet")
    save("links.csv", {"id_l": ROWS_L[LINKED], "id_r": ROWS_R[LINKED]})
    study, counts = init(tmp_path, "links.csv --left l.parquet --right r.parquet")
    assert study.columns.record_id == "id"
    assert counts == {"left records": SIZE, "right records": SIZE, "links": LINKS, "non-links": 0}


@pytest.mark.parametrize("right", ["", "--right people.csv", "--right copy.csv"])
def test_a_file_matched_with_itself_is_a_dedupe(tmp_path, right):
    people = pd.concat([LEFT, RIGHT], ignore_index=True)
    people.set_axis(people.index + 1).to_csv("people.csv")
    shutil.copy("people.csv", "copy.csv")
    one, other, everyone = ROWS_L[LINKED] + 1, ROWS_R[LINKED] + SIZE + 1, people.index + 1
    ids = {"inds.a": [*everyone, *one, *other], "inds.b": [*everyone, *other, *one]}
    save("matches.csv", ids | {"posterior": 0.99})
    study, counts = init(tmp_path, f"matches.csv --left people.csv {right}")
    assert (study.linkage, study.columns.record_id, counts["links"]) == ("dedupe", "(row)", LINKS)


def test_two_files_with_the_same_ids_need_both_to_be_given(tmp_path):
    save("left.csv", LEFT.assign(id=LEFT.index))
    save("right.csv", LEFT.assign(id=LEFT.index, wave=2))
    # The first two records were taken for each other, which looks like a mirrored pair.
    save("links.csv", {"id_l": range(SIZE), "id_r": [1, 0, *range(2, SIZE)]})
    assert "--right" in refusal(tmp_path, "links.csv --left left.csv")
    study, counts = init(tmp_path, f"links.csv {LR}")
    assert (study.linkage, counts["links"]) == ("one_to_one", SIZE)


def test_a_dedupe_that_pairs_each_record_with_itself_can_be_said_to_be_one(tmp_path):
    save("people.csv", pd.concat([LEFT, RIGHT]).assign(id=range(2 * SIZE)))
    everyone = range(2 * SIZE)
    ids = {"id_l": [*everyone, *ROWS_L[LINKED]], "id_r": [*everyone, *ROWS_R[LINKED] + SIZE]}
    save("links.csv", ids)
    assert "--linkage dedupe" in refusal(tmp_path, "links.csv --left people.csv")
    assert init(tmp_path, "links.csv --left people.csv --linkage dedupe")[1]["links"] == LINKS


def test_pairs_within_a_source_need_the_records_stacked(tmp_path):
    save_records("unique_id")
    ids = {"unique_id_l": [*ROWS_L[LINKED] + 1, 1], "unique_id_r": [*ROWS_R[LINKED] + 1, 2]}
    sources = {"source_dataset_l": "left", "source_dataset_r": ["right"] * LINKS + ["left"]}
    save("pairs.csv", ids | sources | {"match_probability": 0.9})
    assert "Stack the records" in refusal(tmp_path, f"pairs.csv {LR}")
    files = [pd.read_csv(f"{name}.csv").assign(source_dataset=name) for name in ("left", "right")]
    save("all.csv", pd.concat(files))
    study, counts = init(tmp_path, "pairs.csv --left all.csv")
    assert (study.linkage, counts["links"]) == ("dedupe", LINKS + 1)
