import json

import numpy as np
import pandas as pd
import pytest

from linkqa.core.pairs import Outcome
from linkqa.estimation.bounds import cut_off_what_if, recall_bounds
from linkqa.estimation.lost import estimate_lost
from linkqa.frame.compared_fields import MOST_FIELDS, compared_fields
from linkqa.frame.inputs import clusters
from linkqa.frame.inputs.sources import open_records
from linkqa.frame.model import read_frame
from linkqa.frame.proposals import PROPOSALS, propose
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.evidence import Evidence
from linkqa.release.folder import Folder
from linkqa.release.log import read_log
from linkqa.sampling.goal import Goal
from linkqa.sampling.strata import Stratum, safest_non_links
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design, Requirement
from linkqa.study.load import load_study
from tests.support.linkage import INPUTS, shared_inputs, write_linkage, write_study
from tests.support.samples import accuracy_of
from tests.support.search import audit, draw_frame, lost_of, search_everything, units_of

pytestmark = pytest.mark.slow

LINKS_ONLY = {role: name for role, name in INPUTS.items() if role != "pairs"}


def census_of(folder, **settings):
    return search_everything(
        load_study(write_study(folder, **settings)), folder / "truth.csv", folder
    )


def review_everything(census):
    design = Design(budget=10**6, target_cv=None)
    return Replicate(census.population, np.random.default_rng(0)).run(Goal(design)).accuracy(design)


def assert_exact(census):
    estimates = review_everything(census).overall(census.lost.total)
    for name, truth in (("recall", census.recall), ("f", census.f)):
        limits = [estimates[name].low, estimates[name].estimate, estimates[name].high]
        assert limits == pytest.approx([truth] * 3)
    assert len(census.lost.found) == census.lost.total.estimate > 0


def write_dedupe(folder):
    """Forty persons have four records each. Blocking loses the last record of half of them."""
    letters = np.random.default_rng(0).choice(list("abdeiklmnorstu"), (40, 9))
    names = ["".join(name) + ending for name in letters for ending in ("", "a", "e", "o")]
    pd.DataFrame({"unique_id": range(160), "name": names}).to_csv(folder / "left.csv", index=False)
    truth = [(b, a) for a in range(160) for b in range(a + 1, 160) if a // 4 == b // 4]
    pd.DataFrame(truth, columns=["id_l", "id_r"]).to_csv(folder / "truth.csv", index=False)
    pairs = [(a, b, 0.9 if a % 4 else 0.2) for b, a in truth if b % 8 != 7] + [(0, 9, 0.7)]
    columns = ["unique_id_l", "unique_id_r", "match_probability"]
    pd.DataFrame(pairs, columns=columns).to_csv(folder / "pairs.csv", index=False)
    return {
        "linkage": "dedupe",
        "inputs": {"pairs": "pairs.csv", "threshold": 0.5, "left": "left.csv"},
    }


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return census_of(write_linkage(tmp_path_factory.mktemp("small")))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"cut_off": {"below_weight": -1}},
        {"inputs": LINKS_ONLY},
        {"linkage": "many_to_many"},
        {"inputs": {**INPUTS, "links": None, "threshold": 0.2}},
    ],
)
def test_searching_everything_counts_each_match_once(tmp_path, settings):
    census = census_of(write_linkage(tmp_path), **settings)
    assert_exact(census)
    assert bool(census.lost.summary().found_in_cut_off) == ("cut_off" in settings)


def test_the_smaller_file_is_searched_and_pairs_keep_their_sides(tmp_path):
    with (write_linkage(tmp_path) / "left.csv").open("a") as left:
        left.write("L99999,Nobody,F,30\n")
    census = census_of(tmp_path)
    assert set(census.units["side"]) == {"right"}
    assert census.lost.found["id_l"].str.startswith("L").all()
    assert_exact(census)


def test_a_dedupe_counts_a_match_once_though_both_its_records_are_searched(tmp_path):
    census = census_of(tmp_path, **write_dedupe(tmp_path))
    assert census.lost.total.estimate == 60
    assert_exact(census)


def test_records_with_one_id_in_different_sources_stay_apart(tmp_path):
    settings = write_dedupe(tmp_path)
    for name, suffixes in (("left", [""]), ("pairs", ["_l", "_r"]), ("truth", ["_l", "_r"])):
        table = pd.read_csv(tmp_path / f"{name}.csv")
        for suffix in suffixes:
            column = ("id" if name == "truth" else "unique_id") + suffix
            table[f"source_dataset{suffix}"] = "file" + (table[column] % 4).astype(str)
            table[column] //= 4
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    census = census_of(tmp_path, **settings)
    assert census.lost.total.estimate == 60
    assert_exact(census)


@pytest.mark.parametrize("listed", [0, 10**6])
def test_links_that_clusters_imply_are_not_lost(tmp_path, monkeypatch, listed):
    monkeypatch.setattr(clusters, "LISTED_LINKS", listed)
    monkeypatch.setattr(clusters, "LISTED_PER_RECORD", 0)
    write_dedupe(tmp_path)
    members = {"unique_id": range(160), "cluster_id": np.minimum(np.arange(160) // 8 * 2, 20)}
    table = pd.DataFrame(members).assign(cluster_id=lambda t: t.cluster_id + (t.index == 7))
    table.to_csv(tmp_path / "clusters.csv", index=False)
    inputs = {"pairs": "pairs.csv", "clusters": "clusters.csv", "left": "left.csv"}
    census = census_of(tmp_path, linkage="dedupe", inputs=inputs)
    assert census.lost.total.estimate == 3
    assert_exact(census)


def test_the_draw_depends_on_the_seed_and_not_on_row_order_or_depth(small, tmp_path):
    for name in ("left.csv", "right.csv", "links.csv"):
        pd.read_csv(write_linkage(tmp_path / "a") / name)[::-1].to_csv(tmp_path / name, index=False)
    study = load_study(write_study(tmp_path, inputs=INPUTS | {"pairs": "a/pairs.parquet"}))
    drawn = []
    for seed in (1, 2):
        draw_frame(study, tmp_path / str(seed), seed=seed, depth=30)
        drawn.append(units_of(read_frame(tmp_path / f"{seed}/frame"), 30))
    assert drawn[0].equals(units_of(small.frame, 30))
    assert set(drawn[0]["id_l"]) != set(drawn[1]["id_l"])


def issued_records(folder, **settings):
    study = load_study(write_study(folder, **settings))
    advance(study, truth=folder / "truth.csv")
    release = Folder(study.release_dir)
    return list(Evidence(release, read_log(release)).records["id_l"])


def test_a_larger_search_issues_only_what_is_new(tmp_path):
    write_linkage(tmp_path)
    first, both = (issued_records(tmp_path, design={"search_records": size}) for size in (30, 50))
    assert (len(first), len(both), len({*first, *both})) == (30, 50, 50)


def test_without_record_files_there_is_no_search(tmp_path):
    inputs = {"pairs": "pairs.parquet", "links": "links.csv"}
    assert not issued_records(
        write_linkage(tmp_path), inputs=inputs, design={"search_records": 200}
    )


def test_an_unanswered_record_is_left_out_and_an_unsure_one_widens_the_interval(small):
    def lost(outcome, rows):
        units = small.units.copy()
        units.loc[rows, ["outcome", "partners"]] = outcome, None
        return lost_of(small.frame, units)

    assert lost(Outcome.UNREVIEWED, small.units.index) is None
    assert lost(Outcome.UNREVIEWED, [0, 1]).summary().searched == 398
    unsure = lost(Outcome.UNSURE, [0, 1])
    assert (unsure.summary().unsure, unsure.total.high - unsure.total.low) == (2, 2)


@pytest.mark.parametrize("answered", [1, 400])
@pytest.mark.parametrize("reviewed", [False, True])
def test_the_results_are_strict_json_at_any_stage(small, answered, reviewed):
    accuracy = review_everything(small)
    if not reviewed:
        accuracy = Replicate(small.population, np.random.default_rng(0)).accuracy(Design())
    records = lost_of(small.frame, small.units.head(answered)).records
    lost = estimate_lost(records, accuracy.false_links, True)
    recall = accuracy.overall(lost.total)["recall"].as_measure()
    bounds = recall_bounds(accuracy, most_matches=400, require=Requirement(recall=0.8, f=0.8))
    json.dumps([part.as_json() for part in (lost.summary(), recall, bounds)], allow_nan=False)
    assert (recall.estimate is not None) == (reviewed and answered == 400)
    assert bounds.recall_at_least <= small.recall + 1e-12


def test_bounds_break_even_and_the_cut_off_follow_from_the_counts():
    strata = [
        Stratum("link", "a", 1000),
        Stratum("non_link", "b", 50),
        Stratum("non_link", "c", 200),
    ]
    outcomes = [
        (np.arange(s.population) < x).astype(np.int8)
        for s, x in zip(strata, (100, 18, 2), strict=True)
    ]
    accuracy = accuracy_of(strata, outcomes)
    bounds = recall_bounds(accuracy, most_matches=1200, require=Requirement(recall=0.9, f=0.95))
    assert bounds.recall_at_least == 0.75
    assert [bounds.break_even[name].lost for name in ("recall", "f")] == [80, 0]
    what_if = cut_off_what_if(accuracy, size=8000, safest=safest_non_links(strata)).as_json()
    assert what_if == {"size": 8000, "rate": 0.01, "matches": 80, "recall": 0.9, "f": 0.9}
    assert recall_bounds(accuracy, most_matches=None, require=None).recall_at_least is None


def test_proposals_hold_the_partner_and_ignore_the_decision(small, tmp_path):
    units = small.units.head(60)
    proposals = propose(small.study, units, small.frame, tmp_path)
    assert proposals.groupby("unit").size().eq(PROPOSALS).all()
    firsts = proposals[proposals["rank"] == 1]
    assert list(firsts["id"]) == [partners[0][1] for partners in units["partners"]]
    other = census_of(write_linkage(tmp_path), inputs={**INPUTS, "links": None, "threshold": 0.999})
    same = other.units.set_index("id_l").loc[units["id_l"]].reset_index()
    assert propose(other.study, same, other.frame, tmp_path)["id"].equals(proposals["id"])


def test_proposals_pass_over_the_analysis_columns_of_a_wide_file(tmp_path):
    write_linkage(tmp_path)
    rng = np.random.default_rng(0)
    for name in ("left.csv", "right.csv"):
        records = pd.read_csv(tmp_path / name)
        noise = pd.DataFrame(rng.integers(0, 4, (len(records), 50))).add_prefix("item_")
        pd.concat([noise, records], axis=1).to_csv(tmp_path / name, index=False)
    census = census_of(tmp_path)
    with open_records(census.study, tmp_path, census.frame) as session:
        fields = compared_fields(session, census.frame)["left"]
    assert (len(fields), fields[-3:]) == (MOST_FIELDS, ["name", "sex", "age"])
    units = census.units.head(60)
    firsts = propose(census.study, units, census.frame, tmp_path).query("rank == 1")
    assert list(firsts["id"]) == [partners[0][1] for partners in units["partners"]]


def test_a_dedupe_proposes_lost_partners_and_never_the_record_itself(tmp_path):
    census = census_of(tmp_path, **write_dedupe(tmp_path))
    proposed = propose(census.study, census.units, census.frame, tmp_path).groupby("unit")["id"]
    for answer in census.answers:
        ids = list(proposed.get_group(answer.unit))
        assert {id_ for _, id_ in answer.lost} <= set(ids)
        assert answer.record[1] not in ids
        assert len(ids) == len(set(ids))


def test_a_release_reports_overall_recall(tmp_path):
    design = {"budget": 2000, "target_cv": None, "search_records": 400}
    study = load_study(write_study(write_linkage(tmp_path), design=design))
    estimates = advance(study, truth=tmp_path / "truth.csv")["estimates"]
    true_links = len(
        pd.read_csv(tmp_path / "links.csv").merge(
            pd.read_csv(tmp_path / "truth.csv").add_prefix("unique_")
        )
    )
    assert estimates["recall_overall"]["estimate"] == pytest.approx(true_links / 400)
    assert estimates["recall"]["estimate"] > true_links / 400


@pytest.mark.parametrize("name", ["essnet_census_cis", "historical_dedupe"])
def test_overall_recall_is_covered_on_a_real_linkage(tmp_path, linkages, name):
    defaults = {"budget": 6000, "search_records": 200}
    study = load_study(write_study(tmp_path, design=defaults, **shared_inputs(linkages / name)))
    census = search_everything(study, linkages / name / "truth.csv", tmp_path)
    rng = np.random.default_rng(0)
    recall = pd.DataFrame(
        [audit(census, rng)["recall"].as_interval().as_json() for _ in range(200)]
    )
    assert ((recall["low"] <= census.recall) & (census.recall <= recall["high"])).mean() >= 0.94
    if name == "essnet_census_cis":
        assert (recall["high"] - recall["low"]).max() <= 0.03
        lost = {answer.unit: answer.lost[0] for answer in census.answers if answer.lost}
        units = census.units[census.units["unit"].isin(lost)].sample(200, random_state=0)
        proposals = propose(study, units, census.frame, tmp_path).itertuples()
        assert sum(lost[row.unit] == (row.source, row.id) for row in proposals) >= 190
