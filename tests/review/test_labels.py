import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.core.pairs import Outcome
from linkqa.review.labels import read_splink_labels, write_splink_labels
from tests.support.forms import FORMS

SAMPLE = pd.DataFrame(
    {
        "id_l": ["001", "002", "003", "004", "005", "-6"],
        "id_r": ["1e5", "b", "c", "d", "e", "f"],
        "source_l": "census",
        "source_r": "survey",
        "side": ["link", "link", "non_link", "non_link", "link", "link"],
        "outcome": [
            Outcome.CORRECT,
            Outcome.ERROR,
            Outcome.CORRECT,
            Outcome.PENDING_ERROR,
            Outcome.UNSURE,
            Outcome.UNREVIEWED,
        ],
        "sampling_weight": [1.5, 1.5, 40.25, 40.25, 1.5, 1.5],
    }
)


@pytest.fixture
def labels(tmp_path):
    write_splink_labels(SAMPLE, tmp_path / "labels.csv")
    return tmp_path / "labels.csv"


def test_a_follow_up_of_no_weight_is_read_back(tmp_path):
    write_splink_labels(SAMPLE.assign(sampling_weight=0.0), tmp_path / "labels.csv")
    assert read_splink_labels(tmp_path / "labels.csv")["sampling_weight"].tolist() == [0] * 4


def test_decided_pairs_go_out_with_their_weights_and_come_back_unchanged(labels):
    assert labels.read_text().splitlines()[0] == (
        "source_dataset_l,unique_id_l,source_dataset_r,unique_id_r,"
        "clerical_match_score,sampling_weight"
    )
    read = read_splink_labels(labels)
    assert read.pop("clerical_match_score").tolist() == [1, 0, 0, 1]
    pd.testing.assert_frame_equal(read, SAMPLE.head(4)[read.columns])


@pytest.mark.parametrize("form", ["decimal commas", "upper-case header", "utf-16", "xlsx"])
def test_labels_saved_by_a_spreadsheet_read_the_same(labels, form):
    cells = [line.split(",") for line in labels.read_text().splitlines()]
    saved = FORMS[form](labels.with_name("saved.csv"), cells)
    pd.testing.assert_frame_equal(read_splink_labels(saved), read_splink_labels(labels))


def test_labels_in_parquet_without_scores_are_all_matches(tmp_path):
    pd.DataFrame({"unique_id_l": [1, 2], "unique_id_r": [3, 4]}).to_parquet(tmp_path / "l.parquet")
    read = read_splink_labels(tmp_path / "l.parquet")
    assert (read["id_l"].tolist(), read["clerical_match_score"].tolist()) == (["1", "2"], [1, 1])


@pytest.mark.parametrize("row", ["a,b,7", "a,b,", "a,b,Secret", ",b,1"])
def test_a_bad_label_is_named_by_its_row(tmp_path, row):
    path = tmp_path / "labels.csv"
    path.write_text(f"unique_id_l,unique_id_r,clerical_match_score\nx,y,1\n{row}\n")
    with pytest.raises(InputError, match="row 3") as refusal:
        read_splink_labels(path)
    assert "Secret" not in str(refusal.value)


def test_splinks_own_label_file_is_read(linkages):
    path = linkages / "other" / "splink_fake1000_labels.csv"
    read, theirs = read_splink_labels(path), pd.read_csv(path)
    assert read["clerical_match_score"].tolist() == theirs["clerical_match_score"].tolist()
    assert read["id_r"].tolist() == theirs["unique_id_r"].astype(str).tolist()


def test_a_plain_table_of_verdicts_is_read_but_an_unnamed_label_is_not_guessed(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("id_l,id_r,verdict\na,b,yes\nc,d,non-match\ne,f,?\n")
    assert read_splink_labels(path)["clerical_match_score"].tolist() == [1, 0, 0.5]
    path.write_text("id_l,id_r,is_match\na,b,0\nc,d,TRUE\n")
    assert read_splink_labels(path)["clerical_match_score"].tolist() == [0, 1]
    path.write_text("id_l,id_r,checked\na,b,0\n")
    with pytest.raises(InputError, match="no column named clerical_match_score"):
        read_splink_labels(path)
