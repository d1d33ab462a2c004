"""Trusted ids, known verdicts and the forms of a truth, as the frame reads them."""

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle.rehearsal import rehearse_frame, rehearse_population
from linkqa.study.load import load_study
from tests.support.frames import make_study
from tests.support.linkage import INPUTS, write_linkage, write_study
from tests.support.true_ids import ID, add_true_ids

IDS = ["unique_id_l", "unique_id_r"]
BY_ID = {"columns": {"true_id": ID}}


@pytest.fixture
def home(tmp_path):
    return add_true_ids(write_linkage(tmp_path, persons=200), tmp_path)


def study(home, **settings):
    return load_study(write_study(home, **settings))


def read(home, name):
    return pd.read_csv(home / f"{name}.csv", dtype=str)


def change_ids(home, side, change):
    records = read(home, side)
    records.assign(**{ID: change(records[ID])}).to_csv(home / f"{side}.csv", index=False)


def settled(frame):
    return {(one.side, one.known): one.population for one in frame.strata if one.known}


def with_ids(home):
    """Every pair with its side and both ids, worked out apart from linkqa."""
    pairs = pd.read_parquet(home / "pairs.parquet").merge(read(home, "links"), "left", IDS)
    for end, side in zip("lr", ("left", "right"), strict=True):
        pairs[f"{ID}_{end}"] = pairs[f"unique_id_{end}"].map(
            read(home, side).set_index("unique_id")[ID]
        )
    return pairs.assign(side=pairs["pass"].isna().map({True: "non_link", False: "link"}))


def expected(home):
    pairs = with_ids(home).dropna(subset=[f"{ID}_l", f"{ID}_r"])
    agrees = (pairs[f"{ID}_l"] == pairs[f"{ID}_r"]) == (pairs["side"] == "link")
    known = agrees.map({True: "confirmed", False: "contradicted"})
    return pairs.groupby(["side", known]).size().to_dict()


def test_ids_settle_the_pairs_that_have_two_and_count_the_matches_that_blocking_lost(home):
    want, pairs = expected(home), with_ids(home)
    shared = read(home, "left").dropna().merge(read(home, "right").dropna(), on=ID)
    change_ids(
        home, "right", lambda ids: "0" + ids.str[:3] + " " + ids.str[3:6] + "-" + ids.str[6:]
    )
    population = rehearse_population(study(home, **BY_ID), home / "truth.csv")
    assert settled(population) == want
    for stratum, errors in zip(population.strata, population.errors, strict=True):
        if stratum.known:
            assert errors == stratum.population * (stratum.known == "contradicted")
    frame, _ = rehearse_frame(study(home, **BY_ID))
    assert frame.known.lost == len(shared) - (pairs[f"{ID}_l"] == pairs[f"{ID}_r"]).sum() > 0


def test_without_record_files_the_ids_come_from_the_pairs(home):
    want = expected(home)
    with_ids(home).drop(columns=["side", "pass"]).to_parquet(home / "pairs.parquet")
    inputs = {"pairs": "pairs.parquet", "links": "links.csv"}
    assert settled(rehearse_frame(study(home, inputs=inputs, **BY_ID))[0]) == want


@pytest.mark.parametrize("blank", ["9999999999", "UNKNOWN", "NA", "0"])
def test_a_placeholder_is_no_id(home, blank):
    want = expected(home)
    for side in ("left", "right"):
        change_ids(home, side, lambda ids: ids.fillna(blank))
    assert settled(rehearse_frame(study(home, **BY_ID))[0]) == want


@pytest.mark.parametrize(
    ("change", "message"),
    [(lambda ids: "X" + ids, "agrees in only 0 of"), (lambda ids: ids.str[:1], "shared by many")],
)
def test_a_column_that_cannot_be_one_id_for_both_files_is_refused(home, change, message):
    change_ids(home, "left", change)
    with pytest.raises(InputError, match=message):
        rehearse_frame(study(home, **BY_ID))


def test_clerks_cannot_be_shown_the_id(home):
    with pytest.raises(InputError, match="must not see it"):
        study(home, review={"fields": ["name", ID.upper()]}, **BY_ID)


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("id_l,id_r,verdict", ("match", "non-match", "unsure")),
        ("unique_id_l,unique_id_r,clerical_match_score", ("1.0", "0", "0.5")),
    ],
)
def test_known_verdicts_settle_their_pairs_and_an_unsure_one_does_not(home, header, words):
    links, truth = read(home, "links")[IDS].to_numpy(), read(home, "truth")
    candidates = set(pd.read_parquet(home / "pairs.parquet")[IDS].itertuples(index=False))
    lost = next(pair for pair in truth.itertuples(index=False) if pair not in candidates)
    yes, no, unsure = words
    rows = zip([*links[:6], lost], [yes, yes, yes, no, no, unsure, yes], strict=True)
    (home / "known.csv").write_text("\n".join([header, *(",".join([*p, w]) for p, w in rows)]))
    frame, _ = rehearse_frame(study(home, inputs=INPUTS | {"known": "known.csv"}))
    assert settled(frame) == {("link", "confirmed"): 3, ("link", "contradicted"): 2}
    assert frame.known.lost == 1


def test_known_verdicts_on_other_records_are_refused(home):
    (home / "known.csv").write_text("id_l,id_r,verdict\na,b,match\n")
    with pytest.raises(InputError, match="names no record"):
        rehearse_frame(study(home, inputs=INPUTS | {"known": "known.csv"}))


def entities(home):
    truth = read(home, "truth").rename_axis("entity_id").reset_index()
    return truth.melt("entity_id", var_name="source", value_name="unique_id")


@pytest.mark.parametrize("columns", [[], ["source"]])
def test_a_truth_may_give_each_record_an_entity(home, columns):
    entities(home)[["unique_id", "entity_id", *columns]].to_csv(home / "each.csv", index=False)
    by_pairs = rehearse_population(study(home), home / "truth.csv")
    assert rehearse_population(study(home), home / "each.csv") == by_pairs


def test_a_truth_for_part_of_the_records_is_refused_unless_it_lists_every_record(home):
    read(home, "truth").iloc[:120].to_csv(home / "part.csv", index=False)
    with pytest.raises(InputError, match=r"only part of the records.*\n.*columns\.true_id"):
        rehearse_population(study(home), home / "part.csv")
    each = entities(home)
    each["entity_id"] = each["entity_id"].where(each["entity_id"] < 120, -each.index)
    each.drop(columns="source").to_csv(home / "each.csv", index=False)
    assert rehearse_population(study(home), home / "each.csv").truth()["precision"] < 0.7


def test_the_trusted_id_cannot_be_shown_under_another_spelling(tmp_path):
    settings = {"columns": {"true_id": "nhs_number"}, "review": {"fields": ["NHS Number"]}}
    with pytest.raises(ValueError, match="must not see it"):
        make_study(tmp_path, {"links": "links.csv"}, **settings)
