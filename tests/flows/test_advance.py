import errno
import os
from pathlib import Path

import pandas as pd
import pytest

from linkqa.flows import advance as flow
from linkqa.flows.advance import advance_release
from linkqa.flows.operate import raise_budget, sign_off
from linkqa.lifecycle import framing, rounds
from linkqa.study.load import load_study
from linkqa.tasks import progress
from linkqa.tasks.markdown import escape
from tests.support.clerks import Office
from tests.support.linkage import write_linkage, write_study
from tests.support.prefect_api import Api, until

MARKER = "Zq7marker"
INCOME = {"income": {"formula": "income_r ~ age_l"}}
FIRST_RUN = ["Check pins", "Ingest", "Validate", "Cut off", "Fit predictors", "Stratify", "Draw"]
LAST_STEPS = ["Estimate", "Explain errors", "Correct links", "Robust regression", "Write release"]


@pytest.fixture
def api(prefect_server):
    return Api(prefect_server)


def run(path, truth=""):
    return advance_release(str(path), truth=str(truth), return_state=True)


def tasks_of(api, state, last):
    """A run's task runs in order, once the server has recorded the last of them."""

    def recorded():
        tasks = api.of_run("task_runs", state.state_details.flow_run_id)
        ended = all(task["end_time"] for task in tasks)
        return ended and last in [task["name"] for task in tasks] and tasks

    return sorted(until(recorded), key=lambda task: task["start_time"])


def test_a_run_shows_the_lifecycle_its_artifacts_and_its_events(api, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.01)
    settings = {"name": "shown", "regressions": INCOME, "require": {"precision": 0.9999}}
    path = write_study(write_linkage(tmp_path), **settings)
    state = run(path, tmp_path / "truth.csv")
    assert (state.name, state.is_failed()) == ("GateNotPassed", True)

    tasks = tasks_of(api, state, "Announce release")
    names = [task["name"] for task in tasks]
    assert (names[:7], names[-6:-1]) == (FIRST_RUN, LAST_STEPS)
    assert {"Allocate", "Issue reviews", "Collect verdicts"} == set(names[7:-6])
    after = [[before["id"] for before in task["task_inputs"]["wait_for"]] for task in tasks[1:]]
    assert after == [[task["id"]] for task in tasks[:-1]]

    artifacts = api.of_run("artifacts", state.state_details.flow_run_id)
    shown = {artifact["key"]: artifact["data"] for artifact in artifacts}
    assert {"shown-r1-validation", "shown-r1-allocation"} < set(shown)
    assert "data:image/png" in shown["shown-r1-estimates"]
    assert "data:image/png" in shown["shown-r1-regression-income"]
    assert {artifact["data"] for artifact in artifacts if artifact["type"] == "progress"} == {100}

    assert "did not pass" in sign_off(str(path), "Signer", return_state=True).message
    signed = sign_off(str(path), "Signer", confirm=True, return_state=True)
    events = until(lambda: (e := api.events("shown")) and "signed" in e[-1]["event"] and e)
    assert [event["event"] for event in (events[0], *events[-3:])] == [
        "linkqa.round.issued",
        "linkqa.release.complete",
        "linkqa.gate.not-passed",
        "linkqa.release.signed-off",
    ]
    assert events[-1]["payload"]["manifest_sha256"] in signed.message
    assert ("shown r1", "GateNotPassed") in api.states("advance-release")
    assert {entry.prefect_run for entry in Office(tmp_path).log.entries} == {
        str(one.state_details.flow_run_id) for one in (state, signed)
    }


def test_a_passing_fault_is_retried_and_bad_data_is_not(api, tmp_path, monkeypatch):
    path, attempts = write_study(write_linkage(tmp_path)), []
    ingest = framing.ingest

    def flaky(pairs):
        attempts.append(pairs)
        if len(attempts) == 1:
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        return ingest(pairs)

    monkeypatch.setattr(flow, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(framing, "ingest", flaky)
    assert (run(path).name, len(attempts)) == ("AwaitingReview", 2)

    (tmp_path / "links.csv").write_text("unique_id_l,unique_id_r\n")
    assert (run(write_study(tmp_path, release="r2")).name, len(attempts)) == ("Refused", 3)


def test_an_operator_can_raise_the_budget_but_not_lower_it(api, tmp_path):
    path = write_study(write_linkage(tmp_path))
    run(path)
    assert raise_budget(str(path), 100, "Operator", return_state=True).name == "Refused"
    assert raise_budget(str(path), 400, "Operator", return_state=True).name == "Completed"
    run(path)
    assert Office(tmp_path).advance()["budget"] == 400


def test_nothing_personal_reaches_prefect(api, tmp_path, monkeypatch, capfd):
    settings = {"regressions": INCOME, "design": {"budget": 100, "search_records": 10}}
    path = write_study(write_linkage(tmp_path, marker=MARKER), name="private", **settings)
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")

    bad_cell = pairs.astype({"match_weight": str})
    bad_cell.loc[7, "match_weight"] = MARKER
    bad_cell.to_parquet(tmp_path / "pairs.parquet")
    assert "row 8" in run(path).message
    (tmp_path / "pairs.parquet").write_text(f"{pairs.to_csv(index=False)}{MARKER},{MARKER}\n")
    assert run(path).name == "Refused"

    pairs.to_parquet(tmp_path / "pairs.parquet")
    run(path)
    office = Office(tmp_path)
    rows = [row | {"comment": MARKER} for row in office.filled()]
    office.hand_in([rows[0] | {"verdict": MARKER}, rows[1] | {"review_id": MARKER}, *rows[2:]])
    assert run(path).name == "AwaitingReview"

    with monkeypatch.context() as patch:
        patch.setattr(rounds, "collect_verdicts", lambda run: {}[MARKER])
        crashed = run(path)
    assert (crashed.name, "KeyError" in crashed.message) == ("Failed", True)
    assert MARKER in (office.folder.private / "tracebacks.txt").read_text()

    done = run(path, tmp_path / "truth.csv")
    assert done.name == "InboxUnreadable"
    tasks_of(api, done, "Announce release")
    last_words = {"flow_run_id": {"any_": [str(done.state_details.flow_run_id)]}}
    until(lambda: "Finished in state" in str(api.post("logs/filter", logs=last_words)[-1:]))

    release = load_study(path).release_dir
    public = [release / "log.jsonl", release / "results.json", release / "report.html"]
    public += release.glob("revisions/*/tables/*")
    public += [file for file in Path(os.environ["PREFECT_HOME"]).rglob("*") if file.is_file()]
    texts = [file.read_bytes().lower() for file in public]
    assert any(b"private r1" in text for text in texts), "Prefect's database was not searched"
    texts.append("".join(capfd.readouterr()).lower().encode())
    assert not any(MARKER.lower().encode() in text for text in texts)


def test_text_from_a_file_cannot_become_an_image_a_link_or_a_tag():
    text = "![a](http://b) <img src=c>\n| www.d.e"
    assert escape(text) == r"\!\[a\]\(http\://b\) \<img src=c\> \| www\.d.e"
