"""What a sweep asks of a release. An answer costs a few stat calls, or a read of the log."""

import time
from datetime import UTC, datetime

from linkqa.core.saved import Saved
from linkqa.release.folder import STATUS, Folder
from linkqa.release.log import read_log
from linkqa.release.pins import input_files
from linkqa.study.model import Study
from linkqa.tables.folders import parts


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
    days = (datetime.now(UTC) - datetime.fromisoformat(state.issued_at)).total_seconds() / 86400
    told = folder.private / f"overdue-{len(state.batches)}"
    if days < study.review.overdue_days or told.exists():
        return None
    told.touch()
    return Overdue(batch=len(state.batches), days=round(days, 1), outstanding=state.outstanding)
