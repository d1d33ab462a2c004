"""The log: one JSON line for each step, chained so that no line can change unnoticed.

A line holds the SHA-256 of the line before it, and log.head holds that of the last line.
"""

import getpass
import json
import platform
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from importlib.metadata import version

from linkqa.core.errors import DamagedReleaseError
from linkqa.core.saved import Saved
from linkqa.core.version import __version__
from linkqa.release import formats
from linkqa.release.digests import digest_bytes
from linkqa.release.events import STEP_NAMES, Completed
from linkqa.release.folder import LOG, LOG_HEAD, Folder
from linkqa.release.state import ReleaseState

NO_LINE = "0" * 64
_LIBRARIES = (
    "duckdb",
    "great-expectations",
    "numpy",
    "pandas",
    "prefect",
    "pyarrow",
    "scipy",
    "statsmodels",
)


@dataclass(frozen=True)
class Actor:
    """The account that runs a step, and the Prefect flow run that it belongs to."""

    user: str = field(default_factory=getpass.getuser)
    prefect_run: str | None = None


class Entry(Saved):
    """One line, which has these keys in every format. The format's reader types its `details`.

    `outputs` maps each file that the step wrote to its digest, or to None if it was removed.
    """

    number: int
    time: str
    step: str
    actor: str
    prefect_run: str | None
    details: formats.Logged
    inputs: dict[str, str]
    outputs: dict[str, str | None]
    software: dict[str, str]
    previous: str


@dataclass(frozen=True)
class Log:
    """The entries, and the lines that they were read from."""

    lines: tuple[bytes, ...] = ()
    entries: tuple[Entry, ...] = ()

    @property
    def head(self) -> str:
        return digest_bytes(self.lines[-1]) if self.lines else NO_LINE

    @cached_property
    def events(self) -> tuple[Saved, ...]:
        """What each entry says, as read by the reader of the format that the first one names."""
        first = self.entries[0].details if self.entries else {}
        read, events = formats.reader(first.get("format_version", 1)), []
        for entry in self.entries:
            try:
                events.append(read(entry.step, entry.details))
            except (KeyError, ValueError):
                raise DamagedReleaseError(
                    f"{LOG}: line {entry.number} is not a step that this linkqa knows. If a newer "
                    "linkqa wrote it, upgrade."
                ) from None
        return tuple(events)

    @cached_property
    def state(self) -> ReleaseState:
        """Where the release stands at the end of this log."""
        state = ReleaseState()
        for entry, event in zip(self.entries, self.events, strict=True):
            state = state.after(event, entry.time)
        return state

    def at_each_revision(self) -> Iterator["Log"]:
        """The log as it stood when each revision was published."""
        for end, event in enumerate(self.events, start=1):
            if isinstance(event, Completed):
                yield Log(self.lines[:end], self.entries[:end])

    def files(self) -> dict[str, str]:
        """Every file that the record should now hold, with its digest."""
        latest = {name: sha for entry in self.entries for name, sha in entry.outputs.items()}
        return {name: sha for name, sha in latest.items() if sha is not None}

    def append(
        self, event: Saved, *, actor: Actor, inputs: dict[str, str], outputs: dict[str, str | None]
    ) -> "Log":
        """This log with one more entry. Nothing is written."""
        entry = Entry(
            number=len(self.entries) + 1,
            time=now(),
            step=STEP_NAMES[type(event)],
            actor=actor.user,
            prefect_run=actor.prefect_run,
            details=event.as_json(),
            inputs=inputs,
            outputs=outputs,
            software=_software(),
            previous=self.head,
        )
        line = json.dumps(entry.as_json(), allow_nan=False).encode() + b"\n"
        return Log((*self.lines, line), (*self.entries, entry))


def now() -> str:
    """The time in UTC, as the log writes it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_log(folder: Folder) -> Log:
    """The folder's log, which is empty before the first run. A broken chain is an error."""
    if not folder.started and not (folder / LOG_HEAD).exists():
        return Log()
    # A commit moves the head into place and then the log, and a reader may come between the two.
    for path in (folder / LOG, folder.committed / LOG, folder / LOG):
        with suppress(FileNotFoundError):
            log = _chained(path.read_bytes())
            if (folder / LOG_HEAD).read_bytes() == f"{log.head}\n".encode():
                return log
    raise DamagedReleaseError(
        f"{LOG} does not end with the line that {LOG_HEAD} names: the log was cut short or "
        "extended, or its last line or its head was changed or removed."
    )


# Each step reads the log afresh, and one that has not grown keeps its folded state.
@lru_cache(maxsize=8)
def _chained(content: bytes) -> Log:
    lines = content.splitlines(keepends=True)
    entries, previous = [], NO_LINE
    for number, line in enumerate(lines, start=1):
        try:
            entry = Entry.model_validate_json(line, strict=True)
        except ValueError:
            raise DamagedReleaseError(f"{LOG}: line {number} is not a log entry.") from None
        if (entry.number, entry.previous) != (number, previous):
            raise DamagedReleaseError(
                f"{LOG}: line {number} does not follow from the line before it, so a line was "
                "changed, removed or added there."
            )
        entries.append(entry)
        previous = digest_bytes(line)
    return Log(tuple(lines), tuple(entries))


@cache
def _software() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"linkqa": __version__, "python": platform.python_version(), **libraries}
