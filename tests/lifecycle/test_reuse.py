"""A series of releases that reuses its verdicts, through real sheets and with simulated ones."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from linkqa.core.errors import InputError
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import Verification, check_draw, verify
from linkqa.study.load import load_study
from tests.support.clerks import OPPOSITE, WITH_SEARCH, Office, read_sheet
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "audit/stored/format-1"
KEPT = WITH_SEARCH | {"rotation": 0}


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    office = Office.start(tmp_path_factory.mktemp("series"), design=KEPT)
    office.finish()
    return office


@pytest.fixture
def home(reviewed, tmp_path):
    return reviewed.copy(tmp_path / "copy").home


def following(home, release="r2", design=KEPT, **settings):
    write_study(home, release=release, design=design, **settings)
    return Office(home)


def asked(office, kind="pair"):
    reviews = office.ledger.reviews
    return set(reviews.loc[reviews["kind"] == kind, ["id_l", "id_r"]].itertuples(index=False))


def rename(path, record):
    records = pd.read_csv(path, dtype=str)
    records.loc[records["unique_id"] == record, "name"] += "a"
    records.to_csv(path, index=False)


def test_an_unchanged_delivery_asks_nothing_and_verifies_without_its_source(home, reviewed):
    first = json.loads((reviewed.folder / "results.json").read_text())
    second = following(home, design=KEPT | {"seed": None})
    status = second.advance()
    assert (status["state"], status["simulated"]) == ("complete", False)
    assert status["reused"] == status["reviewed"] == first["reviewed"]
    assert (status["estimates"], status["seed"]) == (first["estimates"], first["seed"])
    assert second.ledger.assignments.empty
    [source] = status["reuse"]["sources"]
    assert (source["release"], source["searches"]) == ("r1", 8)
    assert f"reviewed up to {source['date']}" in (second.folder / "report.html").read_text()

    shutil.rmtree(home / "qa/small/r1")
    assert not verify(second.folder.root).differences
    assert following(home, "r3").advance()["reuse"] == status["reuse"]


def test_every_pair_and_search_of_a_changed_record_is_reviewed_again(home, reviewed):
    (changed, _), *_ = sorted(asked(reviewed, "record"))
    rename(home / "left.csv", changed)
    second = following(home)
    second.advance()
    assert asked(second) == {pair for pair in asked(reviewed) if changed in pair} != set()
    assert asked(second, "record") == {(changed, "")}


def test_a_search_is_done_again_when_a_likely_partner_arrives(home, reviewed):
    (searched, _), *_ = sorted(asked(reviewed, "record"))
    left, right = (pd.read_csv(home / f"{side}.csv", dtype=str) for side in ("left", "right"))
    twin = left[left["unique_id"] == searched].assign(unique_id="Rnew", income="1")
    pd.concat([right, twin]).to_csv(home / "right.csv", index=False)
    second = following(home)
    second.advance()
    assert (searched, "") in asked(second, "record")
    assert not asked(second)


def test_a_field_that_clerks_never_saw_may_change_and_a_new_one_may_not_be_shown(home, reviewed):
    right = pd.read_csv(home / "right.csv", dtype=str)
    right.assign(income="7").to_csv(home / "right.csv", index=False)
    status = following(home).advance()
    assert status["reused"] == status["reviewed"] == len(asked(reviewed))
    third = following(home, "r3", review={"fields": ["name", "sex", "age", "income"]})
    assert third.advance()["reused"] == 0


def test_a_rotated_verdict_is_replaced_by_a_fresh_one_and_the_two_are_compared(home, reviewed):
    second = following(home, design=KEPT | {"rotation": 0.3})
    second.advance()
    rotated = asked(second)
    assert 0.1 < len(rotated) / len(asked(reviewed)) < 0.5
    disputed = min(rotated)

    def contrary(sheet):
        rows = second.fill(read_sheet(sheet))
        for row in rows:
            if (row.get("unique_id_l"), row.get("unique_id_r")) == disputed:
                row["verdict"] = OPPOSITE[row["verdict"]]
        second.hand_in(rows, sheet.name)

    reuse = second.finish(contrary)["reuse"]
    assert (reuse["rechecked"], reuse["differed"]) == (len(rotated), 1)

    # The rest of a whole turn takes every other pair, and leaves the fresh verdicts.
    third = following(home, "r3", design=KEPT | {"rotation": 0.7})
    third.advance()
    assert asked(third) == asked(reviewed) - rotated


def test_a_single_verdict_that_now_contradicts_the_linker_is_reviewed_again(home, reviewed):
    units = reviewed.outcomes().query("side == 'link' and outcome == 0 and reviews == 1")
    dropped = tuple(units.iloc[0][["id_l", "id_r"]])
    links = pd.read_csv(home / "links.csv")
    links[links["unique_id_l"] != dropped[0]].to_csv(home / "links.csv", index=False)
    second = following(home)
    second.advance()
    assert asked(second) == {dropped}


def test_an_altered_release_lends_nothing(home):
    path = home / "qa/small/r1/returns/0001/verdicts.parquet"
    pd.read_parquet(path).assign(verdict="match").to_parquet(path)
    assert following(home).advance()["reused"] == 0


def test_a_release_that_was_abandoned_lends_what_it_had_settled(tmp_path):
    first = Office.start(tmp_path, design=KEPT)
    first.hand_in(first.filled()[:20])
    first.advance()
    settled = first.outcomes().query("kind == 'pair' and outcome == 0")
    assert following(tmp_path).advance()["reused"] == len(settled) > 10


def test_another_study_lends_its_verdicts_only_when_it_is_named(home):
    assert following(home, name="other").advance()["reused"] == 0
    status = following(home, name="third", review={"reuse_from": ["qa/small"]}).advance()
    assert status["state"] == "complete"
    assert status["reuse"]["sources"][0]["release"] == "small/r1"
    with pytest.raises(InputError, match="holds no release"):
        following(home, name="fourth", review={"reuse_from": ["qa/smal"]}).advance()


def test_a_simulated_verdict_answers_for_a_simulation_and_never_for_a_clerk(tmp_path):
    truth = write_linkage(tmp_path, persons=1500) / "truth.csv"
    design = {"search_records": 20}
    first = advance(following(tmp_path, "r1", design).study, truth=truth)
    second = following(tmp_path, "r2", design)
    status = advance(second.study, truth=truth)
    assert status["simulated"]
    assert 0.8 * status["reviewed"] < status["reused"] < status["reviewed"]

    change, now = status["trend"]["releases"][-1]["changes"]["f"], status["estimates"]["f"]
    assert change["low"] < 0 < change["high"]
    assert change["high"] - change["low"] < now["high"] - now["low"]
    assert first["predictors"]["used"]["releases"] == status["predictors"]["used"]["releases"] == []

    redrawn = Verification()
    check_draw(second.folder.root, second.study.inputs.files(), redrawn)
    assert redrawn.held
    by_clerks = following(tmp_path, "r3", design).advance()
    assert (by_clerks["reused"], by_clerks["simulated"]) == (0, False)


def test_a_simulation_that_reuses_the_verdicts_of_clerks_says_so(tmp_path):
    truth = write_linkage(tmp_path, persons=100) / "truth.csv"
    first = following(tmp_path, "r1", {"budget": 60})
    first.advance()
    first.finish()
    second = following(tmp_path, "r2", {"budget": 200}).study
    status = advance(second, truth=truth)
    assert status["review"]["reused_from_clerks"] == status["reused"] > 0
    assert "Some reviews were answered" in (second.release_dir / "report.html").read_text("utf-8")


@pytest.mark.parametrize("has_fields", [True, False])
def test_without_record_files_the_pairs_say_whether_a_record_has_changed(tmp_path, has_fields):
    truth = write_linkage(tmp_path, persons=12) / "truth.csv"
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    pairs = pairs if has_fields else pairs.drop(columns=["sex_l", "sex_r"])
    inputs = {"pairs": "pairs.parquet", "links": "links.csv"}

    def unanswered(release, table):
        table.to_parquet(tmp_path / "pairs.parquet")
        status = advance(following(tmp_path, release, inputs=inputs).study, truth=truth)
        return status["reviewed"] - status["reused"]

    assert unanswered("r1", pairs) == len(pairs)
    assert unanswered("r2", pairs) == 0
    one = pairs["unique_id_l"] == "L00000"
    if has_fields:
        assert unanswered("r3", pairs.assign(sex_l=pairs["sex_l"].mask(one, "X"))) == one.sum()
    else:
        # With nothing to compare, only the very same files show that the ids mean the same.
        assert unanswered("r3", pairs.iloc[::-1]) == len(pairs)


def test_a_release_of_the_first_version_lends_what_its_clerks_saw(tmp_path):
    home = shutil.copytree(STORED / "signed", tmp_path / "signed")
    first = Office(home)
    (changed, _), *_ = sorted(asked(first))
    rename(home / "left.csv", changed)
    settings = yaml.safe_load((home / "study.yaml").read_text())
    settings["design"] |= {"budget": 1000, "target_cv": None, "rotation": 0}
    (home / "study.yaml").write_text(yaml.safe_dump(settings | {"release": "r2"}))
    advance(load_study(home / "study.yaml"))
    reused = Office(home).ledger.reused.query("kind == 'pair'")
    settled = first.outcomes().query("kind == 'pair' and outcome in (0, 1, 2) and id_l != @changed")
    assert set(reused[["id_l", "id_r"]].itertuples(index=False)) == set(
        settled[["id_l", "id_r"]].itertuples(index=False)
    )
