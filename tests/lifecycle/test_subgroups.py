"""Subgroups that are added after the review."""

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import check_draw, verify
from tests.support.reports import Report

pytestmark = pytest.mark.slow

DESIGN = {"search_records": 30}


def test_added_subgroups_make_a_revision_from_the_same_reviews(study, truth):
    first = advance(study(design=DESIGN), truth=truth)
    later = study(design=DESIGN, report={"subgroups": ["sex", "age"]})
    second = advance(later)
    assert (second["state"], second["revision"]) == ("complete", 2)
    for key in ("reviewed", "estimates", "strata", "search"):
        assert second[key] == first[key]
    assert advance(later)["revision"] == 2

    planned = study(name="planned", report={"subgroups": ["sex", "age"]})
    advance(planned, truth=truth)
    added, from_the_start = (Report.of(one).typed() for one in (later, planned))
    assert added.who_is_missed == from_the_start.who_is_missed
    for one, other in zip(
        added.breakdowns.subgroups, from_the_start.breakdowns.subgroups, strict=True
    ):
        assert [row.false_links for row in one.categories] == [
            row.false_links for row in other.categories
        ]
    checked = verify(later.release_dir)
    check_draw(later.release_dir, later.inputs.files(), checked)
    assert checked.differences == []


def test_a_subgroup_that_is_added_during_the_review_changes_no_sheet(study):
    advance(study())
    [sheet] = (study().release_dir / "review" / "outbox").iterdir()
    before = sheet.read_bytes()
    assert advance(study(report={"subgroups": ["sex"]}))["state"] == "awaiting_review"
    assert [path.read_bytes() for path in sheet.parent.iterdir()] == [before]
    assert "domain:sex" in pd.read_parquet(study().release_dir / "frames/0002/reserve.parquet")


def test_a_misspelt_subgroup_can_be_taken_back_and_a_counted_one_cannot(study, truth):
    advance(study(report={"subgroups": ["sex"]}), truth=truth)
    with pytest.raises(InputError, match="agee"):
        advance(study(report={"subgroups": ["sex", "agee"]}))
    assert advance(study(report={"subgroups": ["sex"]}))["revision"] == 1
    with pytest.raises(InputError, match=r"report\.subgroups no longer names sex"):
        advance(study(report={"subgroups": ["age"]}))
