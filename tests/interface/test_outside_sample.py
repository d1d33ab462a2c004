"""Estimates from a sample that was drawn elsewhere."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import linkqa
from linkqa.cli.main import app

# Stratum, link, pairs, reviewed and errors, as in the example of docs/estimation.md.
COUNTS = [
    (1, True, 200, 50, 20),
    (2, True, 1800, 100, 5),
    (3, True, 48000, 350, 0),
    (4, False, 1000, 100, 30),
    (5, False, 99000, 400, 1),
]
STRATA = pd.DataFrame(
    [(name, pairs) for name, _, pairs, *_ in COUNTS], columns=["stratum", "pairs"]
)
SAMPLE = pd.DataFrame(
    {"stratum": name, "link": link, "verdict": "match" if link != (row < errors) else "non-match"}
    for name, link, _, reviewed, errors in COUNTS
    for row in range(reviewed)
)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_the_estimates_are_those_of_a_release(library):
    shuffled = SAMPLE.sample(frac=1, random_state=0)
    found = linkqa.estimate(library.DataFrame(shuffled), library.DataFrame(STRATA[::-1]))
    assert found.recall.estimate == pytest.approx(49830 / (49830 + 300 + 247.5))
    assert (found.totals.false_links.low, found.totals.false_links.high) == (102, 647)
    assert (round(found.f.low, 4), round(found.f.high, 4)) == (0.9813, 0.9966)
    assert found.precision.interval(0.8)[0] > found.precision.low


def test_files_of_links_alone_give_precision_and_unsure_verdicts_widen_it(tmp_path):
    links = SAMPLE[SAMPLE["link"]].astype({"link": int})
    links.loc[49, "verdict"] = "?"
    links.to_csv(tmp_path / "sample.csv", sep=";")
    STRATA.assign(pairs=[200, 1800, 48000, 0, 0]).to_csv(tmp_path / "strata.csv")
    found = linkqa.estimate(tmp_path / "sample.csv", tmp_path / "strata.csv")
    assert found.recall is None
    assert found.precision.estimate == pytest.approx(1 - (200 * 20 / 49 + 90) / 50000)
    assert found.precision.worst_case == pytest.approx(1 - 174 / 50000)


@pytest.mark.parametrize(
    ("name", "column", "value", "message"),
    [
        ("sample", "stratum", 9, "sample: row 3 is in none of the strata"),
        ("sample", "link", "?", "sample: row 3 has no yes or no"),
        ("sample", "link", False, "sample: row 3 puts links and non-links in one stratum"),
        ("sample", "verdict", None, "sample: row 3 has no verdict"),
        ("strata", "stratum", 1, "strata: row 3 repeats a stratum"),
        ("strata", "pairs", 400.5, "strata: row 3 has no whole number"),
        ("strata", "pairs", 400.125, "strata: row 3 has no whole number"),
        ("strata", "pairs", None, "strata: row 3 has no whole number"),
        ("strata", "pairs", 349, "strata: row 3 has fewer pairs"),
    ],
)
def test_a_fault_is_refused_by_its_row(name, column, value, message):
    tables = {"sample": SAMPLE.astype(object), "strata": STRATA.astype(object)}
    tables[name].loc[2, column] = value
    with pytest.raises(linkqa.InputError, match=message):
        linkqa.estimate(**tables)


def test_a_stratum_without_reviews_and_a_sample_without_links_are_refused():
    with pytest.raises(linkqa.InputError, match="row 5 has pairs, but none in the sample"):
        linkqa.estimate(SAMPLE[SAMPLE["stratum"] < 5], STRATA)
    for sample, strata in ((SAMPLE[~SAMPLE["link"]], STRATA[3:]), (SAMPLE[:0], STRATA[:0])):
        with pytest.raises(linkqa.InputError, match="no links"):
            linkqa.estimate(sample, strata)


WEIGHTED = SAMPLE.assign(
    sampling_weight=SAMPLE["stratum"].map({name: size / n for name, _, size, n, _ in COUNTS})
)
# survey 4.1: svyratio on svydesign(~1, strata=~h, fpc=~N)
R_STANDARD_ERRORS = {"precision": 0.000803771259, "recall": 0.004924988743, "f": 0.002513601977}


def command(*arguments):
    return CliRunner().invoke(app, ["estimate", *map(str, arguments)])


def standard_errors(done):
    assert done.exit_code == 0, done.output
    return {name: found["se"] for name, found in json.loads(done.stdout)["estimates"].items()}


def test_the_command_gives_the_standard_errors_of_r_survey(tmp_path):
    SAMPLE.to_csv(tmp_path / "sample.csv", index=False)
    (tmp_path / "sizes.csv").write_text(STRATA.to_csv(index=False) + "Total,150000\n")
    done = command(tmp_path / "sample.csv", "--strata", tmp_path / "sizes.csv", "--json")
    assert standard_errors(done) == pytest.approx(R_STANDARD_ERRORS, abs=5e-13)


@pytest.mark.parametrize("dropped", [[], ["stratum"]])
def test_weights_that_a_spreadsheet_rounded_stand_in_for_the_sizes(tmp_path, dropped):
    table = WEIGHTED.drop(columns=dropped).round(4)
    table.to_csv(tmp_path / "sample.csv", index=False, sep=";", decimal=",")
    done = command(tmp_path / "sample.csv", "--json")
    assert standard_errors(done) == pytest.approx(R_STANDARD_ERRORS, abs=5e-13)


def test_unequal_weights_give_the_horvitz_thompson_total():
    rng = np.random.default_rng(0)
    weight, false = rng.uniform(1, 200, 400), rng.random(400) < 0.2
    sample = pd.DataFrame({"link": True, "verdict": ~false, "sampling_weight": weight})
    found = linkqa.estimate(sample).totals.false_links
    assert found.estimate == pytest.approx(weight @ false, rel=0.002)
    assert found.se == pytest.approx(np.sqrt(weight * (weight - 1) @ false), rel=0.005)


def splink_labels():
    ids = pd.DataFrame({"unique_id_l": "a" + WEIGHTED.index.astype(str), "unique_id_r": "b"})
    score = (WEIGHTED["verdict"] == "match").astype(float)
    return ids.assign(clerical_match_score=score, sampling_weight=WEIGHTED["sampling_weight"])


def test_splinks_labels_are_read_beside_the_links(tmp_path):
    labels = splink_labels()
    labels.to_parquet(tmp_path / "labels.parquet")
    links = labels.loc[WEIGHTED["link"], ["unique_id_l", "unique_id_r"]]
    links.set_axis(["id_r", "id_l"], axis=1).to_csv(tmp_path / "turned.csv", index=False)
    done = command(tmp_path / "labels.parquet", "--links", tmp_path / "turned.csv", "--json")
    assert standard_errors(done) == pytest.approx(R_STANDARD_ERRORS, abs=5e-13)
    labels.loc[0, "clerical_match_score"] = 0.5
    assert sum(row.unsure for row in linkqa.estimate(labels, links=links).strata) == 1


def test_labels_that_cannot_be_weighted_or_placed_are_refused_with_the_mend():
    labels = splink_labels()
    with pytest.raises(linkqa.InputError, match="does not say which pairs are links"):
        linkqa.estimate(labels)
    with pytest.raises(linkqa.InputError, match=r"as inputs\.known"):
        linkqa.estimate(labels.drop(columns="sampling_weight"), links=labels)
    with pytest.raises(linkqa.InputError, match="row 1 has no sampling_weight of 1 or more"):
        linkqa.estimate(WEIGHTED.assign(sampling_weight=0.25))


@pytest.mark.parametrize(
    ("least", "status", "words"), [(0.98, 0, "Gate passed"), (0.99, 3, "Gate inconclusive")]
)
def test_the_gate_sets_the_exit_status_and_heads_the_report(tmp_path, least, status, words):
    rare = pd.DataFrame([{"stratum": "<Zq>", "link": 1, "verdict": "y", "sampling_weight": 1}])
    pd.concat([WEIGHTED, rare]).to_csv(tmp_path / "sample.csv", index=False)
    done = command(tmp_path / "sample.csv", "--precision", least, "--report", tmp_path / "out")
    assert done.exit_code == status, done.output
    page = (tmp_path / "out/report.html").read_text()
    assert words in page
    assert "0.9966" in page
    assert "Zq" not in page + (tmp_path / "out/tables/strata.csv").read_text()
