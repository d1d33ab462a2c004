"""How `linkqa init` finds the score and the links, and that its advice works."""

import numpy as np
import pandas as pd
import pytest

from tests.support.starting import (
    CHANCE,
    LINKED,
    LINKS,
    PARTNER,
    ROWS_L,
    ROWS_R,
    SIZE,
    init,
    pairs_of_one_person,
    refusal,
    save,
    save_records,
)

IDS = {"id_l": ROWS_L + 100, "id_r": ROWS_R + 200}
FROM_R = {"": ROWS_L + 1, "id1": ROWS_L + 1, "id2": ROWS_R + 1}
CLASSES = np.where(LINKED, "L", np.where(ROWS_L % 2, "P", "N"))


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "columns",
    [
        {"_id": range(2 * SIZE), "ltable_ID": ROWS_L, "rtable_ID": ROWS_R, "predicted": LINKED * 1},
        FROM_R | {"id.1": 1, "id.2": 2, "is_match": ~LINKED, "Class": CLASSES, "Weight": 3.0},
        {"id.1": ROWS_L, "name.1": "a", "id.2": ROWS_R, "name.2": "b", "Class": CLASSES},
        {"histid_a": ROWS_L, "histid_b": ROWS_R, "probability": 0.9, "prediction": LINKED * 1.0},
    ],
    ids=["Magellan", "RecordLinkage", "RecordLinkage's big data", "hlink"],
)
def test_a_linkers_own_decision_is_found(tmp_path, columns):
    save("pairs.csv", columns)
    _, counts = init(tmp_path, "pairs.csv")
    assert counts == {"pairs": 2 * SIZE, "links": LINKS, "non-links": 2 * SIZE - LINKS}


@pytest.mark.parametrize(
    ("columns", "typed", "advice", "followed"),
    [
        ({"fit": CHANCE}, "--threshold 0.5", "--score COLUMN", "--threshold 0.5 --score fit"),
        ({"fit": CHANCE}, "", "--score COLUMN --threshold", "--score fit --threshold 0.5"),
        ({"score": CHANCE * 100}, "", "least score of a link with --threshold", "--threshold 85"),
        (
            {"a_score": CHANCE, "b_score": 1},
            "--threshold 0.5",
            "--score",
            "--threshold 0.5 --score a_score",
        ),
        ({"prob": CHANCE}, "--threshold 85", "from 0 to 1", "--threshold 0.85"),
        ({"kept": LINKED}, "", "--decision COLUMN", "--decision kept"),
        ({"link": LINKED, "selected": ~LINKED}, "", "--decision COLUMN", "--decision link"),
        (
            {"decision": np.where(LINKED, "Accept", "Drop"), "prob": 0.9},
            "",
            "--link-value",
            "--link-value accept",
        ),
        (
            {"tier": LINKED + 2.0},
            "--decision tier",
            "--link-value",
            "--decision tier --link-value 3",
        ),
        (
            {"mark": np.where(LINKED, "x", "")},
            "--link-value x",
            "--decision",
            "--link-value x --decision mark",
        ),
    ],
)
def test_following_the_advice_gives_the_links(tmp_path, columns, typed, advice, followed):
    save("pairs.csv", IDS | columns)
    assert advice in refusal(tmp_path, f"pairs.csv {typed}")
    assert init(tmp_path, f"pairs.csv {followed}")[1]["links"] == LINKS


def test_every_row_may_be_said_to_be_a_link(tmp_path):
    save("links.csv", pd.DataFrame(IDS | {"score": 70})[LINKED])
    assert "--links-only" in refusal(tmp_path, "links.csv")
    assert init(tmp_path, "links.csv --links-only")[1] == {"links": LINKS, "non-links": 0}


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"model_score": CHANCE}, {"score": "model_score"}),
        ({"probability": CHANCE * 100}, {"score": "probability"}),
        ({"weight": CHANCE * 20}, {"score": "weight"}),
        ({"prob": CHANCE, "score": CHANCE * 100}, {"probability": "prob"}),
        (
            {"prob": CHANCE, "weight": np.log(CHANCE / (1 - CHANCE))},
            {"probability": "prob", "weight": "weight", "weight_base": "e"},
        ),
    ],
)
def test_a_score_keeps_its_scale_unless_it_is_shown_to_be_odds(tmp_path, columns, settings):
    save("pairs.csv", IDS | columns | {"link": LINKED})
    study, _ = init(tmp_path, "pairs.csv")
    assert study.columns.model_dump(exclude_unset=True, exclude={"id_l", "id_r"}) == settings


def test_hlinks_prediction_is_not_final_where_a_record_is_linked_twice(tmp_path):
    predicted = LINKED | (np.arange(2 * SIZE) == SIZE + 1)
    pairs = pd.DataFrame({"id_a": ROWS_L, "id_b": ROWS_R, "prediction": predicted * 1})
    save("scored.csv", pairs)
    save("predicted_matches.csv", pairs[predicted].drop_duplicates("id_b", keep=False))
    advice = refusal(tmp_path, "scored.csv")
    assert "predicted_matches" in advice
    assert init(tmp_path, "scored.csv --links predicted_matches.csv")[1]["links"] == LINKS - 1
    assert "--decision prediction" in advice
    assert init(tmp_path, "scored.csv --decision prediction")[1]["links"] == LINKS + 1


def test_comparisons_under_an_unnamed_index_are_links_only_if_records_appear_once(tmp_path):
    index = pd.MultiIndex.from_arrays([ROWS_L, ROWS_R])
    comparisons = pd.DataFrame({"forename": LINKED * 1, "surname": 1}, index=index)
    comparisons.to_csv("candidates.csv")
    comparisons[LINKED].to_csv("matches.csv")
    assert "does not show which pairs are links" in refusal(tmp_path, "candidates.csv")
    assert init(tmp_path, "matches.csv")[1]["links"] == LINKS
    assert init(tmp_path, "candidates.csv --links matches.csv")[1]["non-links"] == 2 * SIZE - LINKS


def test_csvlinks_records_side_by_side_are_links_and_its_lone_records_are_not(tmp_path):
    save_records("id")
    left, right = pd.read_csv("left.csv", dtype=str), pd.read_csv("right.csv", dtype=str)
    right = right.iloc[PARTNER].set_axis([*range(LINKS), *range(SIZE, 2 * SIZE - LINKS)])
    pd.concat([left, right], axis=1).to_csv("output.csv", index=False)
    study, counts = init(tmp_path, "output.csv --left left.csv --right right.csv")
    assert counts["links"] == pairs_of_one_person(study) == LINKS


def test_recordlinkages_class_is_honoured_in_a_file_of_links(tmp_path):
    save("pairs.csv", FROM_R | {"Class": CLASSES})
    assert init(tmp_path, "pairs.csv --links-only")[1]["links"] == LINKS
