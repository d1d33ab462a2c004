"""What a sweep asks of a release. An answer costs a few stat calls, or a read of the log."""

import time
from datetime import UTC, datetime

from linkqa.core.json_object import Json
from linkqa.release.folder import STATUS, Folder, read_json
from linkqa.release.log import read_log
from linkqa.release.pins import input_files
from linkqa.study.model import Study
from linkqa.tables.folders import parts


def still_arriving(study: Study, *, quiet_seconds: float) -> bool:
    """Whether an input was written to so lately that its writer may not have finished."""
    files = [part for path in input_files(study).values() if path.exists() for part in parts(path)]
    # A copy may keep the source's modified time, but never its change time.
    return any(time.time() - file.stat().st_ctime < quiet_seconds for file in files)


def newly_overdue(study: Study) -> Json | None:
    """The latest batch, the first time that it is found to be out for too long."""
    folder = Folder(study.release_dir)
    if not (folder / STATUS).exists():
        return None
    batches = read_log(folder).of("issue")
    days = (datetime.now(UTC) - datetime.fromisoformat(batches[-1].time)).total_seconds() / 86400
    told = folder.private / f"overdue-{len(batches)}"
    if days < study.review.overdue_days or told.exists():
        return None
    told.touch()
    outstanding = read_json(folder / STATUS)["outstanding"]
    return {"batch": len(batches), "days": round(days, 1), "outstanding": outstanding}
