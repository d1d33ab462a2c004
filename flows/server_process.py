"""The process of Prefect's server. It lasts until its pipe from the parent closes, and no longer.

Ctrl-C and service managers signal a whole process group. If the server stopped then, the runs that
are winding up would retry their last calls to it for minutes. So it leaves those signals to the
process that started it, whose end closes the pipe even if that process is killed outright.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from types import FrameType

from linkqa.core.safe_path import safe_path


@contextmanager
def serving(application: str, bound: socket.socket, settings: Mapping[str, str]) -> Iterator[None]:
    """Serve an application on a socket, with these variables added to its environment."""
    # A fork has Prefect already imported, which saves seconds. It is safe only with one thread.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    processes = (
        multiprocessing.get_context("fork") if can_fork else multiprocessing.get_context("spawn")
    )
    far, near = processes.Pipe(duplex=False)
    process = processes.Process(target=_serve, args=(application, bound, settings, far, near))
    with bound, far, safe_path():
        process.start()
    try:
        yield
    finally:
        near.close()
        process.join(10)
        process.kill()
        process.join()


def _serve(
    application: str,
    bound: socket.socket,
    settings: Mapping[str, str],
    pipe: Connection,
    parents_end: Connection,
) -> None:
    parents_end.close()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # Starting makes a great many lasting objects, which the collector would scan again and again.
    gc.freeze()
    gc.set_threshold(500_000)
    os.environ.update(settings)
    import uvicorn
    from prefect.context import refresh_global_settings_context

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            """Pass over SIGINT and SIGTERM."""

    def exit_with_parent() -> None:
        with suppress(EOFError):
            pipe.recv()
        server.should_exit = True

    refresh_global_settings_context()
    # The UI holds connections open, which would otherwise hold up the exit.
    server = Server(
        uvicorn.Config(application, factory=True, log_level="error", timeout_graceful_shutdown=2)
    )
    threading.Thread(target=exit_with_parent, daemon=True).start()
    server.run([bound])
    gc.freeze()
