"""All-or-nothing writes, so that a run can be killed at any moment and simply run again.

A step writes its files, and the log that names them, into a staging folder. One rename commits
that folder. Its files are then moved into place, and if the run dies meanwhile, the next run
finishes the moves. Staged files that were never committed are thrown away.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from linkqa.core.saved import Saved
from linkqa.release.access import restrict
from linkqa.release.digests import digest_file
from linkqa.release.folder import LOG, LOG_HEAD, OUTBOX, Folder
from linkqa.release.log import Actor, Log, read_log

_REMOVALS = "removals.json"

Event = TypeVar("Event", bound=Saved)


class _Removals(Saved):
    files: list[str]


class Transaction:
    """Files and log entries that reach the release together."""

    def __init__(self, folder: Folder, actor: Actor) -> None:
        self.log: Log = read_log(folder)
        self._folder = folder
        self._actor = actor
        self._staging = folder.private / "staging"
        self._digests: dict[str, str] = {}
        self._logged: set[str] = set()
        self._removals: list[str] = []

    def path(self, name: str) -> Path:
        """Where to write the file that the release will hold under this name."""
        path = self._staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def directory(self, name: str) -> Path:
        path = self.path(name)
        path.mkdir(exist_ok=True)
        return path

    def unlogged(self) -> dict[str, str]:
        """The digests of the files staged since the last entry, which must not change again."""
        names = [name for name in _files(self._staging) if name not in self._logged]
        for name in names:
            if name not in self._digests:
                self._digests[name] = digest_file(self._staging / name)
        return {name: self._digests[name] for name in names}

    def record(
        self, event: Event, *, inputs: dict[str, str] | None = None, removes: tuple[str, ...] = ()
    ) -> Event:
        """Log a step, whose outputs are the files that were staged since the last entry."""
        staged = self.unlogged()
        self._logged.update(staged)
        # Clerks may move or rename their sheets, so those are noted but not held to their digests.
        sheets = {name: staged.pop(name) for name in list(staged) if name.startswith(OUTBOX)}
        removed = [name for name in removes if name in self.log.files()]
        self._removals += removed
        self.log = self.log.append(
            event.model_copy(update={"sheets": sheets}) if sheets else event,
            actor=self._actor,
            inputs=inputs or {},
            outputs={**dict.fromkeys(removed), **staged},
        )
        return event

    def commit(self, group: str | None) -> None:
        self.path(LOG).write_bytes(b"".join(self.log.lines))
        self.path(LOG_HEAD).write_bytes(f"{self.log.head}\n".encode())
        _Removals(files=self._removals).save(self.path(_REMOVALS))
        for path in [*self._staging.rglob("*"), self._staging]:
            shared = path.is_relative_to(self._staging / OUTBOX)
            restrict(path, group if shared else None)
            _sync(path)
        self._staging.replace(self._folder.committed)
        _sync(self._folder.private)


@contextmanager
def transaction(folder: Folder, actor: Actor, *, group: str | None) -> Iterator[Transaction]:
    """Stage writes, and commit them if the block ends well. The caller holds the lock."""
    recover(folder)
    writes = Transaction(folder, actor)
    try:
        yield writes
        writes.commit(group)
    finally:
        recover(folder)


def interrupted(folder: Folder) -> bool:
    """Whether a commit still has files to move into place."""
    return folder.committed.exists()


def recover(folder: Folder) -> None:
    """Finish a committed transaction, and drop one that was not committed."""
    shutil.rmtree(folder.private / "staging", ignore_errors=True)
    committed = folder.committed
    if not committed.exists():
        return
    if (committed / _REMOVALS).exists():
        for name in _Removals.load(committed / _REMOVALS).files:
            (folder / name).unlink(missing_ok=True)
    _move_into(committed, folder.root)
    shutil.rmtree(committed)


def _move_into(source: Path, target: Path) -> None:
    # The log goes last, so that a reader without the lock finds every file that it names.
    for path in sorted(source.iterdir(), key=lambda path: (path.name in (LOG, LOG_HEAD), path)):
        place = target / path.name
        if path.is_dir() and place.is_dir():
            _move_into(path, place)
        elif path.name != _REMOVALS:
            path.replace(place)
    _sync(target)


def _files(root: Path) -> list[str]:
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
