"""Signs of life from a long pass over the pairs, in the terminal and in Prefect."""

import contextvars
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact

from linkqa.tasks.step import say

EVERY_SECONDS = 5.0


@contextmanager
def showing_progress(stage: str, share_done: Callable[[], float | None]) -> Iterator[None]:
    """Report on the block while it runs. One that ends within a few seconds reports nothing."""
    ended, began = threading.Event(), time.monotonic()

    def report() -> None:
        bar = None
        while not ended.wait(EVERY_SECONDS):
            share = share_done()
            done = "" if share is None else f", {share:.0%} of the current pass"
            say(f"{stage}: {time.monotonic() - began:.0f} s{done}")
            bar = bar or cast(UUID, create_progress_artifact(0.0, description=stage))
            update_progress_artifact(bar, 100 * (share or 0))
        if bar:
            update_progress_artifact(bar, 100.0)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(report,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
