"""The process of Prefect's server. It lasts until its standard input closes, and no longer.

Ctrl-C and service managers signal a whole process group. If the server stopped then, the runs that
are winding up would retry their last calls to it for minutes. So it leaves those signals to the
process that started it, whose end closes the pipe even if that process is killed outright.
"""

import gc
import os
import socket
import sys
import threading
from types import FrameType

import uvicorn


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Pass over SIGINT and SIGTERM."""

    def exit_with_parent(self) -> None:
        os.read(sys.stdin.fileno(), 1)
        self.should_exit = True


def _serve(application: str, descriptor: int) -> None:
    """Serve on a socket that the parent has bound."""
    # Starting makes a great many lasting objects, which the collector would scan again and again.
    gc.set_threshold(200_000)
    # The UI holds connections open, which would otherwise hold up the exit.
    config = uvicorn.Config(
        application, factory=True, log_level="error", timeout_graceful_shutdown=2
    )
    server = _Server(config)
    threading.Thread(target=server.exit_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=descriptor)])
    gc.freeze()


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))
