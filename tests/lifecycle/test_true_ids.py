"""Whole releases in which trusted ids spare the clerks."""

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.study.load import load_study
from tests.support.clerks import Office
from tests.support.linkage import write_linkage, write_study
from tests.support.true_ids import ID, add_true_ids

pytestmark = pytest.mark.slow

BY_ID = {"columns": {"true_id": ID}}


def test_clerks_check_a_few_settled_pairs_and_never_see_an_id(tmp_path):
    add_true_ids(write_linkage(tmp_path, persons=300), tmp_path, wrong=0.02)
    regressions = {"income": {"formula": "income_r ~ age_l"}}
    settings = {"report": {"subgroups": ["sex"]}, "regressions": regressions, **BY_ID}
    write_study(tmp_path, design={"search_records": 30, "target_cv": 0.3}, **settings)
    office = Office(tmp_path)
    assert office.advance()["clerk_fields"]["withheld"][ID] == "true_id"
    status = office.finish()

    checks = {check["claim"]: check for check in status["known"]["checks"]}
    for claim in ("true_links", "non_matches"):
        assert 0 < checks[claim]["checked"] <= 0.06 * checks[claim]["pairs"]
        assert checks[claim]["disagreed"] == 0
    assert checks["false_links"]["disagreed"] > 0
    assert checks["lost_matches"]["checked"] > 0
    with_id, without = status["known"]["parts"]
    assert with_id["links"] + without["links"] == status["links"]
    assert with_id["estimates"]["recall"]["estimate"] > without["estimates"]["recall"]["estimate"]
    assert status["regressions"]["income"]

    links = pd.read_csv(tmp_path / "links.csv").iloc[:, :2].to_numpy()
    true_links = sum(frozenset(pair) in office.true_pairs for pair in links)
    for name, size in (("precision", len(links)), ("recall_overall", 300)):
        found = status["estimates"][name]
        assert found["low"] <= true_links / size <= found["high"]
    sample = pd.read_parquet(office.folder / "revisions/0001/sample.parquet")
    drawn = sample.query("side == 'link'")
    assert drawn["sampling_weight"].sum() == pytest.approx(len(links))

    assert "With an id on both records" in (office.folder / "report.html").read_text()
    ids = pd.read_csv(tmp_path / "left.csv", dtype=str)[ID].dropna()
    shown = [*office.folder.outbox.iterdir(), office.folder / "report.html"]
    text = "".join(path.read_text() for path in shown)
    assert not any(number in text for number in ids)
    assert not verify(office.folder.root).differences


def test_a_partial_truth_is_refused_before_anything_is_pinned(tmp_path):
    add_true_ids(write_linkage(tmp_path, persons=200), tmp_path, share=1)
    truth = pd.read_csv(tmp_path / "truth.csv")
    truth.iloc[:120].to_csv(tmp_path / "part.csv", index=False)
    with pytest.raises(InputError, match="only part of the records"):
        advance(load_study(write_study(tmp_path)), truth=tmp_path / "part.csv")

    each = truth.rename_axis("person").reset_index().melt("person", value_name="unique_id")
    each[["unique_id", "person"]].to_csv(tmp_path / "each.csv", index=False)
    status = advance(load_study(write_study(tmp_path, **BY_ID)), truth=tmp_path / "each.csv")
    links = pd.read_csv(tmp_path / "links.csv").iloc[:, :2].set_axis(truth.columns, axis=1)
    precision = len(links.merge(truth)) / len(links)
    assert status["estimates"]["precision"]["estimate"] == pytest.approx(precision)
    assert status["reviewed"] < 80
