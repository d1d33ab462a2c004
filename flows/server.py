"""A Prefect server for one machine. By default it would have no password and trust any origin."""

import base64
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from filelock import FileLock
from prefect.settings import get_current_settings, temporary_settings

from linkqa.core.errors import InputError
from linkqa.core.proxies import EVERY_HOST, bypass_proxy
from linkqa.flows.server_process import serving

STARTUP_SECONDS = 300
"""A first start builds Prefect's database, and a busy machine can miss Prefect's limit of 20 s."""

_PASSWORD_SETTING = "PREFECT_SERVER_API_AUTH_STRING"


@dataclass(frozen=True)
class Server:
    """Where the UI is, and the setting or file that holds its password."""

    address: str
    password_source: str


@contextmanager
def running_server(host: str, port: int) -> Iterator[Server]:
    """Run a server with its UI. Within the block, this process and its children are its clients."""
    settings = get_current_settings()
    settings.home.mkdir(parents=True, exist_ok=True)
    if settings.server.api.auth_string:
        password, source = settings.server.api.auth_string.get_secret_value(), _PASSWORD_SETTING
    else:
        file = settings.home / "linkqa-password"
        password, source = _kept_password(file), str(file)
    reached = f"{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
    address = f"http://{reached}"
    server = {
        _PASSWORD_SETTING: password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_SERVER_UI_API_URL": "/api",
        # By default the UI is unpacked inside Prefect's package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(settings.home / "linkqa-ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default an hour of future sweeps would head the list of runs.
        "PREFECT_SERVER_SERVICES_SCHEDULER_MIN_SCHEDULED_TIME": "PT2M",
        "PREFECT_SERVER_SERVICES_SCHEDULER_MIN_RUNS": "2",
    }
    with serving("linkqa.flows.reports:create_app", _bound(host, port), server):
        _await_answer(reached, password)
        # The server keeps the proxy, for the notifications that its automations send.
        bypass_proxy(EVERY_HOST)
        with _as_client_of(reached, password):
            yield Server(address, source)


@contextmanager
def embedded_server(meanwhile: Callable[[], None]) -> Iterator[None]:
    """Run a server with no UI, for this process alone. `meanwhile` is done while it starts."""
    settings, bound = get_current_settings(), _bound("127.0.0.1", 0)
    settings.home.mkdir(parents=True, exist_ok=True)
    reached = f"127.0.0.1:{bound.getsockname()[1]}"
    # Even on loopback, any other user or web page could otherwise read from it and write to it.
    password = f"linkqa:{secrets.token_urlsafe()}"
    server = settings.to_environment_variables(exclude_unset=True) | {
        _PASSWORD_SETTING: password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_UI_ENABLED": "0",
        "PREFECT__SERVER_EPHEMERAL": "1",
    }
    with ExitStack() as running:
        # Two servers that start together would both try to build the database.
        with FileLock(settings.home / "linkqa-start.lock"):
            running.enter_context(serving("prefect.server.api.server:create_app", bound, server))
            running.enter_context(_as_client_of(reached, password))
            _await_answer(reached, password, meanwhile)
        yield


def _as_client_of(address: str, password: str) -> AbstractContextManager[object]:
    return temporary_settings({"api.url": f"http://{address}/api", "api.auth_string": password})


def _kept_password(path: Path) -> str:
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(f"operator:{secrets.token_urlsafe(18)}\n")
    return path.read_text().strip()


def _bound(host: str, port: int) -> socket.socket:
    """A socket that holds its port, on which requests wait until the server is ready."""
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # Without this, each response's body waits some 40 ms for its header to be acknowledged.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        bound.bind((host, port))
        bound.listen()
    except OSError as failure:
        bound.close()
        raise InputError(
            f"Cannot listen on {host}:{port}: {failure.strerror}. Choose another --port or --host."
        ) from None
    return bound


def _await_answer(
    address: str, password: str, meanwhile: Callable[[], None] = lambda: None
) -> None:
    """A server is slow to route its first request, so that is sent before `meanwhile` is done."""
    headers = {"Authorization": f"Basic {base64.b64encode(password.encode()).decode()}"}
    with closing(HTTPConnection(address, timeout=STARTUP_SECONDS)) as connection:
        with _start_failures():
            connection.request("GET", "/api/admin/version", headers=headers)
        meanwhile()
        with _start_failures():
            connection.getresponse().read()


@contextmanager
def _start_failures() -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        raise ChildProcessError("Prefect's server did not start. Its reason is above.") from None
    except TimeoutError:
        raise TimeoutError(
            f"Prefect's server gave no answer in {STARTUP_SECONDS} s, and was stopped. "
            "Check that its database can be reached, and that no other server holds it."
        ) from None
