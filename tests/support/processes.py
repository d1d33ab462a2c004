"""Commands and servers in processes of their own."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent

# Python imports this at start-up, in the command and in every process that the command starts.
_WATCH_CONNECTIONS = """
import sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if event.startswith("socket.get") else arguments[1]
        host = address[0] if isinstance(address, tuple) else address
        with open({log!r}, "a") as log:
            print(host.decode() if isinstance(host, bytes) else host, file=log)

sys.addaudithook(note)
"""


def linkqa(*arguments, cwd, environment=None):
    return subprocess.run(
        [BIN / "linkqa", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
    )


@contextlib.contextmanager
def running(program, *arguments, cwd, environment, log):
    """A program in the background. It and its children are killed outright when the block ends."""
    with log.open("a") as output:
        process = subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def commands_in_group(group):
    """The command line of each process in a process group."""
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getpgid(int(path.name)) == group:
                yield (path / "cmdline").read_text()


def watch_connections(folder):
    """An environment that notes each host that Python looks up or reaches, and how to read them."""
    folder.mkdir()
    log = folder / "hosts.txt"
    (folder / "sitecustomize.py").write_text(_WATCH_CONNECTIONS.format(log=str(log)))
    # The product must switch telemetry off itself, so the command does not inherit the tests' say.
    unset = {"DO_NOT_TRACK": "0", "PREFECT_SERVER_ANALYTICS_ENABLED": "true"}
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, **unset}, lambda: set(log.read_text().split())
