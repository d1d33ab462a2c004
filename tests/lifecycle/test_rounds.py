import json
from unittest import mock

import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle import framing, operate
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.release.status import read_status
from tests.support.folders import contents
from tests.support.returns import decide, finish, return_sheets

pytestmark = pytest.mark.slow


def test_clerks_and_the_truth_file_reach_the_same_estimates(study, truth):
    by_clerks = finish(study(), truth, advance)
    simulated = advance(study(workspace="other"), truth=truth)
    assert by_clerks["estimates"] == simulated["estimates"]
    assert (by_clerks["simulated"], simulated["simulated"]) == (False, True)
    assert by_clerks["review"]["repeats"] > 0
    assert by_clerks["reviewed"] <= 300
    assert by_clerks == json.loads((study().release_dir / "results.json").read_text())


def test_a_partial_return_counts_and_the_round_goes_on(study, truth):
    issued = advance(study())["outstanding"]
    returned = return_sheets(study(), truth, share=0.5)
    status = advance(study())
    assert (status["state"], status["round"]) == ("awaiting_review", 1)
    assert (status["reviewed"], status["outstanding"]) == (returned, issued - returned)


def test_a_run_with_nothing_new_changes_no_file(study, truth):
    for answers in (None, truth):
        advance(study(), truth=answers)
        before = contents(study().release_dir)
        advance(study(), truth=answers)
        assert contents(study().release_dir) == before


def test_a_larger_budget_reopens_a_release_and_its_sealed_revision_stays(study, truth):
    small = study(design={"budget": 100, "target_cv": None})
    advance(small, truth=truth)
    seal = decide(small, operate.sign_off)
    sealed = contents(small.release_dir / "revisions/0001")
    assert read_status(small).sign_off == seal

    larger = study(design={"budget": 700, "target_cv": None})
    assert advance(larger)["state"] == "awaiting_review"
    assert not (small.release_dir / "results.json").exists()
    status = advance(larger, truth=truth)

    assert (status["revision"], status["reviewed"]) == (2, 700)
    assert "sign_off" not in status
    assert contents(small.release_dir / "revisions/0001") == sealed
    assert not verify(small.release_dir, digest=seal.manifest_sha256).differences


def test_an_operator_can_raise_the_budget_without_the_study_file(study, truth):
    small = study(design={"budget": 100, "target_cv": None})
    advance(small, truth=truth)
    with pytest.raises(InputError, match="already 100"):
        decide(small, operate.raise_budget, budget=100)
    decide(small, operate.raise_budget, budget=150)
    assert advance(small, truth=truth)["reviewed"] == 150


def test_the_pairs_are_read_again_only_once_a_stratum_outgrows_its_reserve(study, truth):
    frames = []
    for budget in (100, 130, 700):
        raised = study(design={"budget": budget, "target_cv": None, "strata": []})
        assert advance(raised, truth=truth)["reviewed"] == budget
        frames.append(len(list(raised.release_dir.glob("frames/*"))))
    assert frames == [1, 1, 2]
    assert not verify(raised.release_dir).differences


def test_a_run_that_fails_to_deepen_the_reserve_leaves_its_round_to_the_next(study, truth):
    design = {"target_cv": None, "strata": []}
    advance(study(design=design | {"budget": 100}), truth=truth)
    design["budget"] = 700
    with mock.patch.object(framing, "draw", side_effect=OSError), pytest.raises(OSError):
        advance(study(design=design), truth=truth)
    assert advance(study(design=design), truth=truth)["reviewed"] == 700
    assert not verify(study().release_dir).differences


def test_a_closed_round_is_followed_by_the_next(study, truth):
    fixed = study(design={"target_cv": None, "budget": 600})
    advance(fixed)
    return_sheets(fixed, truth, share=0.7)
    advance(fixed)
    decide(fixed, operate.close, whole_release=False)
    assert advance(fixed)["round"] == 2


def test_a_closed_release_says_so_and_late_verdicts_make_a_new_revision(study, truth):
    issued = advance(study())["outstanding"]
    returned = return_sheets(study(), truth, share=0.7)
    decide(study(), operate.close, whole_release=True)
    closed = advance(study())
    assert (closed["state"], closed["closed"], closed["reviewed"]) == ("complete", True, returned)
    assert closed["review"]["closed_outstanding"] == issued - returned

    return_sheets(study(), truth)
    late = advance(study())
    assert (late["revision"], late["reviewed"]) == (2, issued)
    assert not verify(study().release_dir).differences


def test_a_release_closed_before_any_review_has_no_estimates(study):
    advance(study())
    decide(study(), operate.close, whole_release=True)
    precision = advance(study())["estimates"]["precision"]
    assert (precision["estimate"], precision["low"], precision["high"]) == (None, 0, 1)


def test_only_a_complete_release_is_signed_and_only_once(study, truth):
    advance(study())
    with pytest.raises(InputError, match="Only a complete release"):
        decide(study(), operate.sign_off)
    advance(study(), truth=truth)
    decide(study(), operate.sign_off)
    with pytest.raises(InputError, match="already signed"):
        decide(study(), operate.sign_off)
