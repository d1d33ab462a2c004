"""Advancing the release when the page's batch is done, so that no clerk waits for an operator."""

import logging
import threading
import time
from collections.abc import Callable

from linkqa.release.last_run import inbox_has_changed
from linkqa.review.page.desk import Desk

_TICK_SECONDS = 1.0
_RETRY_SECONDS = 300.0
_logger = logging.getLogger(__name__)


class Advancer:
    """Calls `run` whenever a batch is done and the inbox has something that no run has read.

    `run` advances the release, and says whether all went well.
    """

    def __init__(self, desk: Desk, run: Callable[[], bool]) -> None:
        self._desk, self._run = desk, run
        self._running, self._not_before = False, 0.0

    @property
    def is_coming(self) -> bool:
        """Whether a run is under way, or about to begin."""
        return self._running or self._is_due()

    def watch(self, stop: threading.Event) -> None:
        """Keep the release advancing until `stop` is set."""
        while not stop.wait(_TICK_SECONDS):
            try:
                # The second look leaves a clerk a moment in which to undo the batch's last verdict.
                if self._is_due() and not stop.wait(_TICK_SECONDS) and self._is_due():
                    self._advance()
            except OSError as fault:
                _logger.error("The release could not be advanced: %s", fault)
                self._not_before = time.monotonic() + _RETRY_SECONDS

    def _is_due(self) -> bool:
        rested = time.monotonic() >= self._not_before
        return rested and self._desk.batch_is_done() and inbox_has_changed(self._desk.folder)

    def _advance(self) -> None:
        self._running = True
        try:
            if not self._run() and self._is_due():
                self._not_before = time.monotonic() + _RETRY_SECONDS
        finally:
            self._running = False
