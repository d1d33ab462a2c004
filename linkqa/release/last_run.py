"""What the last run saw, and what a sweep asks, so that an idle release costs a few stat calls.

These notes are kept in the work area. Losing them costs one full run, and nothing else.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pydantic import Field, ValidationError

from linkqa.core.errors import InputError, check_each
from linkqa.core.saved import Saved
from linkqa.release.digests import digest_bytes, digest_input, fingerprint
from linkqa.release.folder import STATUS, WORK_AREA, Folder
from linkqa.release.log import read_log
from linkqa.release.pins import input_files, snapshot
from linkqa.release.transaction import interrupted
from linkqa.study.model import Study
from linkqa.tables.folders import parts

_LAST_RUN = "last-run.json"
_CUT_SHORT = "cut-short.txt"
_DIGESTS = "input-digests.json"

_Notes = TypeVar("_Notes", bound=Saved)


class Surroundings(Saved):
    """Fingerprints of all that a run reacts to."""

    settings: str
    inputs: list[str | None]
    inbox: str


class LastRun(Saved):
    """What a run saw as it began, what it could not accept, and a fingerprint of what it left."""

    seen: Surroundings | None = None
    left: str = ""
    problems: list[str] = Field(default_factory=list)
    refusal: str | None = None


class _KnownDigests(Saved):
    by_fingerprint: dict[str, str] = Field(default_factory=dict)


def surroundings(study: Study) -> Surroundings:
    """The settings, the inputs and the inbox as they are now."""
    files = input_files(study).values()
    settings = json.dumps(snapshot(study)) + study.resources.model_dump_json()
    return Surroundings(
        settings=digest_bytes(settings.encode()),
        inputs=[fingerprint(parts(path)) if path.exists() else None for path in files],
        inbox=_inbox(Folder(study.release_dir)),
    )


def note_run(folder: Folder, seen: Surroundings, problems: list[str], refusal: str | None) -> None:
    """Remember a run that began in the surroundings `seen`, and what it could not accept."""
    notes = LastRun(seen=seen, left=_left_behind(folder), problems=problems, refusal=refusal)
    _remember(folder.private / _LAST_RUN, notes)
    (folder.private / _LAST_RUN).touch()
    (folder.private / _CUT_SHORT).unlink(missing_ok=True)


def note_cut_short(folder: Folder, how: str, when: datetime) -> None:
    """Remember a run that failed or was cancelled, unless another has got to its end since."""
    notes = folder.private / _LAST_RUN
    with suppress(OSError):
        if not notes.exists() or notes.stat().st_mtime < when.timestamp():
            (folder.private / _CUT_SHORT).write_text(how, encoding="utf-8")


def cut_short(folder: Folder) -> str | None:
    """How the last run was cut short, as a sentence, if it was."""
    with suppress(FileNotFoundError):
        return (folder.private / _CUT_SHORT).read_text(encoding="utf-8")
    return None


def last_run(folder: Folder) -> LastRun:
    """The last run's notes, which are empty if there was none."""
    return _recall(folder.private / _LAST_RUN, LastRun)


def nothing_new(study: Study) -> bool:
    """Whether a run now would find exactly what the last one found."""
    folder = Folder(study.release_dir)
    notes = last_run(folder)
    if interrupted(folder) or notes.left != _left_behind(folder):
        return False
    return notes.seen == surroundings(study)


def inbox_has_changed(folder: Folder) -> bool:
    """Whether the inbox may hold something that no run has read."""
    seen = last_run(folder).seen
    return seen is None or seen.inbox != _inbox(folder)


@contextmanager
def keeping_idle(folder: Folder) -> Iterator[None]:
    """Make a change to the record that gives the next run nothing to do."""
    notes = last_run(folder)
    current = notes.left == _left_behind(folder)
    yield
    if current and notes.seen:
        note_run(folder, notes.seen, notes.problems, notes.refusal)


def input_digests(study: Study) -> dict[str, str]:
    """The SHA-256 of each input, by role. A file is read again only if it was touched."""
    found = _fingerprints_and_digests(study)
    known = _KnownDigests(by_fingerprint=dict(found.values()))
    if (private := Folder(study.release_dir).private).is_dir():
        _remember(private / _DIGESTS, known)
    return {role: digest for role, (_, digest) in found.items()}


def digest_ahead(study: Study) -> None:
    """Read now any input that a run in this process would have to. The run reports any fault."""
    with suppress(InputError, OSError):
        _fingerprints_and_digests(study)


def _fingerprints_and_digests(study: Study) -> dict[str, tuple[str, str]]:
    known = _recall(Folder(study.release_dir).private / _DIGESTS, _KnownDigests).by_fingerprint
    found = check_each(parts, input_files(study).values())
    files = {role: (fingerprint(found[path]), path) for role, path in input_files(study).items()}
    return {
        role: (current, known.get(current) or _digest_once(path, current))
        for role, (current, path) in files.items()
    }


@lru_cache
def _digest_once(path: Path, fingerprinted: str) -> str:
    return digest_input(path)


def _inbox(folder: Folder) -> str:
    return fingerprint(path for path in sorted(folder.inbox.rglob("*")) if not path.is_symlink())


def _left_behind(folder: Folder) -> str:
    """A fingerprint of the record and of the outbox, since a clerk may fill in a sheet there."""
    tops = [*folder.root.glob("*"), folder.outbox]
    paths = (path for top in tops if top.name != WORK_AREA for path in [top, *top.rglob("*")])
    return fingerprint(sorted(paths))


def _recall(path: Path, model: type[_Notes]) -> _Notes:
    # Notes that another version of linkqa wrote count as lost.
    with suppress(FileNotFoundError, ValidationError):
        return model.load(path)
    return model()


def _remember(path: Path, content: Saved) -> None:
    if _recall(path, type(content)) != content:
        draft = path.with_suffix(".draft")
        content.save(draft)
        draft.replace(path)


class Overdue(Saved):
    """A batch that has been out for too long, and the reviews that are awaited."""

    batch: int
    days: float
    outstanding: int


def still_arriving(study: Study, *, quiet_seconds: float) -> bool:
    """Whether an input was written to so lately that its writer may not have finished."""
    files = [part for path in input_files(study).values() if path.exists() for part in parts(path)]
    # A copy may keep the source's modified time, but never its change time.
    return any(time.time() - file.stat().st_ctime < quiet_seconds for file in files)


def newly_overdue(study: Study) -> Overdue | None:
    """The latest batch, the first time that it is found to be out for too long."""
    folder = Folder(study.release_dir)
    if not (folder / STATUS).exists():
        return None
    state = read_log(folder).state
    days = (datetime.now(UTC) - state.issued_at[-1]).total_seconds() / 86400
    told = folder.private / f"overdue-{len(state.batches)}"
    if days < study.review.overdue_days or told.exists():
        return None
    told.touch()
    return Overdue(batch=len(state.batches), days=round(days, 1), outstanding=state.outstanding)
