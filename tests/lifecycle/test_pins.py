import grp
import json
import os
import stat

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.reading import files
from linkqa.lifecycle.advance import advance
from linkqa.release import last_run
from linkqa.release.folder import Folder
from linkqa.release.log import read_log
from linkqa.release.status import read_status
from tests.support.folders import contents

pytestmark = pytest.mark.slow


def steps(study, step):
    return [entry for entry in read_log(Folder(study.release_dir)).entries if entry.step == step]


def test_what_a_release_has_fixed_is_refused_by_name(study):
    advance(study())
    before = contents(study().release_dir, work_area=False)
    for name, change in {
        "design.seed": {"design": {"seed": 2}},
        "design.strata": {"design": {"strata": ["pass"]}},
        "design.budget": {"design": {"budget": 200}},
        "design.target_cv": {"design": {"target_cv": 0.2}},
        "require.precision": {"require": {"precision": 0.9}},
        "cut_off.differ": {"cut_off": {"differ": ["sex"]}},
    }.items():
        with pytest.raises(InputError, match=name):
            advance(study(**change))
        assert name in read_status(study(**change)).refusal
    assert contents(study().release_dir, work_area=False) == before
    assert "refusal" not in advance(study())


def test_a_changed_input_is_refused_even_with_its_old_size_and_time(study, tmp_path):
    advance(study())
    links = tmp_path / "links.csv"
    was = links.stat()
    links.write_text(links.read_text().replace("exact", "exakt"))
    os.utime(links, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert not last_run.nothing_new(study())
    with pytest.raises(InputError, match=r"links \(links.csv\)"):
        advance(study())


def test_a_tighter_target_is_accepted_and_logged(study):
    advance(study())
    advance(study(design={"target_cv": 0.05}))
    assert steps(study(), "amend")[0].details["changed"] == ["design.target_cv"]


def test_a_seed_that_is_left_out_is_drawn_and_recorded(study):
    seed = advance(study(design={"seed": None}))["seed"]
    assert json.loads((study().release_dir / "release.json").read_text())["seed"] == seed
    assert advance(study(design={"seed": seed}))["seed"] == seed


def test_a_later_run_does_not_read_the_inputs_again(study, monkeypatch):
    advance(study())
    monkeypatch.setattr(last_run, "digest_input", lambda path: pytest.fail(f"hashed {path.name}"))
    assert advance(study())["state"] == "awaiting_review"


def test_later_rounds_searches_and_regressions_never_open_the_pairs(study, tmp_path, monkeypatch):
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    sources = {"source_dataset_l": "census", "source_dataset_r": "register"}
    pairs.assign(**sources).to_parquet(tmp_path / "pairs.parquet")
    regressions = {"income": {"formula": "income_r ~ age_l"}}
    settings = study(design={"search_records": 20}, regressions=regressions)
    advance(settings)
    opened = []

    def open_file(session, path, expected):
        opened.append(path.name)
        return files.open_file(session, path, expected)

    monkeypatch.setattr("linkqa.frame.inputs.sources.open_file", open_file)
    status = advance(settings, truth=tmp_path / "truth.csv")
    assert status["estimates"]["recall_overall"]["estimate"] < 1
    assert status["regressions"]["income"]["corrected"]["age_l"]["estimate"] > 0
    assert set(opened) == {"left.csv", "right.csv"}


def test_inputs_that_fail_validation_pin_nothing(study, tmp_path):
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    pd.concat([pairs, pairs.head(1)]).to_parquet(tmp_path / "pairs.parquet")
    with pytest.raises(InputError, match=r"pairs\.parquet"):
        advance(study())
    assert contents(study().release_dir, work_area=False) == {}
    pairs.to_parquet(tmp_path / "pairs.parquet")
    assert advance(study(design={"seed": 5}))["state"] == "awaiting_review"


def test_a_release_of_a_later_format_is_not_opened(study):
    advance(study())
    pins = study().release_dir / "release.json"
    pins.write_text(json.dumps(json.loads(pins.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade linkqa"):
        advance(study())


def modes(root):
    return {
        path.relative_to(root).as_posix(): stat.S_IMODE(path.stat().st_mode)
        for path in [root, *root.rglob("*")]
        if ".run/" not in path.as_posix()
    }


def test_other_users_can_open_nothing_in_a_release(study, truth):
    advance(study())
    advance(study(), truth=truth)
    assert {name for name, mode in modes(study().release_dir).items() if mode & 0o077} == set()


def test_a_named_group_reaches_the_work_area_alone(study):
    shared = study(review={"group": grp.getgrgid(os.getgid()).gr_name})
    advance(shared)
    found = modes(shared.release_dir)
    [sheet] = [name for name in found if name.startswith("review/outbox/")]
    assert {name: mode & 0o077 for name, mode in found.items() if mode & 0o077} == {
        ".": 0o010,
        "review": 0o050,
        "review/outbox": 0o050,
        sheet: 0o040,
        "review/inbox": 0o070,
    }
    with pytest.raises(InputError, match=r"review\.group"):
        advance(study(review={"group": "no-such-group"}))


def test_a_field_may_be_withheld_once_a_release_has_begun(study):
    advance(study())
    advance(study(review={"withhold": ["name"]}))
    assert len(steps(study(), "amend")) == 1
