"""The pass over the pairs on a real Spark cluster gives the frame that one machine gives."""

import os
import shutil
import signal
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import yaml

from linkqa.core.errors import InputError
from linkqa.frame.engine.spark import Cluster
from linkqa.frame.reading.files import read_errors
from tests.support.frames import IDS, after_cut_off, build, links_of, make_study, scored_pairs
from tests.support.pieces import assert_same_frames, in_files, use_small_pieces
from tests.support.processes import linkqa
from tests.support.spark import local_cluster

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("java"), reason="needs Java")]

SECRET = "Zebedee"
PAIRS = scored_pairs(300, 5)
PAIRS[[*IDS, "sex_l", "sex_r"]] = SECRET + PAIRS[[*IDS, "sex_l", "sex_r"]]
LINKS = links_of(PAIRS).drop_duplicates(IDS[0]).drop_duplicates(IDS[1])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        local_cluster(tmp_path_factory.mktemp("spark")) as started,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in started.environment.items():
            patch.setenv(name, value)
        yield started


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    use_small_pieces(monkeypatch)
    return {"pairs": in_files(PAIRS, tmp_path / "pairs", 3), "links": LINKS}


def whole_frame(folder, inputs, **settings):
    study = make_study(folder, inputs, report={"subgroups": ["sex"]}, **settings)
    with after_cut_off(study, folder / "scratch") as builder:
        builder.stratify(1)
        return builder.draw(folder / "frame", depth=40)


def test_the_frame_is_the_local_one_even_if_executors_are_killed(
    tmp_path, cluster, inputs, monkeypatch
):
    local = whole_frame(tmp_path / "local", inputs)
    as_usual, passes = Cluster.map, []

    def killing(self, task, items):
        """Two passes lose an executor, after a task has written its files and before it reports."""
        passes.append(task)
        killed = tmp_path / f"killed-{len(passes)}" if len(passes) in (2, 20) else None

        def work_and_die(item):
            result = task(item)
            if killed and not killed.exists():
                killed.touch()
                daemon = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2]
                executor = int(daemon.split()[1])
                assert b"ExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_bytes()
                os.kill(executor, signal.SIGKILL)
                os._exit(1)
            return result

        return as_usual(self, work_and_die, items)

    monkeypatch.setattr(Cluster, "map", killing)
    on_spark = whole_frame(tmp_path / "spark", inputs, resources={"spark": cluster.master})
    assert_same_frames(on_spark, local)
    assert local.last_step and (local.folder / "rivals.parquet").exists()
    assert len(list(tmp_path.glob("killed-*"))) == 2
    assert cluster.executors() >= 4
    assert "ExecutorLostFailure" in cluster.written()
    assert SECRET not in cluster.written()
    assert not list((tmp_path / "spark" / "scratch").iterdir())


def test_an_error_on_an_executor_comes_back_without_passing_through_spark(tmp_path, cluster, capfd):
    (tmp_path / "scratch").mkdir()
    workers = Cluster(tmp_path / "scratch", cluster.master, [tmp_path / "absent.parquet"])
    try:
        with pytest.raises(InputError, match=r"executors cannot read .*absent"):
            workers.map(str, [])
        with pytest.raises(ValueError, match=SECRET):
            workers.map(int, ["1", SECRET])
        assert workers.map(str.upper, [SECRET, "b"]) == [SECRET.upper(), "B"]
    finally:
        workers.close()
    assert SECRET.lower() not in (cluster.written() + "".join(capfd.readouterr())).lower()


def test_a_release_that_is_drawn_on_spark_verifies_on_one_machine(tmp_path, cluster):
    pd.concat([PAIRS, PAIRS[:9].rename(columns=dict(zip(IDS, IDS[::-1], strict=True)))]).to_csv(
        tmp_path / "pairs.csv", index=False
    )
    LINKS.to_csv(tmp_path / "truth.csv", index=False)
    study = {
        "name": "people",
        "linkage": "dedupe",
        "inputs": {"pairs": "pairs.csv", "threshold": 0.5},
        "resources": {"spark": cluster.master},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    ran = linkqa("run", "study.yaml", "--truth", "truth.csv", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert cluster.executors() == 2
    assert SECRET not in cluster.written() + ran.stderr
    without_java = {"JAVA_HOME": str(tmp_path)}
    verified = linkqa(
        "verify", "qa/people/1", "--inputs", ".", cwd=tmp_path, environment=without_java
    )
    assert verified.returncode == 0, verified.stdout + verified.stderr


def test_without_pyspark_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(InputError, match=r"extra, spark"):
        build(tmp_path, {"pairs": PAIRS, "threshold": 0.5}, resources={"spark": "local"})


def test_a_cluster_that_fails_is_not_taken_for_a_damaged_input(tmp_path, cluster):
    (tmp_path / "scratch").mkdir()
    with (
        closing(Cluster(tmp_path / "scratch", cluster.master, [])) as workers,
        pytest.raises(ConnectionError, match="could not finish a pass"),
        read_errors(tmp_path),
    ):
        workers.map(os._exit, [1])
