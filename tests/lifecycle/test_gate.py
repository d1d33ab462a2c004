"""What operators and late verdicts must not be able to do to the gate."""

import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle import operate
from linkqa.lifecycle.advance import advance
from linkqa.release import pins
from linkqa.release.last_run import nothing_new
from tests.support.clerks import Office
from tests.support.linkage import ONE_ROUND_DESIGN
from tests.support.returns import decide, return_sheets

pytestmark = pytest.mark.slow

NO_REPEATS = {"repeats": False}


def test_closing_an_unanswered_search_cannot_pass_recall(study, tmp_path):
    design = {"budget": 2000, "target_cv": None, "search_records": 20}
    searched = study(design=design, review=NO_REPEATS, require={"recall": 0.5})
    advance(searched)
    office = Office(tmp_path)
    office.hand_in(office.filled("pairs"))
    decide(searched, operate.close, whole_release=True)
    status = advance(searched)
    assert status["estimates"]["recall"]["low"] > 0.5
    assert status["gate"]["result"] == "inconclusive"


def test_every_result_that_could_have_been_the_last_is_a_look(study, truth):
    gated = study(design=ONE_ROUND_DESIGN, review=NO_REPEATS, require={"precision": 0.9})
    advance(gated)
    for share in (0.4, 0.6):
        return_sheets(gated, truth, share=share)
        advance(gated)
    decide(gated, operate.close, whole_release=True)
    assert advance(gated)["gate"]["look"] == 3
    return_sheets(gated, truth)
    assert advance(gated)["gate"]["look"] == 4


def test_a_budget_that_is_not_needed_leaves_the_seal_standing(study, truth, monkeypatch):
    met = study(design={"budget": 1000, "target_cv": 0.5})
    advance(met, truth=truth)
    with pytest.raises(InputError, match="latest revision is 1"):
        decide(met, operate.sign_off, read=2)
    decide(met, operate.sign_off, read=1)
    assert nothing_new(met)

    monkeypatch.setattr(pins, "MOST_REVIEWS", 1500)
    with pytest.raises(InputError, match="smaller budget"):
        decide(met, operate.raise_budget, budget=6000)
    with pytest.raises(InputError, match="smaller budget"):
        advance(study(design={"budget": 6000, "target_cv": 0.5}))
    decide(met, operate.raise_budget, budget=1200)
    assert advance(met)["sign_off"]["revision"] == 1


def test_nothing_is_signed_while_the_inbox_holds_a_file_that_no_run_has_read(study, truth):
    advance(study(design=ONE_ROUND_DESIGN), truth=truth)
    (study().release_dir / "review/inbox/late.csv").write_text("review_id,verdict\n")
    with pytest.raises(InputError, match="inbox has changed"):
        decide(study(design=ONE_ROUND_DESIGN), operate.sign_off)

    with pytest.raises(InputError, match=r"design\.seed"):
        advance(study(design=ONE_ROUND_DESIGN | {"seed": 2}))
    with pytest.raises(InputError, match="last run was refused"):
        decide(study(design=ONE_ROUND_DESIGN), operate.sign_off)
