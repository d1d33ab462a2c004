"""A release must outlive changes to the settings. Each test here plays a later linkqa."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from pydantic.fields import FieldInfo

from linkqa.core.errors import InputError
from linkqa.lifecycle.verify import verify
from linkqa.release import formats, log
from linkqa.release.log import read_log
from linkqa.study.design import Design
from linkqa.study.load import load_study
from linkqa.study.model import Study
from linkqa.study.review import Review
from tests.support.clerks import Office
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "audit/stored/format-1"


def rebuild():
    for model in (Design, Review, Study):
        model.model_rebuild(force=True)


@pytest.fixture
def redefine(monkeypatch):
    """Give a section of the study file another field of this name, or with None, remove it."""

    def redefine(section, name, field):
        fields = section.__pydantic_fields__ | {name: field}
        monkeypatch.setattr(section, "__pydantic_fields__", {k: v for k, v in fields.items() if v})
        rebuild()
        log._chained.cache_clear()

    yield redefine
    monkeypatch.undo()
    rebuild()
    log._chained.cache_clear()


def setting(default):
    return FieldInfo.from_annotated_attribute(type(default), default)


@pytest.fixture(params=[1, 2])
def begun(request, tmp_path):
    """An open release in each format."""
    if request.param == 1:
        return shutil.copytree(STORED / "open", tmp_path / "begun")
    home = tmp_path / "begun"
    home.mkdir()
    write_study(write_linkage(home), design={"budget": 120, "search_records": 6, "seed": 1})
    Office(home).advance()
    return home


def test_an_open_release_keeps_its_own_defaults(begun, redefine, tmp_path):
    expected = Office(shutil.copytree(begun, tmp_path / "control")).finish()
    redefine(Design, "method", setting("neyman"))
    redefine(Design, "target_cv", setting(0.9))
    redefine(Review, "repeats", setting(False))
    assert load_study(begun / "study.yaml").design.method == "neyman"

    office = Office(begun)
    status = office.finish()
    for key in ("format_version", "settings", "round", "reviewed", "estimates"):
        assert status[key] == expected[key]
    assert "amend" not in [entry.step for entry in office.log.entries]
    assert not verify(office.folder.root).differences


def test_a_new_release_takes_the_new_default(redefine, tmp_path):
    redefine(Design, "method", setting("neyman"))
    write_study(write_linkage(tmp_path), design={"budget": 120, "seed": 1})
    office = Office(tmp_path)
    assert office.advance()["format_version"] == 2
    assert office.log.state.study.design.method == "neyman"


def test_asking_an_open_release_for_the_new_default_is_refused(begun, redefine):
    redefine(Design, "method", setting("neyman"))
    settings = yaml.safe_load((begun / "study.yaml").read_text())
    settings["design"]["method"] = "neyman"
    (begun / "study.yaml").write_text(yaml.safe_dump(settings))
    with pytest.raises(InputError, match=r"design\.method"):
        Office(begun).advance()


def test_a_removed_option_and_an_added_setting_break_nothing(begun, redefine, monkeypatch):
    redefine(Review, "overdue_days", None)
    redefine(Design, "an_added_setting", setting(4))
    monkeypatch.setitem(formats.BEFORE_IT_EXISTED, "design.an_added_setting", 99)

    office = Office(begun)
    settings = office.finish()["settings"]
    assert "overdue_days" not in settings["review"]
    assert settings["design"]["an_added_setting"] == 99
    assert not verify(office.folder.root).differences


def test_a_signed_release_verifies_under_other_settings(redefine):
    redefine(Review, "overdue_days", None)
    redefine(Design, "method", setting("neyman"))
    assert not verify(STORED / "signed/qa/small/r1").differences


def test_each_added_setting_says_what_earlier_releases_did():
    """A setting that is empty by default needs no line, since earlier releases had none of it."""
    known = read_log(Office(STORED / "signed").folder).state.defaults | formats.BEFORE_IT_EXISTED
    unknown = {name: new for name, new in formats.current_defaults().items() if name not in known}
    assert not [name for name, default in unknown.items() if default]


@pytest.mark.parametrize("name", ["signed", "clusters", "open"])
def test_the_events_of_format_1_hold_all_that_its_log_says(name):
    stored = read_log(Office(STORED / name).folder)
    for line, event in zip(stored.lines, stored.events, strict=True):
        details = json.loads(line)["details"]
        assert {key: event.as_json()[key] for key in details} == details
