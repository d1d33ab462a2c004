"""An operator looks after a series of releases in the real Prefect UI, and nowhere else."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from linkqa.lifecycle import operate
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.study.load import load_study
from tests.support.browser import browser  # noqa: F401
from tests.support.clerks import ONE_ROUND, PERSONS
from tests.support.linkage import SERIES, write_linkage, write_study
from tests.support.ports import free_port
from tests.support.prefect_api import until
from tests.support.prefect_ui import PATIENCE, press, serving, sign_in
from tests.support.returns import decide

REVIEW = {"reviewers": ["Ann", "Bo"], "repeats": False, "overdue_days": 1e-9}


def write_series(home):
    """r1 is signed, r2 failed its gate, r3 is with clerks, r4 is faulty and r5 is half there."""
    settings = {**SERIES, "design": ONE_ROUND, "review": REVIEW}
    path = write_study(home, **settings)
    for number in range(1, 6):
        write_linkage(home / f"r{number}", persons=PERSONS, seed=1, marker=f"x{number}")
    advance(load_study(path, "r1"), truth=home / "r1/truth.csv")
    decide(load_study(path, "r1"), operate.sign_off)
    write_study(home, **settings, require={"recall": 0.9999, "precision": 0.9999})
    advance(load_study(path, "r2"), truth=home / "r2/truth.csv")
    advance(load_study(path, "r3"))
    for name in ("r4/left.csv", "r4/right.csv"):
        lines = (home / name).read_text().splitlines()
        (home / name).write_text("\n".join([*lines, lines[1]]))
    (home / "r5/links.csv").unlink()
    (home / "qa/small/r1/review/inbox/correction.xlsx").write_text("not a workbook")


class Operator:
    """Someone who has signed in to the UI. Screenshots go into the study's folder."""

    def __init__(self, page, api, home):
        self.page, self.api, self.home = page, api, home
        self.address = api.url.removesuffix("/api")
        page.set_default_timeout(PATIENCE)
        sign_in(page, api)
        self.open(f"deployments/deployment/{api.deployment('sign-off')['id']}")
        page.get_by_role("tab", name="Description").click()
        page.get_by_role("link", name="Open this study's board").click()
        page.wait_for_url(re.compile("artifact"))
        self.board = page.url

    def open(self, path):
        self.page.goto(f"{self.address}/v2/{path}")

    def sees(self, text, picture=None):
        found = self.page.get_by_text(text).locator("visible=true").first
        expect(found).to_be_in_viewport(timeout=PATIENCE)
        if picture:
            self.page.screenshot(path=self.home / f"{picture}.png")

    def rows(self):
        self.page.goto(self.board)
        self.page.get_by_role("table").wait_for()
        rows = self.page.get_by_role("row").all_inner_texts()[1:]
        return {row[:2]: " ".join(row.split()) for row in rows}

    def submit(self, flow, **fields):
        """Fill in a deployment's form, and return its run once that has ended."""
        before = {run["id"] for run in self.api.runs(flow)}
        self.open(f"deployments/deployment/{self.api.deployment(flow)['id']}/run")
        form = self.page.get_by_role("tabpanel", name="Form")
        expect(form.get_by_role("textbox", name="study")).not_to_be_empty(timeout=PATIENCE)
        for name, value in ({"name": "Dee"} | fields).items():
            field = form.get_by_label(re.compile(f"^{name}"))
            field.click() if value is True else field.fill(str(value))
        press(self.page, self.page.get_by_role("button", name="Submit"), "create_flow_run")
        runs = lambda: (run for run in self.api.runs(flow) if run["id"] not in before)  # noqa: E731
        return until(lambda: next((run for run in runs() if run["end_time"]), None))

    def run_of(self, release, state):
        runs = lambda: self.api.runs("advance-release")  # noqa: E731
        wanted = (f"small {release}", state)
        return until(lambda: [r for r in runs() if (r["name"], r["state_name"]) == wanted])[0]

    def artifact(self, key):
        [found] = self.api.post("artifacts/filter", artifacts={"key": {"any_": [key]}})
        self.open(f"artifacts/artifact/{found['id']}")


@pytest.mark.slow
def test_an_operator_sees_every_problem_and_acts_on_it_in_the_ui(browser, tmp_path):  # noqa: F811
    write_series(tmp_path)
    page = browser.new_page(viewport={"width": 1366, "height": 1100})
    with serving(tmp_path, free_port(), {}) as (api, _):
        dee = Operator(page, api, tmp_path)
        api.run_deployment("sweep", quiet_seconds=0)
        refused = dee.run_of("r4", "Refused")
        assert dee.run_of("r1", "InboxUnreadable")["state_type"] == "FAILED"

        rows = dee.rows()
        dee.sees("r5, r4, r3, r2 and r1 need attention", "board")
        assert re.search("Files missing links.csv is missing.*Deliver", rows["r5"])
        assert "Refused left.csv: 1 row has the same id" in rows["r4"]
        assert re.search(r"Ann: \d+ since .*, overdue Bo: .* Chase Ann and Bo", rows["r3"])
        assert "Complete, revision 1 Gate: fail Not signed" in rows["r2"]
        assert re.search("Signed by Operator.*correction.xlsx", rows["r1"])

        page.get_by_role("link", name="Open the report").first.click()
        dee.sees("release r2", "report")
        query = {"study": "small", "release": "r2"}
        assert httpx.get(f"{api.url}/linkqa/report", params=query).status_code == 401
        for wrong in ({"release": "r3"}, {"release": "../small/r2"}, {"study": "other"}):
            assert api.client.get("linkqa/report", params=query | wrong).status_code == 404
        with browser.new_page() as stranger:
            stranger.goto(page.url)
            expect(stranger.get_by_text("Sign in to Prefect")).to_be_visible(timeout=PATIENCE)

        dee.open(f"runs/flow-run/{refused['id']}")
        dee.sees(re.compile("Refused on .*left.csv: 1 row.*right.csv: 1 row", re.S), "refusal")

        for flow, fields, words in [
            ("close-round", {}, "Still open: r2, r3 and r4"),
            ("sign-off", {"release": "r2"}, "This release did not pass. Gate: FAIL"),
        ]:
            dee.open(f"runs/flow-run/{dee.submit(flow, **fields)['id']}")
            dee.sees(words, flow)
        signed = dee.submit("sign-off", release="r2", confirm=True)
        assert "Gate: fail Signed by Dee" in dee.rows()["r2"]

        dee.submit("raise-budget", release="r2", budget=120, searches=4)
        reopened = dee.run_of("r2", "Suspended")
        assert "4 record searches. Dee signed revision 1, but" in reopened["state"]["message"]
        cancel = {"type": "CANCELLED"}
        api.post(f"flow_runs/{reopened['id']}/set_state", state=cancel, force=True)
        api.run_deployment("sweep", quiet_seconds=0)
        row = dee.rows()["r2"]
        dee.sees("Its last run was cancelled", "reopened")
        assert "Signed by" not in row
        assert "has reopened" in row
        dee.artifact("small-r2-sign-off")
        dee.sees("the release has moved on", "lapsed-seal")

        # The release is finished elsewhere, and Prefect is told nothing.
        advance(load_study(tmp_path / "study.yaml", "r2"), truth=tmp_path / "r2/truth.csv")
        api.run_deployment("sweep", quiet_seconds=0)
        assert re.search("Complete, revision 2 .* Not signed", dee.rows()["r2"])
        dee.artifact("small-r2-review-progress")
        dee.sees("the release has moved on", "no-longer-waiting")

        # Of four sweeps, the last is left, and the one that started runs.
        said = sorted(run["state"]["message"] for run in api.runs("sweep") if run["end_time"])
        assert said == ["Releases looked at: 4.", "r1: started a run. r4: started a run."]
        assert signed["id"] in [run["id"] for run in api.runs("sign-off")]
        dee.open("runs")
        dee.sees("small r2", "runs")
        assert "Traceback" not in str(api.post("logs/filter", logs={"level": {"ge_": 30}}))
    assert "Traceback" not in (tmp_path / "serve.log").read_text()
    assert verify(tmp_path / "qa/small/r2").differences == []
