import errno
import stat
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from linkqa.core.errors import InputError
from linkqa.frame.engine import disk_columns
from linkqa.frame.inputs.session import open_session
from linkqa.frame.intake.ingest import ingest
from linkqa.frame.intake.validate import validate
from tests.support.frames import make_study, scored_pairs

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


def test_progress_follows_a_pass_over_hashed_pairs(tmp_path, monkeypatch):
    study = make_study(tmp_path, {"pairs": scored_pairs(50, 4), "threshold": 0.5})
    with open_session(study, tmp_path) as session:
        ingest(session)
        validate(session)
        monkeypatch.setattr(disk_columns, "BLOCK_ROWS", 50)
        assert [session.progress() for _ in session.hashed["pairs"]["key_l"]] == [
            0.25,
            0.5,
            0.75,
            None,
        ]


def test_a_full_disk_names_the_setting(tmp_path):
    with (
        pytest.raises(OSError, match=r"resources\.spill") as failure,
        open_session(make_study(tmp_path, INPUTS), tmp_path) as session,
    ):
        column = disk_columns.DiskColumn(session.scratch, "u8")
        column.path = Path("/dev/full")
        column.append(np.arange(10))
    assert failure.value.errno == errno.ENOSPC


def test_ctrl_c_within_a_sql_function_is_no_error_in_the_query(tmp_path):
    def pressed(rows):
        raise KeyboardInterrupt

    with open_session(make_study(tmp_path, INPUTS), tmp_path) as session:
        session.provide("pressed", pressed, ["BIGINT"], "BIGINT")
        with pytest.raises(KeyboardInterrupt):
            session.rows("SELECT pressed(range) FROM range(5)")


def test_a_session_that_ends_stops_the_passes_that_are_running(tmp_path):
    with open_session(make_study(tmp_path, INPUTS), tmp_path) as session:
        column = disk_columns.write_column([np.arange(10)], session.scratch, "u8")
        passes = [
            session.workers.submit(deque, map(column.__getitem__, repeat(0)), 0) for _ in range(3)
        ]
    assert all(
        each.cancelled() or isinstance(each.exception(), FileNotFoundError) for each in passes
    )
