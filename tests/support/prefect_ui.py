"""`linkqa serve`, and its UI in a browser."""

import re
from contextlib import contextmanager

from tests.support.prefect_api import Api, until
from tests.support.processes import running

PATIENCE = 120_000
FLOWS = ("advance-release", "raise-budget", "close-round", "sign-off", "compare-linkers", "sweep")


@contextmanager
def serving(folder, port, environment):
    """`linkqa serve`, with a sweep that leaves these fresh inputs to the operator."""
    home = folder / "prefect"
    options = ["--port", port, "--every", 86400, "--quiet", 86400]
    environment = environment | {"PREFECT_HOME": str(home)}
    log = folder / "serve.log"
    log.write_text("")
    with running(
        "linkqa", "serve", "study.yaml", *options, cwd=folder, environment=environment, log=log
    ) as process:
        until(lambda: f"http://127.0.0.1:{port}" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        password = (home / "linkqa-password").read_text().strip()
        api = Api(
            {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api", "PREFECT_API_AUTH_STRING": password}
        )
        until(lambda: all(map(api.deployment, FLOWS)))
        yield api, process


def sign_in(page, api):
    page.goto(api.url.removesuffix("/api"))
    page.locator("input[type=password]").fill(":".join(api.auth))
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("dashboard"))


def press(tab, button, request):
    """Prefect answers 503 while its SQLite database is busy, and an operator presses again."""
    for _ in range(5):
        with tab.expect_response(re.compile(request)) as answer:
            button.click()
        if answer.value.status != 503:
            break
    assert answer.value.ok, answer.value.text()
