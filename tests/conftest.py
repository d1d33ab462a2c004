import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import linkqa  # noqa: F401  Switches telemetry off before any test imports Prefect.
from tests.support.ports import free_port

# Tests must never reach the developer's own Prefect server or database.
for name in [name for name in os.environ if name.startswith("PREFECT_API")]:
    del os.environ[name]
os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="linkqa-prefect-")
atexit.register(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)
# Two test processes share the machine, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# As the command line does, since the default spends much of a run on scanning the libraries.
gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it needs a real linkage, a Prefect server or a browser."""
    for item in items:
        if {"linkages", "prefect_server", "browser"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def linkages():
    """The folder of real linkages with known truth."""
    folder = os.environ.get("LINKQA_TEST_DATA")
    if not folder:
        pytest.skip("LINKQA_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def prefect_server():
    """One real server for the session, and the environment that makes a command its client."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    from linkqa.flows.server import running_server

    with running_server("127.0.0.1", free_port()) as server:
        password = Path(server.password_source).read_text().strip()
        yield {"PREFECT_API_URL": f"{server.address}/api", "PREFECT_API_AUTH_STRING": password}
        APILogWorker.drain_all(timeout=10)
        EventsWorker.drain_all(timeout=10)
