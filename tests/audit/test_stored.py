"""What a released version stored must open, verify and go on in every later one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from linkqa.cli.main import app
from tests.support.clerks import Office
from tests.support.folders import contents

STORED = Path(__file__).parent / "stored"


def copy_of(name, tmp_path):
    return Office(shutil.copytree(STORED / name, tmp_path / "stored"))


def assert_verifies(office):
    done = CliRunner().invoke(
        app, ["verify", str(office.folder.root), "--inputs", str(office.home)]
    )
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize("name", ["format-1/signed", "format-1/clusters", "format-1/open"])
def test_a_stored_release_verifies_and_a_run_changes_none_of_it(name, tmp_path):
    office = copy_of(name, tmp_path)
    assert_verifies(office)
    before = contents(office.folder.root, work_area=False)
    [published] = {"results.json", "status.json"} & set(before)
    stored = json.loads((office.folder / published).read_text())
    status = office.advance()
    after = contents(office.folder.root, work_area=False)
    # A waiting release says again where it stands, since it has moved.
    restated = {"log.jsonl", "log.head", "status.json"} if name.endswith("open") else set()
    assert {file for file in before | after if before.get(file) != after.get(file)} <= restated
    assert (status["state"], status["estimates"]) == (stored["state"], stored["estimates"])


def test_the_seal_of_a_stored_release_still_stands(tmp_path):
    assert copy_of("format-1/signed", tmp_path).advance()["sign_off"]["revision"] == 2


def test_an_open_release_ends_as_the_version_that_began_it_would_have_ended_it(tmp_path):
    office = copy_of("format-1/open", tmp_path)
    status = office.finish()
    found = {
        name: [one["estimate"], one["low"], one["high"]]
        for name, one in status["estimates"].items()
    }
    assert (status["reviewed"], status["round"]) == (120, 2)
    # From 92517d8, given the same verdicts.
    released = {
        "precision": [1.0, 0.92727273, 1.0],
        "recall": [0.96491228, 0.85921248, 0.96491228],
        "f": [0.98214286, 0.91325343, 0.98214286],
        "recall_overall": [0.90909091, 0.79871672, 0.91666667],
        "f_overall": [0.95238095, 0.87828173, 0.95652174],
    }
    assert found == {name: pytest.approx(figures) for name, figures in released.items()}
    assert_verifies(office)


def test_a_stored_release_is_drawn_deeper_by_the_rule_that_began_it(tmp_path):
    office = copy_of("format-1/signed", tmp_path)
    design = office.study.design.model_copy(update={"search_records": 30})
    office.study = office.study.model_copy(update={"design": design})
    office.advance()
    first, deeper = sorted(office.folder.root.glob("frames/*"))
    for name in ("reserve.parquet", "search_records.parquet"):
        before, after = (pd.read_parquet(frame / name) for frame in (first, deeper))
        pd.testing.assert_frame_equal(before, after.merge(before["unit"])[before.columns])
