"""Runs that die, run out of disk, or meet each other."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.release.folder import Folder
from linkqa.release.log import read_log
from linkqa.release.session import open_release
from linkqa.study.load import load_study
from tests.support import faulty_run
from tests.support.folders import contents
from tests.support.linkage import ONE_ROUND_DESIGN, write_linkage, write_study
from tests.support.returns import finish

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
# Children fork from one process that has imported the libraries, which takes longer than a run.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([faulty_run.__name__, "tests.support.loaded_judge"])


def new_study(folder):
    return write_study(write_linkage(folder), design=ONE_ROUND_DESIGN)


def outcome(study):
    """The results, and the verdicts behind them. The release must also verify."""
    assert verify(study.release_dir).differences == []
    results = json.loads((study.release_dir / "results.json").read_text())
    return {key: value for key, value in results.items() if key != "release_dir"}


@pytest.fixture(scope="module", autouse=True)
def _one_day():
    with faulty_run.on_one_day():
        yield


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    path = new_study(tmp_path_factory.mktemp("undisturbed"))
    finish(load_study(path), path.parent / "truth.csv", advance)
    return outcome(load_study(path))


def child(fault, *arguments):
    process = FORKS.Process(target=faulty_run.meet, args=(fault, *arguments))
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def test_a_run_killed_at_any_write_loses_nothing(tmp_path, undisturbed):
    path, corpses = new_study(tmp_path / "study"), tmp_path / "corpses"
    assert exit_code(child(faulty_run.kill_at_every_write, path, corpses)) == 0
    killed = sorted(corpses.iterdir())
    assert len(killed) > 200

    # A rerun begins by opening the release. Those that it leaves alike need only one rerun.
    study, distinct = load_study(path), {}
    for corpse in killed:
        copy = study.model_copy(update={"workspace": corpse})
        read_log(Folder(copy.release_dir))  # As a sweep would, before any run has recovered it.
        with open_release(copy):
            found = contents(copy.release_dir)
        record = {name: sha for name, sha in found.items() if "/.run/" not in name}
        distinct.setdefault(json.dumps(record, sort_keys=True), corpse)
    assert len(distinct) > 8
    for corpse in distinct.values():
        shutil.rmtree(study.workspace)
        shutil.copytree(corpse, study.workspace)
        finish(study, path.parent / "truth.csv", advance)
        assert outcome(study) == undisturbed


def test_a_killed_run_releases_its_lock(tmp_path, undisturbed):
    path = new_study(tmp_path)
    assert exit_code(child(faulty_run.kill_while_committing, path)) == -signal.SIGKILL
    finish(load_study(path), tmp_path / "truth.csv", advance)
    assert outcome(load_study(path)) == undisturbed


def test_a_full_disk_loses_nothing(tmp_path, undisturbed):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*private_mounts, "true"]).returncode:
        pytest.skip("this system does not let a test mount a small disk")
    path = new_study(tmp_path)
    command = [*private_mounts, sys.executable, "-m", faulty_run.__name__, path]
    subprocess.run(command, cwd=ROOT, check=True)
    saved = load_study(path).model_copy(update={"workspace": tmp_path / "saved"})
    assert outcome(saved) == undisturbed


def test_two_runs_at_once_do_the_work_of_one(tmp_path):
    alone, together = new_study(tmp_path / "alone"), new_study(tmp_path / "together")
    runs = [child(faulty_run.simulate, together) for _ in range(2)]
    advance(load_study(alone), truth=alone.parent / "truth.csv")
    assert [exit_code(run) for run in runs] == [os.EX_OK] * 2
    assert outcome(load_study(together)) == outcome(load_study(alone))
