import pytest

from linkqa.lifecycle.advance import advance
from linkqa.release.last_run import nothing_new
from linkqa.release.series import (
    earlier_releases,
    load_release,
    release_to_advance,
    releases_to_advance,
)
from tests.support.linkage import SERIES, write_linkage, write_study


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
