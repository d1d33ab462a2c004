"""Estimates from a sample that was drawn elsewhere."""

import pandas as pd
import polars as pl
import pytest

import linkqa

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
