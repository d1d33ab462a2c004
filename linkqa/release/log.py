"""The log: one JSON line for each step, chained so that no line can change unnoticed.

A line holds the SHA-256 of the line before it, and log.head holds that of the last line.
"""

import getpass
import json
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from linkqa.core.errors import DamagedReleaseError
from linkqa.core.json_object import Json
from linkqa.core.version import __version__
from linkqa.release.digests import digest_bytes
from linkqa.release.folder import LOG, LOG_HEAD, Folder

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


@dataclass(frozen=True)
class Entry:
    """One step. `outputs` maps each file that it wrote to its digest, or to None if removed."""

    number: int
    time: str
    step: str
    actor: str
    prefect_run: str | None
    details: Json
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

    def of(self, *steps: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.step in steps]

    def last(self, *steps: str) -> int:
        """The number of the latest entry for any of these steps, or 0."""
        return max((entry.number for entry in self.of(*steps)), default=0)

    def files(self) -> dict[str, str]:
        """Every file that the record should now hold, with its digest."""
        latest = {name: sha for entry in self.entries for name, sha in entry.outputs.items()}
        return {name: sha for name, sha in latest.items() if sha is not None}

    def append(
        self,
        step: str,
        *,
        actor: Actor,
        details: Json,
        inputs: dict[str, str],
        outputs: dict[str, str | None],
    ) -> "Log":
        """This log with one more entry. Nothing is written."""
        entry = Entry(
            number=len(self.entries) + 1,
            time=now(),
            step=step,
            actor=actor.user,
            prefect_run=actor.prefect_run,
            details=details,
            inputs=inputs,
            outputs=outputs,
            software=_software(),
            previous=self.head,
        )
        line = json.dumps(asdict(entry), allow_nan=False).encode() + b"\n"
        return Log((*self.lines, line), (*self.entries, Entry(**json.loads(line))))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_log(folder: Folder) -> Log:
    """The folder's log, which is empty before the first run. A broken chain is an error."""
    if not folder.started and not (folder / LOG_HEAD).exists():
        return Log()
    # A commit moves the head into place and then the log, and a reader may come between the two.
    for path in (folder / LOG, folder.committed / LOG, folder / LOG):
        with suppress(FileNotFoundError):
            lines = path.read_bytes().splitlines(keepends=True)
            log = Log(tuple(lines), tuple(_chained(lines)))
            if (folder / LOG_HEAD).read_bytes() == f"{log.head}\n".encode():
                return log
    raise DamagedReleaseError(
        f"{LOG} does not end with the line that {LOG_HEAD} names: the log was cut short or "
        "extended, or its last line or its head was changed or removed."
    )


def _chained(lines: Sequence[bytes]) -> list[Entry]:
    entries, previous = [], NO_LINE
    for number, line in enumerate(lines, start=1):
        try:
            entry = Entry(**json.loads(line))
        except (ValueError, TypeError):
            raise DamagedReleaseError(f"{LOG}: line {number} is not a log entry.") from None
        if (entry.number, entry.previous) != (number, previous):
            raise DamagedReleaseError(
                f"{LOG}: line {number} does not follow from the line before it, so a line was "
                "changed, removed or added there."
            )
        entries.append(entry)
        previous = digest_bytes(line)
    return entries


@cache
def _software() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"linkqa": __version__, "python": platform.python_version(), **libraries}
