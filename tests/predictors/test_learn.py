import json
import shutil

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.demo.population import make_linkage
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.prior import learn
from linkqa.predictors.prior import Prior
from linkqa.study.load import load_study
from tests.support.frames import after_cut_off
from tests.support.linkage import INPUTS, write_linkage, write_study

pytestmark = pytest.mark.slow

COLUMNS = {"columns": ["region", "collection"]}
IDS = ["unique_id_l", "unique_id_r"]


def audit(folder, **settings):
    return advance(load_study(write_study(folder, **settings)), truth=folder / "truth.csv")


def framed(folder, earlier=(), **settings):
    """The prior, the strata with their prior rates, and each stratum's true errors."""
    study = load_study(write_study(folder, **settings))
    with after_cut_off(study, folder / "scratch") as builder:
        prior = learn(builder, earlier)
        builder.stratify(1, prior)
        frame = builder.draw(None, depth=500, link_rates=False)
        return prior, frame.strata, builder.true_errors(folder / "truth.csv").strata


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    folder = tmp_path_factory.mktemp("second")
    make_linkage(folder, persons=3000, rng=np.random.default_rng(1))
    return folder


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The folder of a finished release."""
    folder = tmp_path_factory.mktemp("first")
    make_linkage(folder, persons=3000, rng=np.random.default_rng(0))
    audit(folder, predictors=COLUMNS, design={"budget": 3000})
    return folder / "qa" / "small" / "r1"


def test_a_first_release_has_no_prior_and_says_so_and_keeps_its_model(first):
    predictors = json.loads((first / "results.json").read_text())["predictors"]
    assert "first release" in predictors["used"]["message"]
    assert "collection" in predictors["learned"]["missed_matches"]["note"]
    assert (first / "revisions" / "0001" / "predictors.json").exists()


def test_the_next_release_takes_its_strata_and_rates_from_the_kept_model(first, second):
    prior, strata, errors = framed(second, [first], predictors=COLUMNS)
    kept = json.loads((first / "revisions" / "0001" / "predictors.json").read_text())
    assert prior.as_json()["models"] == kept["models"]
    assert Prior.model_validate(json.loads(json.dumps(prior.as_json(), allow_nan=False))) == prior
    assert prior.summary().strata_split_by["missed_matches"] == ["collection"]
    risky = np.array(["higher risk" in stratum.label for stratum in strata])
    population = np.array([stratum.population for stratum in strata])
    rates = np.array([stratum.prior_rate for stratum in strata])
    assert population @ risky < 0.2 * population.sum()
    assert errors @ risky > 0.85 * sum(errors)
    assert rates.min() > 0
    drawn_from = np.array([not stratum.owned for stratum in strata])
    assert rates @ (population * drawn_from) == pytest.approx(sum(errors), rel=0.4)


@pytest.mark.parametrize(
    "design", [{"strata": ["pass"]}, {"method": "stratified_inverse"}, {"method": "inverse"}]
)
def test_strata_that_the_design_sets_are_left_alone_and_still_get_rates(first, second, design):
    prior, strata, _ = framed(second, [first], predictors=COLUMNS, design=design)
    assert not prior.splitting
    assert all(stratum.prior_rate > 0 for stratum in strata)


def test_a_covariate_that_the_study_has_dropped_is_not_asked_of_the_pairs(first, second):
    prior, _, _ = framed(second, [first], report={"subgroups": ["collection"]})
    assert "region" not in json.dumps(prior.as_json())
    assert prior.summary().strata_split_by["missed_matches"] == ["collection"]


def test_earlier_releases_can_be_ignored(first, second):
    prior, strata, _ = framed(second, [first], predictors={"use_earlier_releases": False})
    assert "use_earlier_releases is off" in prior.summary().message
    assert all(stratum.prior_rate is None for stratum in strata)


def test_a_release_whose_sample_was_deleted_is_passed_over_by_name(first, second, tmp_path):
    copy = shutil.copytree(first, tmp_path / "r1")
    (copy / "revisions" / "0001" / "sample.parquet").unlink()
    prior, _, _ = framed(second, [copy], predictors=COLUMNS)
    assert not prior.informed
    assert "Release r1 was passed over" in prior.summary().message


def test_with_too_few_errors_rates_are_carried_and_then_releases_are_pooled(tmp_path):
    folder = write_linkage(tmp_path)
    pairs, links = pd.read_parquet(folder / "pairs.parquet"), pd.read_csv(folder / "links.csv")
    non_links = pairs[~pairs["unique_id_l"].isin(links["unique_id_l"])]
    pd.concat([links[4:], non_links[:6]])[IDS].to_csv(folder / "truth.csv", index=False)
    every_pair = {"target_cv": None, "budget": 10_000, "strata": ["pass"]}
    learned = audit(folder, design=every_pair)["predictors"]["learned"]["missed_matches"]
    assert (learned["errors"], learned["fitted"]) == (6, False)
    release = folder / "qa" / "small" / "r1"
    prior, strata, errors = framed(folder, [release], design=every_pair)
    assert not prior.models
    assert "No model was fitted" in prior.summary().message
    for stratum, count in zip(strata, errors, strict=True):
        assert stratum.prior_rate * (stratum.population + 1) == pytest.approx(count + 0.5, abs=0.1)
    twice = [shutil.copytree(release, release.with_name("r0")), release]
    prior, _, _ = framed(folder, twice, design=every_pair)
    assert "non_link" in prior.models
    assert prior.releases == ("r0", "r1")


@pytest.fixture(scope="module")
def labels(second):
    pairs = pd.read_parquet(second / "pairs.parquet")[IDS].sample(6000, random_state=0)
    truth = pd.read_csv(second / "truth.csv").set_index(["id_l", "id_r"])
    return pairs.assign(clerical_match_score=pairs.set_index(IDS).index.isin(truth.index) * 1.0)


def with_labels(folder, labels, **options):
    labels.to_csv(folder / "labels.csv", index=False, **options)
    return framed(folder, predictors=COLUMNS | {"labels": "labels.csv"})[0]


def test_labels_inform_a_first_release_however_they_are_written(second, labels):
    prior = with_labels(second, labels)
    assert prior.summary().strata_split_by["missed_matches"] == ["collection"]
    assert "6,000 labelled pairs" in prior.summary().message
    plain = labels.set_axis(["id_l", "id_r", "verdict"], axis="columns").iloc[::-1]
    plain["verdict"] = plain["verdict"].map({1: "Match", 0: "non-match"})
    assert with_labels(second, plain, sep=";", encoding="utf-16") == prior


def test_labels_that_are_unsure_contradictory_or_of_unknown_pairs_are_left_out(second, labels):
    stray = labels.head(3).assign(unique_id_l="nobody")
    opposite = labels.head(2).assign(clerical_match_score=lambda rows: 1 - rows.iloc[:, 2])
    unsure = labels.tail(4).assign(clerical_match_score=0.5)
    prior = with_labels(second, pd.concat([labels.head(-4), stray, opposite, unsure]))
    assert prior.labelled_pairs == 6000 - 2 - 4
    assert "3 rows of labels.csv name no pair" in prior.summary().message
    assert "4 rows of labels.csv contradict" in prior.summary().message


@pytest.mark.parametrize("change", [{"unique_id_l": "nobody"}, {"clerical_match_score": 0.5}])
def test_labels_of_some_other_linkage_or_all_unsure_are_refused(second, labels, change):
    with pytest.raises(InputError, match=r"labels\.csv has no verdict on any pair"):
        with_labels(second, labels.assign(**change))


def test_a_dedupes_labels_may_be_in_either_order_and_differ_in_leading_zeros(linkages, tmp_path):
    source = linkages / "other" / "splink4_fake1000_predict.csv"
    pairs = pd.read_csv(source)
    matches = pairs["cluster_l"] == pairs["cluster_r"]
    pairs.loc[matches, IDS].to_csv(tmp_path / "truth.csv", index=False)
    swapped = pairs[IDS[::-1]].set_axis(IDS, axis="columns").assign(verdict=matches.astype(int))
    swapped["unique_id_l"] = swapped["unique_id_l"].astype(str).str.zfill(4)
    swapped.to_csv(tmp_path / "labels.csv", index=False)
    prior, _, _ = framed(
        tmp_path,
        linkage="dedupe",
        inputs={"pairs": str(source), "threshold": 0.5},
        predictors={"labels": "labels.csv", "columns": ["pass", "score", "city"]},
    )
    assert prior.labelled_pairs == len(pairs)


def test_links_with_no_score_are_split_within_their_passes(second, tmp_path):
    inputs = {role: str(second / name) for role, name in INPUTS.items() if role != "pairs"}
    shutil.copy(second / "truth.csv", tmp_path)
    audit(tmp_path, inputs=inputs, predictors=COLUMNS, design={"budget": 3000})
    earlier = [tmp_path / "qa" / "small" / "r1"]
    _, strata, errors = framed(tmp_path, earlier, inputs=inputs, predictors=COLUMNS)
    risky = np.array(["higher risk" in stratum.label for stratum in strata])
    population = np.array([stratum.population for stratum in strata])
    assert errors @ risky > 0.8 * sum(errors)
    assert population @ risky < 0.15 * population.sum()
