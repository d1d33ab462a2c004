"""An operator's work in the real Prefect UI."""

import os
import re
import signal
import stat

import httpx
import pytest
from playwright.sync_api import expect

from linkqa.lifecycle.verify import verify
from linkqa.study.load import load_study
from tests.support.browser import browser  # noqa: F401
from tests.support.linkage import ONE_ROUND_DESIGN, write_linkage, write_study
from tests.support.ports import free_port
from tests.support.prefect_api import until
from tests.support.prefect_ui import PATIENCE, press, serving, sign_in
from tests.support.processes import commands_in_group, watch_connections
from tests.support.returns import return_sheets

ONE_ROUND = {"design": ONE_ROUND_DESIGN, "review": {"repeats": False}}


def await_state(api, state):
    [run] = until(lambda: [r for r in api.runs("advance-release") if r["state_name"] == state])
    return run


@pytest.mark.slow
def test_an_operator_takes_a_release_through_the_ui_and_a_killed_server(browser, tmp_path):  # noqa: F811
    study = load_study(write_study(write_linkage(tmp_path), **ONE_ROUND))
    environment, hosts = watch_connections(tmp_path / "watch")
    port, asked = free_port(), set()
    address = f"http://127.0.0.1:{port}"
    page = browser.new_page(viewport={"width": 1280, "height": 1100})
    page.set_default_timeout(PATIENCE)
    page.on("request", lambda request: asked.add(httpx.URL(request.url).host))

    with serving(tmp_path, port, environment) as (api, _):
        assert stat.S_IMODE((tmp_path / "prefect/linkqa-password").stat().st_mode) == 0o600
        assert httpx.post(f"{api.url}/flow_runs/filter").status_code == 401
        foreign = httpx.get(f"{api.url}/health", headers={"Origin": "http://elsewhere.invalid"})
        assert "access-control-allow-origin" not in foreign.headers

        sign_in(page, api)
        page.goto(
            f"{address}/v2/deployments/deployment/{api.deployment('advance-release')['id']}/run"
        )
        expect(page.get_by_text("The path of the study file")).to_be_visible(timeout=PATIENCE)
        # The form fills in the deployment's parameters a moment after it appears.
        form = page.get_by_role("tabpanel", name="Form")
        expect(form.get_by_role("textbox", name="study")).not_to_be_empty(timeout=PATIENCE)
        press(page, page.get_by_role("button", name="Submit"), "create_flow_run")
        run = await_state(api, "Suspended")
        assert run["name"] == "small r1"
        assert re.fullmatch(r"Round 1 is waiting for \d+ pairs.", run["state"]["message"])

    return_sheets(study, tmp_path / "truth.csv")
    with serving(tmp_path, port, environment) as (api, _):
        until(lambda: "r1: an input is still being written" in (tmp_path / "serve.log").read_text())
        page.goto(f"{address}/v2/runs/flow-run/{run['id']}")
        expect(page.get_by_text("Suspended").first).to_be_visible(timeout=PATIENCE)
        page.get_by_role("button", name="Open menu").click()
        page.get_by_role("menuitem", name="Resume").click()
        press(page, page.get_by_role("dialog").get_by_role("button", name="Resume"), "/resume")
        await_state(api, "Completed")

        page.reload()
        page.get_by_role("tab", name="Artifacts").click()
        expect(page.get_by_text("small-r1-estimates")).to_be_visible(timeout=PATIENCE)
        page.screenshot(path=tmp_path / "prefect-run.png")
        page.get_by_text("small-r1-estimates").click()
        expect(page.get_by_text("Recall among candidate pairs").first).to_be_visible(
            timeout=PATIENCE
        )
        expect(page.get_by_alt_text("Estimates")).to_be_visible()
        page.screenshot(path=tmp_path / "prefect-estimates.png")

    assert verify(study.release_dir).differences == []
    assert hosts() == asked - {""} == {"127.0.0.1"}


@pytest.mark.slow
def test_a_signal_to_the_whole_process_group_stops_the_server_last(tmp_path):
    write_study(write_linkage(tmp_path), **ONE_ROUND)
    with serving(tmp_path, free_port(), {}) as (api, process):
        until(lambda: [run for run in api.runs("sweep") if run["state_name"] == "Completed"])
        # A run's process outlasts its state, and Prefect takes a signal then for a crash.
        until(lambda: not any("prefect.engine" in one for one in commands_in_group(process.pid)))
        os.killpg(process.pid, signal.SIGTERM)
        # Had the server gone first, the last calls to it would fail, and so would the command.
        assert process.wait() == 0, (tmp_path / "serve.log").read_text()
        with pytest.raises(httpx.ConnectError):
            httpx.get(f"{api.url}/health")
    assert "Traceback" not in (tmp_path / "serve.log").read_text()
