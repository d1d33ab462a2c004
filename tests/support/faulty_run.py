"""Takes a release through its lifecycle under a fault, in a process of its own."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

from linkqa.lifecycle.advance import advance
from linkqa.release.folder import Folder
from linkqa.study.load import load_study
from tests.support.returns import finish, return_sheets

WRITES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "shutil.copyfile"}


def is_write(event, arguments):
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    return event in WRITES


def copy_workspace(study, to):
    """Other threads may remove temporary files meanwhile. Nothing else may go missing."""
    try:
        shutil.copytree(study.workspace, to)
    except shutil.Error as error:
        scratch = Folder(study.release_dir).scratch
        assert all(Path(source).is_relative_to(scratch) for source, *_ in error.args[0])


def kill_at_every_write(study, truth, corpses):
    """Before each write, keep a copy of the workspace: it is all that a kill there would leave."""
    numbers, watching = itertools.count(), []

    def keep_copy(event, arguments):
        # Other threads write only temporary files, and the run does not wait for their copies.
        is_main = threading.current_thread() is threading.main_thread()
        if watching and is_main and is_write(event, arguments) and study.workspace.exists():
            watching.clear()
            copy_workspace(study, corpses / f"{next(numbers):05d}")
            watching.append(True)

    def watched(study):
        watching.append(True)
        status = advance(study)
        watching.clear()
        return status

    sys.addaudithook(keep_copy)
    finish(study, truth, watched)


def kill_while_committing(study, truth):
    def die(event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith("log.head"):
            os.kill(os.getpid(), signal.SIGKILL)

    advance(study)
    return_sheets(study, truth)
    sys.addaudithook(die)
    advance(study)


def fill_the_disk(study, truth):
    """Give each run a full disk, and then a little more room each time that it fails."""
    disk = study.workspace
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "none", disk], check=True)
    failures = []

    def cramped(study):
        for room in (0, 8, 24, 64, 256, 8192):
            filler = disk / "filler"
            filler.write_bytes(bytes(max(0, shutil.disk_usage(disk).free - room * 1024)))
            try:
                return advance(study)
            except OSError as failure:
                assert "No space left" in str(failure)
                failures.append(failure)
            finally:
                filler.unlink()
        raise AssertionError("the run failed with room to spare")

    finish(study, truth, cramped)
    assert len(failures) > 8
    shutil.copytree(disk, disk.with_name("saved"))


def simulate(study, truth):
    advance(study, truth=truth)


def on_one_day():
    """Results hold their date, and midnight may fall between two runs that are compared."""
    return mock.patch("linkqa.lifecycle.results.now", lambda: "2027-01-01T00:00:00+00:00")


def meet(fault, path, *rest):
    with on_one_day():
        fault(load_study(path), path.parent / "truth.csv", *rest)


# A small disk needs a mount namespace, and so a process that `unshare` starts.
if __name__ == "__main__":
    meet(fill_the_disk, Path(sys.argv[1]))
