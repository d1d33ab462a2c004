"""Proxies, Windows, disks without file modes, and names that Prefect cannot spell."""

import multiprocessing
import os
import re
import socket
import socketserver
import sys
import threading
from pathlib import Path

import pytest
from prefect.settings import temporary_settings
from typer.testing import CliRunner

from linkqa.cli.embedded import prefect_server as command_server
from linkqa.cli.main import app
from linkqa.core.errors import InputError
from linkqa.core.proxies import bypass_proxy
from linkqa.flows import server
from linkqa.lifecycle.advance import advance
from linkqa.study.load import load_study
from linkqa.tasks.markdown import artifact_key
from tests.support.linkage import write_linkage, write_study
from tests.support.ports import free_port
from tests.support.processes import linkqa


@pytest.fixture
def no_proxies(monkeypatch):
    kept = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    monkeypatch.setattr(os, "environ", kept)


@pytest.fixture
def proxy():
    """The port of a proxy that answers nothing, and the connections that it has had."""
    calls = []
    with socketserver.TCPServer(("127.0.0.1", 0), lambda *call: calls.append(call)) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        yield listener.server_address[1], calls
        listener.shutdown()


@pytest.mark.parametrize(
    ("name", "scheme"), [("http_proxy", "http"), ("Http_Proxy", "http"), ("ALL_PROXY", "socks5")]
)
def test_a_command_reaches_a_local_server_directly(prefect_server, no_proxies, proxy, name, scheme):
    port, calls = proxy
    os.environ[name] = f"{scheme}://127.0.0.1:{port}"
    with command_server():
        assert calls == []


def test_hosts_that_already_bypass_the_proxy_still_do(no_proxies):
    os.environ["NO_PROXY"] = "intranet.example, localhost"
    bypass_proxy("127.0.0.1", "localhost")
    assert (
        os.environ["no_proxy"] == os.environ["NO_PROXY"] == "intranet.example,localhost,127.0.0.1"
    )


def test_the_server_sends_each_answer_without_waiting_to_fill_a_packet():
    with (
        server._bound("127.0.0.1", 0) as bound,
        socket.create_connection(bound.getsockname()),
        bound.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.slow
def test_a_server_that_cannot_start_says_so(tmp_path):
    write_study(write_linkage(tmp_path))
    environment = {
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{tmp_path}",
    }
    ended = linkqa(
        "serve", "study.yaml", "--port", free_port(), cwd=tmp_path, environment=environment
    )
    assert ended.returncode == 1
    assert "server did not start" in ended.stderr


@pytest.mark.slow
def test_a_server_that_does_not_answer_in_time_is_stopped(tmp_path, monkeypatch, no_proxies):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    monkeypatch.setattr(server, "STARTUP_SECONDS", 0.001)
    others = set(multiprocessing.active_children())
    with (
        temporary_settings({"home": tmp_path}),
        pytest.raises(TimeoutError, match="gave no answer"),
        server.running_server("127.0.0.1", free_port()),
    ):
        pass
    assert set(multiprocessing.active_children()) <= others


@pytest.mark.parametrize("command", ["run", "review", "serve", "demo"])
def test_windows_is_refused_before_a_file_is_read(monkeypatch, command):
    runner = CliRunner()
    assert runner.invoke(app, [command, "--help"]).exit_code == 0
    monkeypatch.setattr(sys, "platform", "win32")
    assert "needs a POSIX system" in str(runner.invoke(app, [command, "absent.yaml"]).exception)


def _refuse(*_):
    raise PermissionError


@pytest.mark.parametrize("chmod", [lambda *_: None, _refuse])
def test_a_workspace_that_ignores_file_modes_gets_no_file(tmp_path, monkeypatch, chmod):
    study = load_study(write_study(write_linkage(tmp_path, persons=20)))
    monkeypatch.setattr(Path, "chmod", chmod)
    with pytest.raises(InputError, match=r"ignores file modes.*Set workspace"):
        advance(study)
    assert not [path for path in study.workspace.rglob("*") if path.is_file()]


def test_each_name_has_its_own_artifact_key_and_plain_ones_are_readable():
    names = ["перепись", "смерти", "人口", "a b", "a-b", "a_b", "a--b", "café", "cafè"]
    keys = [artifact_key(name, "1", "Estimates") for name in names]
    keys += [artifact_key("s", name, "Estimates") for name in names]
    keys += [artifact_key("s", "1", f"Regression {name}") for name in names]
    assert len(set(keys)) == len(keys)
    assert all(re.fullmatch("[a-z0-9-]+", key) for key in keys)
    assert artifact_key("a-b", "2026-Q3", "Review progress") == "a-b-2026-q3-review-progress"


def test_init_does_not_drop_all_but_the_last_of_several_record_files():
    ran = CliRunner().invoke(app, ["init", "pairs.csv", "--left", "a.csv", "--left", "b.csv"])
    assert "Stack them in one file" in str(ran.exception)
