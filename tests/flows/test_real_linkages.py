import json

import pandas as pd
import pytest

from linkqa.flows.advance import advance_release
from linkqa.lifecycle.advance import advance
from linkqa.release.status import read_status
from linkqa.study.load import load_study
from tests.support.linkage import shared_inputs, write_study

NAMES = ["abt_buy", "dblp_acm", "essnet_census_cis", "historical_dedupe", "transactions"]


def facts(folder):
    return json.loads((folder / "facts.json").read_text())["links_csv"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_a_review_of_the_whole_frame_gives_the_true_counts(
    prefect_server, linkages, tmp_path, name
):
    design = {"budget": 1_000_000, "target_cv": None}
    path = write_study(tmp_path, **shared_inputs(linkages / name), design=design)
    state = advance_release(str(path), truth=str(linkages / name / "truth.csv"), return_state=True)
    assert state.name == "Completed", state.message

    status, true = read_status(load_study(path)).as_json(), facts(linkages / name)
    assert (status["links"], status["non_links"]) == (true["n_links"], true["n_nonlinks"])
    for total, fact in {
        "true_links": "TP",
        "false_links": "FP",
        "missed_matches": "FN_inside_candidates",
    }.items():
        assert {status["totals"][total][key] for key in ("low", "estimate", "high")} == {true[fact]}
    passes = status["breakdowns"]["passes"]
    by_pass = {row["category"]: row["false_links"]["estimate"] for row in passes}
    assert by_pass == {name: counts["FP"] for name, counts in true["by_pass"].items()}


def blank_deterministic_scores(pairs, links):
    ids = ["unique_id_l", "unique_id_r"]
    by_rule = pd.MultiIndex.from_frame(links.loc[links["pass"] != "probabilistic", ids])
    pairs.loc[pairs.set_index(ids).index.isin(by_rule), ["match_weight", "match_probability"]] = (
        None
    )
    return pairs


def round_probabilities(pairs, links):
    return pairs.drop(columns="match_weight").round({"match_probability": 0})


@pytest.mark.parametrize("degrade", [blank_deterministic_scores, round_probabilities])
def test_poor_scores_still_give_intervals_that_hold_the_truth(linkages, tmp_path, degrade):
    folder = linkages / "essnet_census_cis"
    pairs, links = (
        pd.read_parquet(folder / "pairs.parquet"),
        pd.read_csv(folder / "links.csv", dtype=str),
    )
    degrade(pairs, links).to_parquet(tmp_path / "pairs.parquet")
    inputs = {"pairs": "pairs.parquet", "links": str(folder / "links.csv")}
    study = load_study(write_study(tmp_path, inputs=inputs, design={"budget": 6000}))
    estimates, true = advance(study, truth=folder / "truth.csv")["estimates"], facts(folder)
    for measure, fact in {
        "precision": "precision",
        "recall": "recall_within_candidates",
        "f": "f_within_candidates",
    }.items():
        assert estimates[measure]["low"] <= true[fact] <= estimates[measure]["high"]
