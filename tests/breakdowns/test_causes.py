"""Agreement patterns and blocking advice, on a linkage whose errors have planted causes."""

import itertools

import numpy as np
import pandas as pd
import pytest

from benchmarks.tuning import Audits, Truth, measure
from linkqa.breakdowns.blocking import RecordFiles
from linkqa.results.causes import BlockingKey
from linkqa.study.load import load_study
from tests.support.linkage import INPUTS, write_study
from tests.support.reports import MARKER, complete
from tests.support.tuning import CENSUS, IDS

pytestmark = pytest.mark.slow

PERSONS, TWINS, MARRIED, MOVED = 900, 40, 60, 100


def write_causes(home):
    """Twins are linked to each other, the married are missed, and blocking loses those who moved.

    The last person alone is missed for a wrong year.
    """
    rng, number = np.random.default_rng(0), np.arange(PERSONS)

    def words():
        return [MARKER + "".join(row) for row in rng.choice(list("abdeiklmnorstu"), (PERSONS, 9))]

    fields = {"forename": words(), "surname": words(), "postcode": words()}
    left = pd.DataFrame(
        fields | {"year": 1930 + number % 80, "sex": rng.choice(["F", "M"], PERSONS)}
    )
    twins, married, moved, _ = np.split(number, np.cumsum([TWINS, MARRIED, MOVED]))
    left.iloc[twins[1::2], 1:] = left.iloc[twins[::2], 1:].to_numpy()
    right = left.astype({"year": float})
    right.loc[married, "surname"] = np.array(words())[married]
    right.loc[moved, "postcode"] = np.array(words())[moved]
    right.loc[moved[::4], "forename"] = np.array(words())[moved[::4]]
    right.loc[PERSONS - 1, "year"] = 2222
    partner = np.where(number < TWINS, number ^ 1, number)
    weight = np.where(np.isin(number, [*married, PERSONS - 1]), -2, 8) + rng.normal(0, 0.3, PERSONS)
    likely = pd.DataFrame({IDS[0]: number, IDS[1]: partner, "match_weight": weight}).drop(moved)
    strangers = pd.DataFrame({IDS[0]: number, IDS[1]: (number + 7) % PERSONS, "match_weight": -9.0})
    pairs = pd.concat([likely, strangers])
    pairs.to_parquet(home / "pairs.parquet", index=False)
    pairs.loc[pairs["match_weight"] > 0, IDS].to_csv(home / "links.csv", index=False)
    for name, records in (("left", left), ("right", right)):
        records.to_csv(home / f"{name}.csv", index_label="unique_id")
    pd.DataFrame({"id_l": number, "id_r": number}).to_csv(home / "truth.csv", index=False)
    return home


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return write_causes(tmp_path_factory.mktemp("causes"))


@pytest.fixture(scope="module")
def census(home):
    return complete(home, name="census", design=CENSUS | {"method": "neyman"})


def test_a_census_counts_each_planted_cause(census):
    causes = census.typed().causes
    [twins] = causes.false_links
    assert (twins.errors.estimate, twins.errors.high, twins.share) == (TWINS, TWINS, 1)
    assert [field for field, way in twins.fields.items() if way != "same"] == ["forename"]
    assert causes.missed_matches[0].fields["surname"] == "different"
    assert causes.missed_matches[0].errors.estimate == MARRIED
    lost = {row.field: row.shares for row in causes.fields if row.pairs == "lost_by_blocking"}
    assert lost["postcode"]["different"] == round(MOVED / (MOVED + TWINS), 2)
    assert lost["year"]["same"] == 1


def test_one_persons_pattern_and_every_value_stay_out_of_the_report(census):
    _, rest = census.typed().causes.missed_matches
    assert (rest.fields, rest.errors.estimate) == ({}, 1)
    assert MARKER.lower() not in census.everything().lower()


def test_the_rule_that_is_advised_recovers_most_at_its_stated_cost(census, home):
    [rule] = census.typed().causes.blocking_rules
    left, right = (pd.read_csv(home / f"{side}.csv") for side in ("left", "right"))
    assert rule.keys == [BlockingKey(field="surname")]
    assert (rule.recovers.low, rule.recovers.high, rule.share) == pytest.approx((140, 140, 1))
    assert rule.pairs == len(left.merge(right, on="surname"))
    assert rule.new_pairs == rule.pairs - (PERSONS - MOVED - MARRIED)
    assert "agree on surname would recover 140 (exact) of them" in census.text("causes")


def test_patterns_are_weighted_totals_that_add_up_to_the_headline(home):
    results = complete(home, name="sampled", design={"budget": 250, "method": "neyman"}).results
    found = results["causes"]
    for name in ("false_links", "missed_matches"):
        total = sum(row["errors"]["estimate"] for row in found[name])
        assert total == pytest.approx(results["totals"][name]["estimate"])
    assert found["false_links"][0]["errors"]["high"] >= TWINS
    assert found["blocking_rules"] == []


def test_a_pattern_that_too_few_people_share_is_made_coarser(home):
    design, rule = CENSUS | {"method": "neyman"}, {"minimum_cell": 200}
    causes = complete(home, name="few", design=design, report=rule).results["causes"]
    assert {row["pairs"] for row in causes["fields"]} == {"true_links"}
    assert [row["fields"] for row in causes["false_links"]] == [{"forename": "different"}]
    assert causes["blocking_rules"] == []


def test_with_no_fields_there_is_no_section(home):
    inputs = INPUTS | {"left": None, "right": None}
    report = complete(home, name="bare", inputs=inputs)
    assert "causes" not in report.results
    assert "Why errors happen" not in report.text()


@pytest.mark.parametrize("across_sources", [False, True])
def test_a_rule_in_one_file_counts_each_pair_once_and_no_missing_value(across_sources):
    rng = np.random.default_rng(0)
    names = rng.choice(["anna", "anne", "ben", None], 60)
    records = pd.DataFrame({"name": names}, index=rng.choice(["a", "b", "c"], 60), dtype="str")
    expected = sum(
        None not in (names[i], names[j])
        and names[i][:3] == names[j][:3]
        and not (across_sources and records.index[i] == records.index[j])
        for i, j in itertools.combinations(range(60), 2)
    )
    files = RecordFiles([records], [60], across_sources)
    assert files.pairs((BlockingKey(field="name", first=3),)) == expected


def test_a_sample_of_the_records_gives_the_cost_for_the_whole_files():
    rng = np.random.default_rng(0)
    left, right = (
        pd.DataFrame({"code": rng.integers(0, 500, n).astype(str)}) for n in (9000, 6000)
    )
    files = RecordFiles([left[:2000], right[:2000]], [9000, 6000])
    whole = left["code"].value_counts() @ right["code"].value_counts()
    assert files.pairs((BlockingKey(field="code"),)) == pytest.approx(whole, rel=0.05)


def test_the_first_rule_recovers_what_is_said_over_repeated_audits(home, tmp_path):
    study = load_study(write_study(home, design={"search_records": 50}))
    seen = measure(Audits(study, home / "truth.csv", tmp_path), Truth(home, one_file=False), 20)
    assert len(seen["rule covers"]) == 20
    assert sum(seen["rule covers"]) >= 17
