"""Where things are in a release folder.

Everything outside the work area is the *record*: each of its files is named in the log with its
SHA-256. The work area is where clerks and runs leave things that prove nothing.
"""

from dataclasses import dataclass
from pathlib import Path

from linkqa.core.saved import Saved
from linkqa.results.inputs import InputDigest

LOG = "log.jsonl"
LOG_HEAD = "log.head"
PINS = "release.json"
STATUS = "status.json"
RESULTS = "results.json"
REPORT = "report.html"
MANIFEST = "manifest.json"
SAMPLE = "sample.parquet"
PREDICTORS = "predictors.json"
WORK_AREA = "review"
OUTBOX = f"{WORK_AREA}/outbox"


def numbered(kind: str, number: int) -> str:
    """The name of one of a series, such as revisions/0002."""
    return f"{kind}/{number:04d}"


def revision_file(revision: int, name: str) -> str:
    """The name of a file of a revision."""
    return f"{numbered('revisions', revision)}/{name}"


def signed_report_name(revision: int) -> str:
    """The name of the copy of a revision's report that shows its seal."""
    return f"{numbered('seals', revision)}.html"


def seal_name(revision: int) -> str:
    """The name of a revision's seal."""
    return f"{numbered('seals', revision)}.json"


@dataclass(frozen=True)
class Folder:
    """The paths of one release."""

    root: Path

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    @property
    def outbox(self) -> Path:
        return self / OUTBOX

    @property
    def inbox(self) -> Path:
        return self / WORK_AREA / "inbox"

    @property
    def private(self) -> Path:
        """The owner's corner of the work area: the lock, staged writes, spills and tracebacks."""
        return self / WORK_AREA / ".run"

    @property
    def scratch(self) -> Path:
        """Temporary files, which may hold personal data. Emptied whenever the lock is taken."""
        return self.private / "scratch"

    @property
    def committed(self) -> Path:
        """A transaction's files, between its commit and their move into place."""
        return self.private / "committed"

    @property
    def started(self) -> bool:
        return (self / LOG).exists()


class Pins(Saved):
    """release.json: what the first run fixed. Review ids derive from `review_key`."""

    format_version: int
    name: str
    release: str
    seed: int
    draw_version: int
    estimator_version: int
    review_key: str
    inputs: dict[str, InputDigest]


class Manifest(Saved):
    """manifest.json: the digest of every file behind a revision, and of the log up to it."""

    format_version: int
    revision: int
    log_head: str
    files: dict[str, str]
