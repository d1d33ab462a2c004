"""An audit from DataFrames, used as a notebook would use it."""

import gc
import os
import subprocess
import sys
import tempfile

import pandas as pd
import polars as pl
import pytest

import linkqa
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import check_draw, verify
from linkqa.study.design import Requirement
from linkqa.study.load import load_study
from tests.support.linkage import INPUTS, ONE_ROUND_DESIGN, write_linkage, write_study

pytestmark = pytest.mark.slow

QUICK = {"design": ONE_ROUND_DESIGN | {"search_records": 0}, "review": {"repeats": False}}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_linkage(tmp_path_factory.mktemp("linkage"), persons=150)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The system's temporary folder and the working folder, which start empty."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def read(files, library=pd):
    reader = {".csv": library.read_csv, ".parquet": library.read_parquet}
    return {role: reader[(files / name).suffix](files / name) for role, name in INPUTS.items()}


def answered(sheet, files):
    """The sheet as a clerk who is never wrong would return it."""
    truth = pd.read_csv(files / "truth.csv").to_numpy().tolist()
    partner = dict(truth) | {right: left for left, right in truth}
    if "other_id" not in sheet:
        return sheet.assign(verdict=sheet["unique_id_l"].map(partner) == sheet["unique_id_r"])
    sought = sheet[sheet["record"] == "find a partner for"]
    return sought.assign(other_id=sought["id"].map(partner))


def finish(audit, files, convert=lambda sheet: sheet):
    while not audit.complete:
        audit.record(convert(answered(audit.to_review(), files)))
    return audit.results


@pytest.fixture(scope="module")
def from_a_study_file(files):
    study = load_study(write_study(files, design={"budget": 6000, "search_records": 200}))
    return advance(study, truth=files / "truth.csv")


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_the_default_audit_gives_what_a_study_file_gives_and_leaves_nothing(
    library, files, from_a_study_file, scratch
):
    pairs, links, left, right = read(files, library).values()
    audit = linkqa.Audit(pairs, links=links, left=left, right=right, seed=1)
    results = finish(audit, files, library.DataFrame)
    assert results.precision.low == from_a_study_file["estimates"]["precision"]["low"]
    low, high = results.recall_overall.interval(0.99)
    assert low < results.recall_overall.low and results.recall_overall.high <= high
    for key in ("estimates", "strata", "search"):
        assert results.as_json()[key] == from_a_study_file[key]
    assert results.review.searches > 0 and results.review.repeats > 0
    assert audit.to_review().empty
    assert "Precision" in repr(audit) and "<table" in audit._repr_html_()
    [home] = scratch.iterdir()
    assert home.stat().st_mode & 0o077 == 0
    del audit
    gc.collect()
    assert results.f.interval(0.99)[0] <= results.f.low <= results.f.interval(0.5)[0]
    assert list(scratch.iterdir()) == []


def test_a_folder_can_be_resumed_and_moved_and_it_verifies(files, tmp_path):
    settings = QUICK | {"seed": 1, "require": Requirement(precision=0.5), "folder": tmp_path / "a"}
    first = linkqa.Audit(**read(files), **settings)
    sheet = first.to_review()
    [sent] = first.study.release_dir.glob("review/outbox/*.csv")
    assert sheet.equals(pd.read_csv(sent, dtype="str", keep_default_na=False))
    first.record(answered(sheet[:50], files))
    assert load_study(tmp_path / "a/study.yaml") == first.study

    kept = sorted(tmp_path.glob("a/dataframes/*/*"))
    tables = read(files)
    with pytest.raises(linkqa.InputError, match=r"An input has changed .* links"):
        linkqa.Audit(**tables | {"links": tables["links"][1:]}, **settings)
    assert sorted(tmp_path.glob("a/dataframes/*/*")) == kept
    assert linkqa.Audit(**tables, **settings).to_review().equals(sheet[50:].reset_index(drop=True))

    resumed = linkqa.Audit.resume((tmp_path / "a").rename(tmp_path / "b"))
    assert finish(resumed, files).gate.result == "pass"
    assert resumed.results.f.interval(0.999)[0] < resumed.results.f.low
    checked = verify(resumed.study.release_dir)
    check_draw(resumed.study.release_dir, resumed.study.inputs.files(), checked)
    assert checked.differences == [] and "give this sample" in checked.held[-1]


def test_unreadable_rows_are_refused_and_the_others_count(files, scratch):
    with linkqa.Audit(files / "pairs.parquet", links=str(files / "links.csv"), **QUICK) as audit:
        sheet = audit.to_review()
        with pytest.raises(linkqa.InputError, match="verdict column is empty"):
            audit.record(sheet)
        with pytest.raises(linkqa.InputError, match="row 3: unknown verdict") as refusal:
            audit.record(sheet[:4].assign(verdict=[True, "Okafor", pd.NA, 0.0]))
        assert "Okafor" not in str(refusal.value)
        assert list(audit.to_review()["review_id"][:2]) == list(sheet["review_id"][1:3])
        with pytest.raises(linkqa.InputError, match="waiting for 198 pairs"):
            _ = audit.results
    assert list(scratch.iterdir()) == [] and audit.status.reviewed == 2
    for use in (audit.to_review, audit.advance):
        with pytest.raises(linkqa.InputError, match="folder has gone"):
            use()
    assert list(scratch.iterdir()) == []


def test_ids_may_be_in_the_index_and_columns_of_any_type(files):
    pairs, links, left, right = read(files).values()
    left = left.assign(note=[1, "x", None] * 50, band=pd.cut(left["age"], 3)).set_index("unique_id")
    audit = linkqa.Audit(
        pairs.set_index(["unique_id_l", "unique_id_r"]),
        links=links.sample(frac=1, random_state=0),
        left=left,
        right=pl.DataFrame(right).with_columns(pl.col("sex").cast(pl.Categorical)),
        **QUICK,
    )
    assert (audit.status.links, audit.status.non_links) == (len(links), len(pairs) - len(links))
    assert {"unique_id_l", "name_l", "sex_r"} <= set(audit.to_review().columns)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pairs": pd.DataFrame({"p": ["a"], "q": ["b"]})}, r"`ids=\(LEFT, RIGHT\)`"),
        ({"threshold": 0.9}, "`links` and `threshold` each say"),
        ({"left": pl.LazyFrame({"a": [1]})}, "left is a LazyFrame"),
        ({"design": {"budget": 0}}, "Audit: design.budget: should be greater"),
        ({"design": {"budgte": 10}}, "Audit: design.budgte: no such setting"),
    ],
)
def test_a_refusal_speaks_python_and_leaves_nothing(change, message, files, scratch):
    with pytest.raises(linkqa.InputError, match=message):
        linkqa.Audit(**read(files) | change)
    assert list(scratch.iterdir()) == []


def test_someone_elses_study_file_is_left_alone(files, tmp_path):
    before = write_study(tmp_path).read_text()
    with pytest.raises(linkqa.InputError, match="did not write"):
        linkqa.Audit(**read(files), folder=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [before]


def test_the_import_is_light_and_an_audit_needs_no_prefect(files, tmp_path):
    program = f"""
import sys, linkqa
assert not {{"pandas", "numpy", "pydantic"}} & set(sys.modules)
assert set(linkqa.__all__) <= set(dir(linkqa)) and not hasattr(linkqa, "audit")
assert [getattr(linkqa, name).__name__ for name in ("Model", "Linkage")] == ["Model", "Linkage"]
audit = linkqa.Audit({str(files / "links.csv")!r}, links_only=True)
assert len(audit.to_review()) and "prefect" not in sys.modules
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert list(tmp_path.iterdir()) == []
