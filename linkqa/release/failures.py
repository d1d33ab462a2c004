"""Errors that we did not foresee. Their text may quote a record, so it stays in the release."""

import traceback

from linkqa.release.folder import Folder
from linkqa.release.log import now

TRACEBACKS = "tracebacks.txt"


def keep_traceback(folder: Folder, failure: BaseException) -> str:
    """Keep the full traceback for the owner, and return a message that is safe anywhere."""
    cause = type(failure).__name__
    if isinstance(failure, OSError) and failure.strerror:
        cause = failure.strerror
    path = folder.private / TRACEBACKS
    try:
        with path.open("a", encoding="utf-8") as file:
            file.writelines([f"{now()}\n", *traceback.format_exception(failure), "\n"])
    except OSError:
        return f"{cause}. The details could not be saved in {folder.root}."
    return f"{cause}. The details are in {path.relative_to(folder.root)} in the release folder."
