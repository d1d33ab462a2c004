"""What the last run saw, so that an idle release costs a few stat calls and no reading.

These notes are kept in the work area. Losing them costs one full run, and nothing else.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.release.digests import digest_bytes, digest_input, fingerprint
from linkqa.release.folder import WORK_AREA, Folder, read_json, write_json
from linkqa.release.pins import input_files, snapshot
from linkqa.release.transaction import interrupted
from linkqa.study.model import Study
from linkqa.tables.folders import parts

_LAST_RUN = "last-run.json"
_DIGESTS = "input-digests.json"


def surroundings(study: Study) -> Json:
    """Marks of all that a run reacts to: the settings, the inputs and the inbox."""
    files = input_files(study).values()
    return {
        "settings": digest_bytes(json.dumps(snapshot(study)).encode()),
        "resources": study.resources.model_dump(mode="json"),
        "inputs": [fingerprint(parts(path)) if path.exists() else None for path in files],
        "inbox": _inbox(Folder(study.release_dir)),
    }


def note_run(folder: Folder, seen: Json, *, problems: list[str], refusal: str | None) -> None:
    """Remember a run that began in the surroundings `seen`, and what it could not accept."""
    notes = {"seen": seen, "left": _left_behind(folder), "problems": problems, "refusal": refusal}
    _remember(folder.private / _LAST_RUN, notes)


def last_run(folder: Folder) -> Json:
    return _recall(folder.private / _LAST_RUN)


def nothing_new(study: Study) -> bool:
    """Whether a run now would find exactly what the last one found."""
    folder = Folder(study.release_dir)
    notes = last_run(folder)
    return (
        not interrupted(folder)
        and notes.get("left") == _left_behind(folder)
        and notes.get("seen") == surroundings(study)
    )


def inbox_has_changed(folder: Folder) -> bool:
    return bool(last_run(folder).get("seen", {}).get("inbox") != _inbox(folder))


@contextmanager
def keeping_idle(folder: Folder) -> Iterator[None]:
    """Make a change to the record that gives the next run nothing to do."""
    notes = last_run(folder)
    current = notes.get("left") == _left_behind(folder)
    yield
    if current:
        _remember(folder.private / _LAST_RUN, notes | {"left": _left_behind(folder)})


def input_digests(study: Study) -> dict[str, str]:
    """The SHA-256 of each input, by role. A file is read again only if it was touched."""
    found = _marked_digests(study)
    _remember(Folder(study.release_dir).private / _DIGESTS, dict(found.values()))
    return {role: digest for role, (_, digest) in found.items()}


def digest_ahead(study: Study) -> None:
    """Read now any input that a run in this process would have to. The run reports any fault."""
    with suppress(InputError, OSError):
        _marked_digests(study)


def _marked_digests(study: Study) -> dict[str, tuple[str, str]]:
    known = _recall(Folder(study.release_dir).private / _DIGESTS)
    marks = {role: (fingerprint(parts(path)), path) for role, path in input_files(study).items()}
    return {
        role: (mark, known.get(mark) or _digest_as_marked(path, mark))
        for role, (mark, path) in marks.items()
    }


@lru_cache
def _digest_as_marked(path: Path, mark: str) -> str:
    return digest_input(path)


def _inbox(folder: Folder) -> str:
    return fingerprint(path for path in sorted(folder.inbox.rglob("*")) if not path.is_symlink())


def _left_behind(folder: Folder) -> str:
    """A mark of the record, and of the outbox, where a clerk may fill in a sheet as it lies."""
    tops = [*folder.root.glob("*"), folder.outbox]
    paths = (path for top in tops if top.name != WORK_AREA for path in [top, *top.rglob("*")])
    return fingerprint(sorted(paths))


def _recall(path: Path) -> Json:
    return read_json(path) if path.exists() else {}


def _remember(path: Path, content: Json) -> None:
    if _recall(path) != content:
        draft = path.with_suffix(".draft")
        write_json(draft, content)
        draft.replace(path)
