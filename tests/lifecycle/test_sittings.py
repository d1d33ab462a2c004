"""Through real sheets, a release keeps within the sittings and the decisions that it is given."""

import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle import operate
from linkqa.lifecycle.verify import verify
from tests.support.clerks import Office, read_sheet
from tests.support.linkage import write_study
from tests.support.returns import decide

pytestmark = pytest.mark.slow

TEAM = {"reviewers": ["Ana", "Bo", "Cy"]}
DESIGN = {"budget": 900, "search_records": 12}


def start(home, *, review=TEAM, **design):
    return Office.start(home, persons=500, design=DESIGN | design, review=review)


def rows_asked(office):
    """Counted from the sheets, on which a search is one block of rows."""
    sheets = office.folder.outbox.glob("*.csv")
    return len({row["review_id"][:14] for sheet in sheets for row in read_sheet(sheet)})


def test_repeats_ride_with_the_next_round_and_the_fourth_sitting_is_the_last(tmp_path):
    office = start(tmp_path, target_cv=None)
    status = office.finish(office.slipping(0.05))
    first, second, *_, last = office.log.state.batches
    assert status["sittings"] == last.batch == 4
    assert status["decisions"] == rows_asked(office)
    assert (first.searches, first.repeats) == (12, 0)
    assert min(second.pairs, second.repeats) > 0

    asked = office.ledger.reviews.query("batch == 4 and kind == 'pair'").groupby("unit")
    assert (asked.size() == 2).sum() > 0
    assert ((asked.size() == 2) | (asked["attempt"].max() == 3)).all()
    assert (office.ledger.reviews.groupby(["unit", "reviewer"]).size() == 1).all()
    assert not verify(office.folder.root).differences


@pytest.mark.parametrize(("sittings", "decisions"), [(1, 300), (2, 200), (4, 150)])
def test_a_lone_reviewer_is_asked_no_more_than_the_caps(tmp_path, sittings, decisions):
    office = start(tmp_path, review={}, sittings=sittings, decisions=decisions)
    status = office.finish(office.slipping(0.05))
    assert status["sittings"] == len(office.log.state.batches) <= sittings
    assert decisions / 2 < status["decisions"] == rows_asked(office) <= decisions
    assert status["estimates"]["recall_overall"]["estimate"] is not None
    assert not verify(office.folder.root).differences


def test_the_caps_may_grow_and_never_shrink(tmp_path):
    office = start(tmp_path, sittings=1, decisions=100)
    assert office.finish()["stop_reason"] == "the decisions are spent"
    with pytest.raises(InputError, match=r"design\.decisions leaves no room"):
        decide(office.study, operate.raise_budget, budget=2000)

    def with_caps(**caps):
        write_study(tmp_path, design=DESIGN | caps, review=TEAM)
        return Office(tmp_path)

    with pytest.raises(InputError, match=r"design\.decisions"):
        with_caps(sittings=1, decisions=99).advance()
    office = with_caps(sittings=1, decisions=200)
    assert office.advance()["state"] == "awaiting_review"
    status = office.finish()
    assert (status["revision"], status["sittings"]) == (2, 2)
    assert 100 < status["decisions"] <= 200


def test_late_searches_hold_back_only_the_last_sitting(tmp_path):
    office = start(tmp_path, sittings=2)
    searches = office.sheets("search")
    for sheet in office.sheets("pairs"):
        office.return_sheet(sheet)
    assert office.advance()["awaited"] == {"pairs": 0, "repeats": 0, "searches": 12}
    for sheet in searches:
        office.return_sheet(sheet)
    assert office.advance()["sittings"] == 2


def test_essnet_with_slips_takes_four_sittings_and_1700_decisions(tmp_path, linkages):
    from benchmarks.sampling_sheets import audit

    status = audit(tmp_path, 1, TEAM["reviewers"])
    assert status["sittings"] <= 4
    assert status["decisions"] <= 1700
    assert status["totals"]["false_links"]["low"] <= 46 <= status["totals"]["false_links"]["high"]
