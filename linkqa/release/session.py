"""A release that is open for writing. One process at a time holds it, by an OS file lock."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from linkqa.release.access import make_folder
from linkqa.release.folder import Folder
from linkqa.release.log import Actor, Log, read_log
from linkqa.release.pins import read_pins
from linkqa.release.state import ReleaseState
from linkqa.release.transaction import Transaction, recover, transaction
from linkqa.study.model import Study

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Release:
    """A study's release while this process holds its lock.

    `given` is what the study file says, with the release's own defaults for what it leaves out.
    """

    given: Study
    actor: Actor

    @property
    def folder(self) -> Folder:
        return Folder(self.given.release_dir)

    @property
    def log(self) -> Log:
        return read_log(self.folder)

    @property
    def state(self) -> ReleaseState:
        return self.log.state

    @property
    def study(self) -> Study:
        """The settings in force."""
        return self.state.in_force(self.given)

    def transaction(self) -> AbstractContextManager[Transaction]:
        return transaction(self.folder, self.actor, group=self.given.review.group)


@contextmanager
def open_release(study: Study, *, prefect_run: str | None = None) -> Iterator[Release]:
    """Take the lock, waiting for it if need be, and finish what an interrupted run left."""
    folder = Folder(study.release_dir)
    make_folder(folder)
    lock = _lock(folder)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _logger.info("Another run is working on this release. Waiting for it to end.")
        lock.acquire()
    try:
        recover(folder)
        shutil.rmtree(folder.scratch, ignore_errors=True)
        folder.scratch.mkdir()
        if folder.started:
            read_pins(folder)
        yield Release(read_log(folder).state.as_begun(study), Actor(prefect_run=prefect_run))
    finally:
        shutil.rmtree(folder.scratch, ignore_errors=True)
        lock.release()


def is_held(folder: Folder) -> bool:
    """Whether a run is working on the release at this moment."""
    if not folder.private.is_dir():
        return False
    try:
        with _lock(folder).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _lock(folder: Folder) -> FileLock:
    return FileLock(folder.private / "lock", mode=0o600)
