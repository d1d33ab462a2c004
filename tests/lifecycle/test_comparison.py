"""Comparing two versions of a linker, with simulated verdicts and through sheets."""

import json

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle import operate
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.comparison.compare import compare
from linkqa.study.load import load_study
from tests.support.comparison import IDS, true_difference
from tests.support.linkage import INPUTS, shared_inputs, write_linkage, write_study
from tests.support.processes import linkqa
from tests.support.returns import decide
from tests.support.true_ids import ID, add_true_ids

pytestmark = pytest.mark.slow

CENSUS = {"budget": 10_000, "target_cv": None, "method": "neyman"}


def studies(home, *, old=None, new=None, **both):
    """A linkage, and a retuning that also links some matches which the first never compared."""
    write_linkage(home, persons=150, marker="Zq")
    pairs, truth = pd.read_parquet(home / "pairs.parquet"), pd.read_csv(home / "truth.csv")
    truth = truth.set_axis(IDS, axis=1)
    lost = truth.merge(pairs[IDS], how="left", indicator=True).query("_merge == 'left_only'")
    links = pd.concat([pairs.query("match_weight > 3")[IDS], lost[IDS].head(3)])
    links.to_csv(home / "retuned.csv", index=False)
    found = []
    for name, file, own in (("old", "links.csv", old), ("new", "retuned.csv", new)):
        settings = {"name": name, "inputs": INPUTS | {"links": file}} | both | (own or {})
        found.append(load_study(write_study(home, **settings).rename(home / f"{name}.yaml")))
    return found


def truly(home, keep=None):
    tables = [pd.read_csv(home / name) for name in ("links.csv", "retuned.csv", "truth.csv")]
    tables.append(pd.read_parquet(home / "pairs.parquet"))
    old, new, truth, pairs = (t.rename(columns={"id_l": IDS[0], "id_r": IDS[1]}) for t in tables)
    parts = (old, new, pairs, truth)
    return true_difference(*(t if keep is None else t[t[IDS[0]].isin(keep)] for t in parts))


def estimates(difference):
    assert all(found.low == pytest.approx(found.high) for _, found in difference)
    return {name: found.estimate for name, found in difference}


@pytest.mark.parametrize("audited", ["old", "new"])
def test_a_census_of_either_version_gives_the_true_change_in_every_subgroup(tmp_path, audited):
    old, new = studies(tmp_path, design=CENSUS, report={"subgroups": ["sex"]})
    advance({"old": old, "new": new}[audited], truth=tmp_path / "truth.csv")
    found = compare(old, new, truth=tmp_path / "truth.csv")
    assert (found.base, found.base_release) == (audited, "r1")
    assert found.reviewed == found.links.added + found.links.dropped
    assert found.reused >= found.reviewed - 3
    assert estimates(found.difference) == pytest.approx(truly(tmp_path))
    left = pd.read_csv(tmp_path / "left.csv")
    assert [group.category for group in found.subgroups] == ["F", "M"]
    for group in found.subgroups:
        members = left.loc[left["sex"] == group.category, "unique_id"]
        assert estimates(group.difference) == pytest.approx(truly(tmp_path, members))


def test_a_budget_that_an_operator_raised_serves_the_comparison_too(tmp_path):
    old, new = studies(tmp_path, design=CENSUS | {"budget": 5})
    advance(new, truth=tmp_path / "truth.csv")
    decide(new, operate.raise_budget, budget=500)
    advance(new, truth=tmp_path / "truth.csv")
    found = compare(old, new, truth=tmp_path / "truth.csv")
    assert found.reviewed == found.links.added + found.links.dropped > 5


@pytest.mark.parametrize("trusting", ["old", "new"])
def test_a_trusted_id_stays_off_the_sheets_and_changes_no_count(tmp_path, trusting):
    old, new = studies(tmp_path, **{trusting: {"columns": {"true_id": ID}}})
    add_true_ids(tmp_path, tmp_path)
    assert compare(old, new).state == "awaiting_review"
    sheets = [path.read_text() for path in tmp_path.glob("qa/**/outbox/*.csv")]
    assert len(sheets) == 2
    assert not any(ID in sheet for sheet in sheets)
    found, true = compare(old, new, truth=tmp_path / "truth.csv").difference, truly(tmp_path)
    for name in ("false_links", "missed_matches"):
        assert getattr(found, name).low == getattr(found, name).high == true[name]


@pytest.mark.parametrize("records", [True, False])
def test_clerks_finish_a_comparison_through_blind_sheets(tmp_path, records):
    files = {role: name for role, name in INPUTS.items() if records or role == "pairs"}
    inputs = [{"inputs": files | {"links": name}} for name in ("links.csv", "retuned.csv")]
    old, new = studies(tmp_path, old=inputs[0], new=inputs[1])
    # A simulated audit may not stand in for the clerks.
    advance(old, truth=tmp_path / "truth.csv")
    true = set(pd.read_csv(tmp_path / "truth.csv").itertuples(index=False, name=None))
    for _ in range(12):
        if (found := compare(old, new)).state == "complete":
            break
        assert found.difference is None
        for path in tmp_path.glob("qa/new.comparisons/*/*/*/review/outbox/*.csv"):
            sheet = pd.read_csv(path, dtype=str)
            assert "sex_l" in sheet
            assert "only" not in path.read_text()
            sheet["verdict"] = [pair in true for pair in sheet[IDS].itertuples(index=False)]
            sheet.to_csv(path.parents[1] / "inbox" / path.name, index=False)
    assert (found.state, found.simulated, found.reused) == ("complete", False, 0)
    assert found.base_release is None
    for name, value in truly(tmp_path).items():
        change = getattr(found.difference, name)
        assert change.low - 1e-12 <= value <= change.high + 1e-12
    shared = [*tmp_path.glob("qa/new.comparisons/*/*.*"), *tmp_path.glob("qa/*/*/tables/*")]
    assert [p.name for p in shared if p.suffix != ".parquet" and "Zq" in p.read_text()] == []
    assert [p.stat().st_mode & 0o77 for p in shared if p.suffix == ".parquet"] == [0]


def test_the_same_links_need_no_review(tmp_path):
    old, _ = studies(tmp_path)
    found = compare(old, old)
    assert (found.state, found.verdict, found.reviewed) == ("complete", "same", 0)


def test_a_release_of_other_links_is_not_taken_for_the_base(tmp_path):
    old, new = studies(tmp_path, new={"name": "old"}, design=CENSUS)
    advance(old, truth=tmp_path / "truth.csv")
    found = compare(old, new, truth=tmp_path / "truth.csv")
    assert found.base == "old"
    assert estimates(found.difference) == pytest.approx(truly(tmp_path))


def test_links_alone_give_the_direction_of_recall_but_no_estimate(tmp_path):
    old, new = ({"inputs": {"links": name}} for name in ("links.csv", "retuned.csv"))
    found = compare(*studies(tmp_path, old=old, new=new), truth=tmp_path / "truth.csv")
    recall, true = found.difference.recall, truly(tmp_path)
    assert found.difference.missed_matches.estimate == true["missed_matches"]
    assert recall.estimate is None
    assert recall.low <= true["recall"] <= recall.high <= 0


def test_versions_of_different_records_are_refused(tmp_path):
    old, new = studies(tmp_path, new={"inputs": INPUTS | {"left": "more.csv"}})
    (tmp_path / "more.csv").write_text((tmp_path / "left.csv").read_text() + "L9,Ann,F,30\n")
    with pytest.raises(InputError, match="record files differ in size"):
        compare(old, new)


def test_the_command_finds_rldatas_second_version_worse(prefect_server, linkages, tmp_path):
    folder = linkages / "rldata10000_dedupe"
    settings = shared_inputs(folder)
    retuned = {"pairs": str(folder / "pairs_v2.parquet"), "links": str(folder / "links_v2.csv")}
    old = write_study(tmp_path / "old", **settings)
    new = write_study(tmp_path / "new", **settings | {"inputs": settings["inputs"] | retuned})
    arguments = ("compare", old, new, "--truth", folder / "truth.csv", "--json")
    done = linkqa(*arguments, cwd=tmp_path, environment=prefect_server)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found["state"], found["verdict"]) == ("complete", "worse")
    assert found["reviewed"] <= 150
    assert all(one["low"] <= one["estimate"] <= one["high"] for one in found["difference"].values())
    assert found["difference"]["false_links"] == {"estimate": 18, "low": 18, "high": 18}
    true = 2 * 979 / (1041 + 994) - 2 * 984 / (1028 + 994)
    assert found["difference"]["f"]["low"] <= true <= found["difference"]["f"]["high"] < 0
    assert "The new version is worse" in next(tmp_path.glob("new/qa/*/*/report.html")).read_text()
