import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from linkqa.lifecycle.advance import advance
from linkqa.study.load import load_study
from tests.support.folders import contents
from tests.support.linkage import shared_inputs, write_linkage, write_study
from tests.support.prefect_api import until
from tests.support.processes import linkqa, running, watch_connections
from tests.support.returns import return_sheets


@pytest.mark.slow
def test_the_demo_needs_no_server_and_reaches_nothing_beyond_loopback(tmp_path):
    environment, hosts = watch_connections(tmp_path / "watch")
    # A user's own Prefect project has folders of these names, and they must not shadow ours.
    for name in ("flows", "tasks"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise ImportError")
    done = linkqa(
        "demo", cwd=tmp_path, environment=environment | {"PREFECT_HOME": str(tmp_path / "home")}
    )
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    assert done.stdout.count("Truth") == 2
    assert "No predictors were used" in done.stderr
    assert "keeps the draw order" in done.stderr
    assert "Warning" not in done.stderr
    assert (tmp_path / done.stdout.split("Report: ")[1].strip()).is_file()
    assert hosts() == {"127.0.0.1"}


def test_a_real_linkage_finishes_through_sheets_across_processes(
    prefect_server, linkages, tmp_path
):
    folder = linkages / "abt_buy"
    design = {"target_cv": 0.3, "budget": 500}
    path = write_study(tmp_path, **shared_inputs(folder), design=design, review={"repeats": False})
    study, truth = load_study(path), tmp_path / "truth.csv"
    truth.write_bytes((folder / "truth.csv").read_bytes())

    def status():
        return json.loads(linkqa("status", path, "--json", cwd=tmp_path).stdout)

    assert status()["state"] == "not_started"
    assert not study.workspace.exists()
    for _ in range(8):
        done = linkqa("run", "study.yaml", cwd=tmp_path, environment=prefect_server)
        assert done.returncode == 0, done.stderr
        if "awaiting review" not in done.stdout:
            break
        return_sheets(study, truth)
    assert "Recall among candidate pairs" in done.stdout
    assert status() == json.loads((study.release_dir / "results.json").read_text())

    before = contents(study.release_dir)
    again = linkqa("run", "study.yaml", cwd=tmp_path)
    assert (again.returncode, again.stdout, again.stderr) == (0, done.stdout, "")
    assert contents(study.release_dir) == before


@pytest.mark.slow
def test_run_with_wait_watches_the_inbox_and_a_failed_gate_exits_3(prefect_server, tmp_path):
    settings = {"design": {"budget": 100}, "require": {"recall": 0.999}}
    study = load_study(write_study(write_linkage(tmp_path), **settings))
    log = tmp_path / "run.log"
    waiting = running(
        "linkqa", "run", "study.yaml", "--wait", cwd=tmp_path, environment=prefect_server, log=log
    )
    with waiting as process:
        answered = 0
        while process.poll() is None:
            until(
                lambda n=answered: (
                    log.read_text().count("Watching") > n or process.poll() is not None
                )
            )
            answered += 1
            return_sheets(study, tmp_path / "truth.csv")
    assert process.returncode == 3, log.read_text()
    assert "Gate: " in log.read_text()


def test_a_terminated_command_unwinds_rather_than_dying_where_it_stands(tmp_path):
    advance(load_study(write_study(write_linkage(tmp_path, persons=30))))
    place = {"cwd": tmp_path, "environment": {}, "log": tmp_path / "run.log"}
    with running("linkqa", "run", "study.yaml", "--wait", **place) as process:
        until(lambda: "Watching" in place["log"].read_text())
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM


def test_bad_data_exits_2_with_the_file_the_row_and_the_mend(prefect_server, tmp_path):
    write_study(write_linkage(tmp_path))
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    pairs.loc[4, "match_probability"] = 7
    pairs.to_parquet(tmp_path / "pairs.parquet")
    done = linkqa("run", "study.yaml", cwd=tmp_path, environment=prefect_server)
    assert done.returncode == 2
    assert all(
        part in done.stderr for part in ("pairs.parquet", "1 row", "row 5", "columns.weight")
    )
    assert "Traceback" not in done.stderr
    assert "pairs.parquet" in linkqa("status", "study.yaml", cwd=tmp_path).stdout


def test_help_and_status_load_no_heavy_library(tmp_path):
    stored = Path(__file__).parents[1] / "audit/stored/format-1/signed"
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    script = (
        "import atexit, sys; from linkqa.cli.main import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    for arguments, more in ((["--help"], {"pydantic"}), (["status", "study.yaml"], set())):
        command = [sys.executable, "-c", script, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        heavy = {"prefect", "great_expectations", "numpy", "duckdb", "matplotlib"} | more
        assert heavy & set(done.stderr.split()) == set()
