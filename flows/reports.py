"""Prefect's server, with each release's report behind the same password.

A link cannot carry the password, which the UI keeps in the browser's storage. So a link leads to a
page that holds nothing, and that page asks Prefect's API for the report as the UI would.
"""

import base64
import hashlib
from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, PlainTextResponse, Response
from prefect.server.api import server
from prefect.server.database import provide_database_interface
from prefect.server.models.deployments import read_deployment_by_name

from linkqa.core.errors import InputError
from linkqa.release.folder import REPORT, Folder, signed_report_name
from linkqa.release.integrity import is_as_logged
from linkqa.release.log import read_log
from linkqa.release.series import every_release
from linkqa.tasks.dispatch import ADVANCE
from linkqa.tasks.markdown import REPORT_PAGE

_SCRIPT = f"""
const password = localStorage.getItem("prefect-password");
const headers = password ? {{ Authorization: "Basic " + password }} : {{}};
fetch("/api{REPORT_PAGE}" + location.search, {{ headers }}).then(async (answer) => {{
  const text = await answer.text();
  if (answer.ok) {{
    document.open();
    document.write(text);
    document.close();
  }} else {{
    document.querySelector("p").textContent =
      answer.status === 401 ? "Sign in to Prefect, and then open this link again." : text;
  }}
}});
"""
_PAGE = (
    '<!doctype html><html lang="en"><title>Report</title><link rel="icon" href="data:,">'
    f'<p>Opening the report.</p><a href="/">Prefect</a><script>{_SCRIPT}</script></html>'
)
_SCRIPT_DIGEST = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'sha256-{_SCRIPT_DIGEST}'; connect-src 'self'; "
        "img-src data:; style-src 'unsafe-inline'"
    ),
}


def create_app() -> FastAPI:
    """Prefect's own application, with the report's page and its route in the API."""
    app, page = server.create_app(), APIRouter()
    app.api_app.add_api_route(REPORT_PAGE, _report, include_in_schema=False)  # type: ignore[attr-defined]
    page.add_api_route(REPORT_PAGE, lambda: HTMLResponse(_PAGE, headers=_HEADERS))
    # The UI answers every path that nothing before it has.
    app.router.routes[:0] = page.routes
    return app


async def _report(study: str = "", release: str = "") -> Response:
    async with provide_database_interface().session_context() as session:
        deployment = await read_deployment_by_name(session, study, ADVANCE)  # type: ignore[attr-defined]
    if deployment is None:
        return PlainTextResponse("No study of that name is deployed on this server.", 404)
    try:
        report = await run_in_threadpool(_read, Path(deployment.parameters["study"]), release)
    except InputError as fault:
        return PlainTextResponse(str(fault), 404)
    return HTMLResponse(report, headers=_HEADERS)


def _read(path: Path, release: str) -> bytes:
    folder = next((Folder(root) for root in every_release(path) if root.name == release), None)
    if folder is None or not (folder / REPORT).exists():
        raise InputError("This release has no report at present. See the study's board.")
    signed = signed_report_name(len(read_log(folder).state.revisions))
    name = signed if (folder / signed).exists() else REPORT
    if not is_as_logged(folder, name):
        raise InputError(
            f"The report is not the one in the log. Run `linkqa verify {folder.root}`."
        )
    return (folder / name).read_bytes()
