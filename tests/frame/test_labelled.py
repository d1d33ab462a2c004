"""Label columns in lists of pairs, and lists that name the right record first."""

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.review.labels import read_splink_labels
from tests.support.frames import IDS, after_cut_off, build, make_study, scored_pairs, true_errors_of
from tests.support.truth import is_match

pytestmark = pytest.mark.slow

# Both files number their records from 1, so a pair read backwards names real records.
PAIRS = scored_pairs(40)[["match_weight", *IDS]]
TRUE = PAIRS[IDS[1]].astype(int) - PAIRS[IDS[0]].astype(int) == 5000
PAIRS = PAIRS.assign(
    unique_id_l=PAIRS[IDS[0]].astype(int) + 1, unique_id_r=PAIRS[IDS[1]].astype(int) * 7 % 40 + 1
).astype(dict.fromkeys(IDS, "str"))
LINKED = PAIRS["match_weight"] >= 0
SOURCED = PAIRS.assign(source_dataset_l="admin", source_dataset_r="survey")
TRUTH = SOURCED[TRUE].drop(columns="match_weight")


def turned(table):
    return table.rename(columns=lambda name: name[:-1] + {"l": "r", "r": "l"}[name[-1]])


def assert_read_rightly(folder, truth, pairs=PAIRS):
    truth.to_csv(folder / "truth.csv", index=False)
    built = build(folder, {"pairs": pairs, "threshold": 0.5})
    study = built.study
    asked = pairs.reindex(columns=[*IDS, "source_dataset_l", "source_dataset_r"], fill_value="")
    asked.columns = ["id_l", "id_r", "source_l", "source_r"]
    assert (
        is_match(study, folder / "truth.csv", asked, built.frame, folder).tolist() == TRUE.tolist()
    )
    errors = true_errors_of(study, folder / "truth.csv", folder)
    assert (sum(errors.strata), errors.outside) == ((TRUE != LINKED).sum(), 0)


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [
        ("clerical_match_score", 0.9, 0.0),
        ("Is Match", True, False),
        ("verdict", "Match", "non-match"),
        ("status", "confirmed", "rejected"),
    ],
)
def test_a_truth_lists_only_the_rows_that_it_labels_as_matches(tmp_path, name, yes, no):
    labels = PAIRS[IDS].assign(prediction=LINKED) if name != "status" else PAIRS[IDS]
    assert_read_rightly(tmp_path, labels.assign(**{name: TRUE.map({True: yes, False: no})}))


def test_a_column_that_labels_nothing_is_left_alone(tmp_path):
    assert_read_rightly(tmp_path, TRUTH.assign(label=""))
    assert_read_rightly(tmp_path, TRUTH.assign(status=["moved", "stayed"] * 20))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("clerical_match_score\n1,1,1\n2,8,0.5", r"neither yes nor no \(first: row 3\)"),
        ("label\n1,1,1\n2,8,", r"neither yes nor no \(first: row 3\)"),
        ("verdict\n1,1,Secret\n2,8,nein", r"2 rows have a verdict .* \(first: row 2\)"),
        ("label,match\n1,1,1,1\n2,8,0,1", r"disagree \(first: row 3\)"),
        ("label\n1,1,1\n1,1,0", r"contradicts \(first: row 2\)"),
    ],
)
def test_an_ambiguous_label_is_refused_by_row(tmp_path, rows, words):
    (tmp_path / "truth.csv").write_text(f"id_l,id_r,{rows}\n")
    study = make_study(tmp_path, {"pairs": PAIRS, "threshold": 0.5})
    with pytest.raises(InputError, match=words) as refusal:
        true_errors_of(study, tmp_path / "truth.csv", tmp_path)
    assert "Secret" not in str(refusal.value)


HALF_TURNED = pd.concat([TRUTH[:20], turned(TRUTH[20:])])


@pytest.mark.parametrize(
    ("truth", "pairs"),
    [
        (turned(TRUTH), SOURCED),
        (HALF_TURNED, SOURCED),
        (HALF_TURNED, PAIRS),
        (HALF_TURNED.replace({"admin": "B", "survey": "A"}), SOURCED),
        (turned(TRUTH[IDS]), SOURCED),
        (pd.concat([TRUTH, SOURCED[~TRUE].assign(source_dataset_r="tax")]), SOURCED),
    ],
)
def test_a_truth_is_turned_by_its_sources_or_else_by_the_links(tmp_path, truth, pairs):
    assert_read_rightly(tmp_path, truth, pairs)


def test_a_truth_that_stands_both_ways_round_without_sources_is_refused(tmp_path):
    with pytest.raises(InputError, match="some with the right first"):
        assert_read_rightly(tmp_path, HALF_TURNED[IDS])


@pytest.mark.parametrize("pairs", [PAIRS, SOURCED])
def test_labels_to_learn_from_are_turned_too(tmp_path, pairs):
    labels = turned(pairs.drop(columns="match_weight")).assign(label=TRUE)
    labels.to_csv(tmp_path / "labels.csv", index=False)
    study = make_study(tmp_path, {"pairs": pairs, "threshold": 0.5})
    with after_cut_off(study, tmp_path) as builder:
        found = builder.join_labels(read_splink_labels(tmp_path / "labels.csv"), "labels.csv").pairs
    assert (len(found), found["error"].sum()) == (len(PAIRS), (TRUE != LINKED).sum())


DECIDED = PAIRS.assign(prediction=LINKED.astype(int), label=TRUE)


@pytest.mark.parametrize("name", ["decided.csv", "decided.parquet"])
@pytest.mark.parametrize("others", [{"pairs": PAIRS}, {"non_links": DECIDED}, {}])
def test_rows_that_the_linker_marked_no_are_non_links(tmp_path, name, others):
    DECIDED.to_csv(tmp_path / "decided.csv", index=False)
    DECIDED.to_parquet(tmp_path / "decided.parquet")
    built = build(tmp_path, {"links": name} | others, linkage="many_to_many")
    clean = build(tmp_path / "clean", {"pairs": PAIRS, "threshold": 0.5}, linkage="many_to_many")
    assert (built.frame.links, built.frame.non_links) == (LINKED.sum(), (~LINKED).sum())
    assert built.drawn == clean.drawn
    assert built.frame.relabelled["links"] == "prediction"


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"links": PAIRS[:1], "non_links": PAIRS[1:4].assign(match=[0, 1, 0])}, r"links.* row 2"),
        ({"links": PAIRS[:3].assign(status=[0, 1, 0])}, "rename it to is_match"),
    ],
)
def test_a_list_whose_label_may_mean_something_else_is_refused(tmp_path, inputs, words):
    with pytest.raises(InputError, match=words):
        build(tmp_path, inputs)
