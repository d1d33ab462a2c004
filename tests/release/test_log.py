import hashlib
import json

import pytest

from linkqa.core.errors import DamagedReleaseError
from linkqa.release.events import Explained, Regressed
from linkqa.release.folder import Pins
from linkqa.release.log import Log, read_log
from linkqa.release.session import is_held, open_release
from linkqa.study.load import load_study
from tests.support.linkage import write_study

PINS = Pins(
    format_version=2,
    name="",
    release="",
    seed=1,
    draw_version=1,
    estimator_version=1,
    review_key="",
    inputs={},
)


@pytest.fixture
def study(tmp_path):
    return load_study(write_study(tmp_path))


def write(study, step, files, removes=()):
    with open_release(study) as release, release.transaction() as writes:
        if not release.folder.started:
            PINS.save(writes.path("release.json"))
        for name, text in files.items():
            writes.path(name).write_text(text)
        writes.record(Regressed(name=step, error=None), removes=removes)
    return release.folder


def test_each_line_holds_the_digest_of_the_line_before(study):
    write(study, "one", {"a": "1"})
    folder = write(study, "two", {"deep/b": "2"})
    first, second = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    assert json.loads(second)["previous"] == hashlib.sha256(first).hexdigest()
    assert (folder / "log.head").read_text().strip() == hashlib.sha256(second).hexdigest()
    assert json.loads(second)["outputs"] == {"deep/b": hashlib.sha256(b"2").hexdigest()}


def test_a_removed_file_leaves_the_record(study):
    write(study, "one", {"a": "1", "b": "2"})
    folder = write(study, "two", {}, removes=("a",))
    assert not (folder / "a").exists()
    assert set(read_log(folder).files()) == {"b", "release.json"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines[:-1],
        lambda lines: lines[1:],
        lambda lines: [lines[0], lines[2], lines[1]],
        lambda lines: [lines[0].replace(b"one", b"won"), *lines[1:]],
        lambda lines: [*lines[:-1], lines[-1].replace(b"three", b"tree")],
        lambda lines: [*lines, b"\n"],
        lambda lines: [],
    ],
)
def test_any_damage_to_the_log_is_noticed(study, damage):
    folder = [write(study, step, {step: step}) for step in ("one", "two", "three")][-1]
    lines = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "log.jsonl").write_bytes(b"".join(damage(lines)))
    with pytest.raises(DamagedReleaseError):
        read_log(folder)


def test_a_step_that_fails_leaves_nothing_behind(study):
    folder = write(study, "one", {"a": "1"})
    with pytest.raises(KeyError), open_release(study) as release, release.transaction() as writes:
        writes.path("a").write_text("changed")
        writes.record(Explained())
        raise KeyError
    assert (folder / "a").read_text() == "1"
    assert [event.name for event in read_log(folder).events] == ["one"]


def test_a_step_that_this_version_does_not_know_is_refused_by_its_line(study):
    log = read_log(write(study, "one", {"a": "1"}))
    unknown = log.entries[0].model_copy(update={"step": "from_the_future"})
    with pytest.raises(DamagedReleaseError, match="line 1 is not a step"):
        assert Log(log.lines, (unknown,)).state


def test_the_lock_is_held_only_while_the_release_is_open(study):
    with open_release(study) as release:
        assert is_held(release.folder)
    assert not is_held(release.folder)
