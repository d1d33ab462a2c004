import json

import pytest

from linkqa.core.errors import DamagedReleaseError
from linkqa.lifecycle.advance import advance
from linkqa.release.folder import Folder
from linkqa.release.last_run import nothing_new
from linkqa.release.series import (
    earlier_releases,
    has_damaged_results,
    load_release,
    release_to_advance,
    releases_to_advance,
)
from linkqa.release.status import read_status
from tests.support.linkage import ONE_ROUND_DESIGN, SERIES, write_linkage, write_study

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("names", [("2026-9", "2026-10"), ("jan", "feb")])
def test_a_release_follows_on_from_the_one_before(tmp_path, names):
    path = write_study(tmp_path, **SERIES)
    for seed, name in enumerate(names):
        truth = write_linkage(tmp_path / name, seed=seed) / "truth.csv"
        status = advance(release_to_advance(path, name), truth=truth)
    first, second = (release_to_advance(path, name) for name in names)
    assert earlier_releases(first) == []
    assert earlier_releases(second) == [first.release_dir]
    assert names[0] in str(status["trend"])
    assert tuple(study.release for study in releases_to_advance(path)) == names
    assert load_release(path, None) == release_to_advance(path, None) == second


def test_a_finished_release_keeps_its_design_when_the_study_moves_on(tmp_path):
    truth = write_linkage(tmp_path / "r1") / "truth.csv"
    advance(release_to_advance(write_study(tmp_path, **SERIES), "r1"), truth=truth)
    write_linkage(tmp_path / "r2", seed=2)
    old, new = releases_to_advance(write_study(tmp_path, **SERIES, require={"precision": 0.5}))
    assert old.require is None
    assert nothing_new(old)
    assert new.require.precision == 0.5

    (old.release_dir / "log.jsonl").write_text("damaged")
    assert advance(releases_to_advance(tmp_path / "study.yaml")[1])["state"] == "awaiting_review"


def test_results_that_differ_from_their_log_are_left_out_of_the_next_release(tmp_path):
    path = write_study(tmp_path, **SERIES, design=ONE_ROUND_DESIGN)

    def complete(name):
        truth = write_linkage(tmp_path / name, persons=60, seed=int(name[1])) / "truth.csv"
        return advance(release_to_advance(path, name), truth=truth)

    complete("r1")
    first = release_to_advance(path, "r1")
    results = first.release_dir / "results.json"
    whole = results.read_text()
    assert not has_damaged_results(first.release_dir)
    results.unlink()
    assert has_damaged_results(first.release_dir)
    # A run that is killed as it commits may leave results that its log does not list yet.
    results.write_text(f"{whole} ")
    Folder(first.release_dir).committed.mkdir()
    assert not has_damaged_results(first.release_dir)
    assert not nothing_new(first)
    results.unlink()
    write_linkage(tmp_path / "r2", persons=60, seed=2)
    assert earlier_releases(release_to_advance(path, "r2")) == []
    Folder(first.release_dir).committed.rmdir()

    edited = json.dumps(json.loads(whole) | {"links": 987654321})
    for name, damaged in (("r2", edited), ("r3", whole[:500])):
        results.write_text(damaged)
        status = complete(name)
        assert status["trend"]["left_out"] == ["r1"]
        assert status["trend"]["releases"][0]["release"] == "r2"
        assert "r1 was passed over" in status["predictors"]["used"]["message"]
        report = (first.release_dir.parent / name / "report.html").read_text()
        assert "Release r1 is not in the trend" in report
        with pytest.raises(DamagedReleaseError, match=r"results\.json has changed"):
            read_status(first)
