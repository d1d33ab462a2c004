import errno
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from linkqa.core.errors import InputError
from linkqa.frame.engine import disk_columns
from linkqa.frame.inputs.session import open_session
from tests.support.frames import make_study

INPUTS = {"links": "links.csv"}
WIDE = "SELECT md5(range::VARCHAR) AS text, range FROM range(1_500_000)"


def test_what_does_not_fit_in_memory_spills_into_a_private_folder_that_is_removed(tmp_path):
    study = make_study(
        tmp_path, INPUTS, resources={"memory": "40 mb", "threads": 1, "spill": "fast"}
    )
    with open_session(study, tmp_path / "scratch") as session:
        assert session.store("wide", WIDE) == 1_500_000
        [folder] = (tmp_path / "fast").iterdir()
        assert any(path.is_file() for path in folder.rglob("*"))
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert not list((tmp_path / "fast").iterdir())


def test_too_little_memory_names_the_setting(tmp_path):
    study = make_study(tmp_path, INPUTS, resources={"memory": "1MB"})
    with (
        pytest.raises(InputError, match=r"resources\.memory"),
        open_session(study, tmp_path) as session,
    ):
        session.rows(f"SELECT list(text) FROM ({WIDE})")
    with pytest.raises(ValidationError, match="such as 500MB"):
        make_study(tmp_path, INPUTS, resources={"memory": 8})


def test_another_thread_sees_a_statements_progress(tmp_path):
    with (
        open_session(make_study(tmp_path, INPUTS), tmp_path) as session,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(
            session.rows, "SELECT max(md5(range::VARCHAR)) FROM range(1e11::BIGINT)"
        )
        while (share := session.progress()) is None and not running.done():
            pass
        session.connection.interrupt()
        assert 0 <= share < 1
    assert session.progress() is None


def test_progress_follows_a_pass_of_the_workers(tmp_path):
    with open_session(make_study(tmp_path, INPUTS), tmp_path) as session:

        def wait_for_those_before(number):
            while session.progress() < number / 4:
                time.sleep(0.001)
            return session.progress()

        assert session.workers.map(wait_for_those_before, range(4)) == [0, 0.25, 0.5, 0.75]
        assert session.progress() is None


def test_a_full_disk_names_the_setting(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_columns, "written_whole", lambda _: nullcontext(Path("/dev/full")))
    with (
        pytest.raises(OSError, match=r"resources\.spill") as failure,
        open_session(make_study(tmp_path, INPUTS), tmp_path) as session,
    ):
        disk_columns.DiskColumn(session.scratch)[0] = np.arange(10)
    assert failure.value.errno == errno.ENOSPC


def test_ctrl_c_within_a_sql_function_is_no_error_in_the_query(tmp_path):
    def pressed(rows):
        raise KeyboardInterrupt

    with open_session(make_study(tmp_path, INPUTS), tmp_path) as session:
        session.provide("pressed", pressed, ["BIGINT"], "BIGINT")
        with pytest.raises(KeyboardInterrupt):
            session.rows("SELECT pressed(range) FROM range(5)")


def test_a_task_that_fails_ends_its_pass_and_leaves_no_file(tmp_path):
    begun = []

    def write(part):
        begun.append(part)
        time.sleep(0.01)
        column[part] = np.arange(10 // part)

    study = make_study(tmp_path, INPUTS, resources={"threads": 2})
    with pytest.raises(ZeroDivisionError), open_session(study, tmp_path / "scratch") as session:
        column = disk_columns.DiskColumn(session.scratch)
        session.workers.map(write, range(10_000))
    assert len(begun) < 10_000
    assert not list((tmp_path / "scratch").iterdir())
