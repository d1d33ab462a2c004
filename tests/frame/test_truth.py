import json

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from tests.support.frames import build, make_study, scored_pairs, true_errors_of
from tests.support.linkage import shared_inputs
from tests.support.truth import is_match

NAMES = ["abt_buy", "dblp_acm", "essnet_census_cis", "historical_dedupe", "transactions"]


@pytest.mark.parametrize(
    ("name", "decision"),
    [
        *((name, "links_csv") for name in NAMES),
        ("abt_buy", "threshold_only"),
        (NAMES[3], "clusters"),
    ],
)
def test_a_review_of_the_whole_frame_gives_the_known_counts(tmp_path, linkages, name, decision):
    folder = linkages / name
    facts = json.loads((folder / "facts.json").read_text())[decision]
    settings = shared_inputs(folder)
    if decision != "links_csv":
        del settings["inputs"]["links"]
        settings["inputs"] |= (
            {"clusters": folder / "clusters.parquet"}
            if decision == "clusters"
            else {"threshold": facts["threshold"], "pairs": folder / "pairs.csv"}
        )
    built = build(tmp_path, depth=10**6, **settings)
    reserve = built.read("reserve")
    matches = is_match(built.study, folder / "truth.csv", reserve, built.frame, tmp_path)
    links = (reserve["side"] == "link").to_numpy()
    assert (built.frame.links, built.frame.non_links) == (facts["n_links"], facts["n_nonlinks"])
    assert (links.sum(), (~links).sum()) == (facts["n_links"], facts["n_nonlinks"])
    assert (links & ~matches).sum() == facts["FP"]
    assert (~links & matches).sum() == facts["FN_inside_candidates"]
    assert matches[links].mean() == pytest.approx(facts["precision"], abs=1e-6)


def test_true_errors_are_counted_in_strata_in_the_cut_off_and_outside(tmp_path, linkages):
    folder = linkages / "abt_buy"
    study = make_study(tmp_path, cut_off={"below_probability": 0.5}, **shared_inputs(folder))
    errors = true_errors_of(study, folder / "truth.csv", tmp_path)
    assert errors.cut_off > 0
    assert (sum(errors.strata) + errors.cut_off, errors.outside) == (75 + 129, 63)


@pytest.mark.parametrize(
    ("rows", "words"),
    [("1,5001", "here have lost their leading zeros"), ("00001,", "row 2.. Rule: missing_id")],
)
def test_a_truth_that_would_make_true_links_look_false_is_refused(tmp_path, rows, words):
    built = build(tmp_path, {"pairs": scored_pairs(), "threshold": 0.5})
    (tmp_path / "truth.csv").write_text(f"id_l,id_r\n{rows}\n")
    with pytest.raises(InputError, match=words):
        is_match(built.study, tmp_path / "truth.csv", built.read("reserve"), built.frame, tmp_path)


def test_a_truth_whose_entities_have_lost_digits_is_refused(tmp_path):
    built = build(tmp_path, {"pairs": scored_pairs(), "threshold": 0.5})
    (tmp_path / "truth.csv").write_text("unique_id,entity_id\n00001,7\n05001,1.23457E+11\n")
    with pytest.raises(InputError, match=r"lost its last digits \(first: row 3"):
        is_match(built.study, tmp_path / "truth.csv", built.read("reserve"), built.frame, tmp_path)


def test_a_whole_truth_is_not_taken_for_partial_where_the_reserve_is_mostly_errors(tmp_path):
    numbers = range(2500)
    ids = {"unique_id_l": [f"l{n}" for n in numbers], "unique_id_r": [f"r{n}" for n in numbers]}
    links = pd.DataFrame(ids).assign(match_weight=[n / 100 for n in numbers])
    built = build(tmp_path, {"links": links}, depth=100)
    drawn, truth = built.read("reserve"), tmp_path / "truth.csv"

    links[list(ids)][700:].to_csv(truth, index=False)
    matches = is_match(built.study, truth, drawn, built.frame, tmp_path)
    assert matches.tolist() == (drawn["weight"] >= 7).tolist()
    assert matches.mean() < 0.42

    links[list(ids)][700::2].to_csv(truth, index=False)
    with pytest.raises(InputError, match="only part of the records"):
        is_match(built.study, truth, drawn, built.frame, tmp_path)
