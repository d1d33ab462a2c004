import json

import pytest
from typer.testing import CliRunner

from linkqa.cli.main import app
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow


def run_plan(study, *options):
    return CliRunner().invoke(app, ["plan", str(study), *options], catch_exceptions=False).stdout


def test_a_plan_shows_strata_repeats_and_the_gate_and_starts_no_release(tmp_path):
    study = write_study(write_linkage(tmp_path), require={"precision": 0.9})
    shown = run_plan(study, "--precision", "0.97")
    for words in ("Stratum", "Target cv", "repeats", "Reviews to decide the gate", "Recommended"):
        assert words in shown
    assert not (tmp_path / "qa").exists()


def test_a_plan_uses_the_rates_in_the_study_file(tmp_path):
    design = {"strata": ["pass"], "rates": {"links": [0.2, 0.05], "non_links": 0.1}}
    found = json.loads(run_plan(write_study(write_linkage(tmp_path), design=design), "--json"))
    assert [row["rate"] for row in found["strata"]] == pytest.approx([0.2, 0.05, 0.1], abs=0.01)
    assert found["recommendation"]["method"] == "neyman"
