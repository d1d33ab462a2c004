import json

import pytest
from typer.testing import CliRunner

from linkqa.cli.main import app
from linkqa.sampling.methods import METHODS
from tests.support.linkage import shared_inputs, write_linkage, write_study
from tests.support.processes import linkqa


def run_simulate(study, truth, *options):
    arguments = ["simulate", str(study), "--truth", str(truth), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_every_method_is_compared_against_one_truth(tmp_path):
    study, truth = write_study(write_linkage(tmp_path)), tmp_path / "truth.csv"
    found = json.loads(run_simulate(study, truth, "--replicates", "10", "--compare", "--json"))
    assert list(found["methods"]) == list(METHODS)
    assert {summary["f"]["truth"] for summary in found["methods"].values()} == {found["f"]["truth"]}
    assert found["reviews_mean"] <= 300
    assert "Coverage" in run_simulate(study, truth, "--replicates", "2", "--slip-rate", "0.01")


@pytest.mark.slow
def test_the_result_is_the_same_on_any_number_of_cores(tmp_path):
    write_linkage(tmp_path)
    (tmp_path / "random.py").write_text("raise SystemExit('imported from the working folder')")
    found = []
    for threads in (1, 2):
        write_study(tmp_path, resources={"threads": threads})
        options = ["--truth", "truth.csv", "--replicates", 200, "--json"]
        found.append(json.loads(linkqa("simulate", "study.yaml", *options, cwd=tmp_path).stdout))
    assert found[0] == found[1]
    assert found[0]["replicates"] == 200
    assert found[0]["reviews_p10"] < found[0]["reviews_p90"]


def test_essnet_passes_its_gate_and_holds_its_truth_when_clerks_slip(tmp_path, linkages):
    folder = linkages / "essnet_census_cis"
    settings = {"design": {"budget": 6000}, "require": {"precision": 0.995}}
    team = {"reviewers": ["Ana", "Bo", "Cy"]}
    study = write_study(tmp_path, **shared_inputs(folder), **settings, review=team)
    options = ["--replicates", "100", "--slip-rate", "0.01", "--json"]
    found = json.loads(run_simulate(study, folder / "truth.csv", *options))
    assert found["precision"]["truth"] == pytest.approx(1 - 46 / 22_858)
    assert min(found["precision"]["coverage"], found["recall"]["coverage"]) >= 0.9
    assert found["gate"]["pass"] >= 0.9
