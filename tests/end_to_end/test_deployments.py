"""deployments/ on a PostgreSQL-backed server, with two process workers that share a workspace."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from linkqa.lifecycle.verify import verify
from linkqa.release.status import read_status
from linkqa.study.load import load_study
from tests.support.linkage import ONE_ROUND_DESIGN, SERIES, write_linkage, write_study
from tests.support.ports import free_port
from tests.support.prefect_api import Api, until
from tests.support.processes import BIN, running
from tests.support.returns import return_sheets

DEFINITIONS = Path(__file__).parents[2] / "deployments"
SETTINGS = {"design": ONE_ROUND_DESIGN, "review": {"repeats": False, "overdue_days": 1e-6}}


@pytest.fixture
def database():
    """The address of a PostgreSQL of the test's own."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if found is None:
        pytest.skip("PostgreSQL is not installed")
    # PostgreSQL refuses to run as root.
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, user)

        def pg_ctl(*arguments):
            command = [Path(found).resolve().with_name("pg_ctl"), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        pg_ctl("initdb", "-o", "-U prefect -A trust -E UTF8 --no-sync")
        pg_ctl("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {home} -F")
        yield f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres"
        pg_ctl("stop", "-m", "immediate")


@pytest.fixture
def organisation(database, tmp_path):
    """The steps of deployments/README.md."""
    port = free_port()
    lines = (DEFINITIONS / "prefect.env").read_text().splitlines()
    environment = dict(line.split("=", 1) for line in lines if line and line[0] != "#") | {
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_API_AUTH_STRING": "operator:test",
        "PREFECT_SERVER_API_AUTH_STRING": "operator:test",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": database,
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_WORKER_QUERY_SECONDS": "1",
        "LINKQA_STUDY": str(write_study(tmp_path, **SERIES, **SETTINGS)),
        "LINKQA_STUDY_NAME": "small",
    }
    shutil.copy(DEFINITIONS / "prefect.yaml", tmp_path)
    api = Api(environment)
    with ExitStack() as processes:

        def start(name, program, *arguments):
            place = {"cwd": tmp_path, "environment": environment, "log": tmp_path / f"{name}.log"}
            processes.enter_context(running(program, *arguments, **place))

        start("server", "uvicorn", "--factory", "linkqa.flows.reports:create_app", "--port", port)
        until(api.is_up)
        for name in ("one", "two"):
            pool = ["--pool", "linkqa", "--type", "process", "--limit", 2]
            start(name, "prefect", "worker", "start", *pool, "--name", name)
            until(lambda: api.post("work_pools/filter"))
        deploy = [BIN / "prefect", "--no-prompt", "deploy", "--all"]
        subprocess.run(deploy, cwd=tmp_path, env=os.environ | environment, check=True)
        [schedule] = api.deployment("sweep")["schedules"]
        assert (schedule["active"], schedule["schedule"]["interval"]) == (True, 300)
        yield api


@pytest.mark.slow
def test_sweeps_advance_several_releases_on_two_workers(organisation, tmp_path):
    api = organisation
    for seed, name in enumerate(["r1", "r2", "r3"]):
        write_linkage(tmp_path / name, seed=seed)
    (tmp_path / "r1/links.csv").write_text("unique_id_l,unique_id_r\n")
    returned, closed = (load_study(tmp_path / "study.yaml", name) for name in ("r2", "r3"))

    def reach(*states):
        wanted = [(f"small r{number}", state) for number, state in enumerate(states, start=1)]
        until(lambda: api.states("advance-release") == wanted)

    assert api.run_deployment("sweep", quiet_seconds=0)["name"] == "Completed"
    reach("Refused", "Suspended", "Suspended")

    shutil.copy(tmp_path / "r2/truth.csv", tmp_path)
    return_sheets(returned, tmp_path / "truth.csv")
    api.run_deployment("sweep", quiet_seconds=0)
    closing = {"release": "r3", "name": "Operator", "whole_release": True}
    assert api.run_deployment("close-round", **closing)["name"] == "Completed"
    reach("Refused", "Completed", "Completed")

    assert (read_status(returned).results.closed, read_status(closed).results.closed) == (
        False,
        True,
    )
    assert [verify(study.release_dir).differences for study in (returned, closed)] == [[], []]
    report = api.client.get("linkqa/report", params={"study": "small", "release": "r2"})
    assert report.content == (returned.release_dir / "report.html").read_bytes()
    [board] = api.post("artifacts/filter", artifacts={"key": {"any_": ["small-board"]}})
    assert "Problems of r1" in board["data"]
    overdue = [e for e in api.events("small") if e["event"] == "linkqa.review.overdue"]
    assert sorted(event["resource"]["linkqa.release"] for event in overdue) == ["r2", "r3"]
    for worker in ("one", "two"):
        assert "submitting flow run" in (tmp_path / f"{worker}.log").read_text()
