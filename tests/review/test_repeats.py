"""Repeats catch slips, give nothing away, and never make a linkage look better while they wait."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import Votes
from linkqa.lifecycle.operate import close
from linkqa.release.session import open_release
from linkqa.review.outcomes import due_repeats
from linkqa.review.sensitivity import sensitivity
from linkqa.review.summary import kappa, summarise
from linkqa.sampling.repeats import adjudicate
from linkqa.sampling.schedule import Schedule
from linkqa.study.review import Review
from tests.support.clerks import OPPOSITE, read_sheet

pytestmark = pytest.mark.slow

NO, RIGHT, ERROR, UNSURE = Outcome.UNREVIEWED, Outcome.CORRECT, Outcome.ERROR, Outcome.UNSURE


@pytest.mark.parametrize(
    ("votes", "outcome", "unsettled"),
    [
        ((NO, NO, NO), NO, False),
        ((RIGHT, NO, NO), RIGHT, False),
        ((UNSURE, NO, NO), UNSURE, False),
        ((ERROR, NO, NO), Outcome.PENDING_ERROR, True),
        ((ERROR, ERROR, NO), ERROR, False),
        ((ERROR, RIGHT, NO), Outcome.PENDING_ERROR, True),
        ((RIGHT, ERROR, NO), Outcome.PENDING_CORRECT, True),
        ((UNSURE, ERROR, NO), UNSURE, True),
        ((ERROR, RIGHT, RIGHT), RIGHT, False),
        ((RIGHT, ERROR, ERROR), ERROR, False),
        ((ERROR, RIGHT, UNSURE), UNSURE, False),
        ((NO, ERROR, NO), Outcome.PENDING_ERROR, True),
    ],
)
def test_a_pair_keeps_its_first_verdict_until_two_agree(votes, outcome, unsettled):
    decision = adjudicate(Votes.of_clerks(np.array([votes])), Review())
    assert (decision.outcome[0], decision.unsettled[0]) == (outcome, unsettled)


def test_three_reviews_settle_a_pair_in_whatever_order():
    for votes in product([RIGHT, ERROR, UNSURE], repeat=3):
        decision = adjudicate(Votes.of_clerks(np.array(list(permutations(votes)))), Review())
        assert len(set(decision.outcome)) == 1
        assert not decision.unsettled.any()


def return_all(office, *, slip=(), withhold=()):
    """Return the latest sheets, with the wrong verdict on some units and none on others."""
    units = office.ledger.assignments.set_index("review_id")["unit"]
    for sheet in office.sheets("pairs"):
        rows = office.fill(read_sheet(sheet))
        for row in rows:
            if units[row["review_id"]] in slip:
                row["verdict"] = OPPOSITE[row["verdict"]]
        office.hand_in([r for r in rows if units[r["review_id"]] not in withhold], sheet.name)


def true_links(office, count):
    links = office.ledger.units.query("side == 'link'")
    right = [office.verdict(*ids) == "match" for ids in links[["id_l", "id_r"]].to_numpy()]
    return links["unit"][right].tolist()[:count]


def reviews_of(office, unit):
    return office.ledger.reviews.query("unit == @unit")


def operator_closes(office, *, whole_release):
    with open_release(office.study) as release:
        close(release, whole_release=whole_release, name="Operator", note="")
    return office.advance()


def test_a_slip_goes_to_a_second_and_a_third_reviewer_and_is_overturned(team):
    [slip] = true_links(team, 1)
    return_all(team, slip=[slip])
    team.advance()
    assert team.outcomes().loc[slip, "outcome"] == Outcome.PENDING_ERROR
    status = team.finish()
    reviews = reviews_of(team, slip)
    assert sorted(reviews["answered_by"]) == ["Ana", "Bo", "Cy"]
    assert reviews["review_id"].is_unique
    assert team.outcomes().loc[slip, "outcome"] == Outcome.CORRECT
    review = status["review"]
    assert (review["disputed"], review["overturned"], review["lone_reviewer"]) == (1, 1, False)
    assert review["independent_repeats"] == review["repeats"] >= 2
    by_name = {one["reviewer"]: one for one in review["by_reviewer"]}
    first, second, third = (by_name[name] for name in reviews.sort_values("attempt")["answered_by"])
    assert max(first["agreement"], second["agreement"]) < 1
    assert third["agreement"] == (1 if third["reviewed_twice"] else None)
    assert status["reviewed"] == status["links"] + status["non_links"]
    cases, estimate = review["sensitivity"], status["estimates"]["precision"]["estimate"]
    assert cases["worst_case"]["precision"] < estimate == cases["best_case"]["precision"]


def test_a_lone_reviewer_finishes_and_cannot_tell_why_a_pair_came_back(office):
    slips = true_links(office, 6)
    return_all(office, slip=slips)
    office.hand_in(office.filled("search"))
    office.advance()
    repeats = office.ledger.assignments.query("batch == 2")
    contradicted = office.outcomes().loc[repeats["unit"], "outcome"] == Outcome.PENDING_ERROR
    assert contradicted.sum() >= 6
    assert contradicted.mean() <= 0.5
    assert not contradicted.is_monotonic_decreasing
    assert office.ledger.assignments["review_id"].is_unique

    return_all(office, slip=slips[:3])
    office.advance()
    status = office.finish()
    assert status["review"]["lone_reviewer"]
    assert (status["review"]["overturned"], status["review"]["independent_repeats"]) == (3, 0)
    doubted = status["review"]["sensitivity"]["recurring_slips"]["precision"]
    assert doubted > status["estimates"]["precision"]["estimate"]


def test_every_contradiction_and_the_set_share_of_the_rest_is_repeated(team):
    return_all(team, slip=true_links(team, 2))
    team.collect()
    outcomes = team.outcomes()["outcome"]
    contradicted = set(outcomes.index[outcomes == Outcome.PENDING_ERROR])

    def due(**settings):
        settings = team.study.review.model_copy(update=settings)
        return set(due_repeats(team.ledger, Schedule(settings), team.ledger.units[:0])["unit"])

    assert due(repeat_share=0) == contradicted
    assert contradicted < due(repeat_share=0.5) < due(repeat_share=1) == set(outcomes.index)
    assert due(repeats=False) == set()
    assert summarise(team.ledger, Review(repeats=False), team.log, {}).pending == 0


def test_a_late_contradicting_verdict_gets_its_repeat(team):
    [late] = true_links(team, 1)
    sheets = team.sheets()
    return_all(team, withhold=[late])
    operator_closes(team, whole_release=False)
    assert team.finish()["review"]["closed_outstanding"] == 1
    review_id = reviews_of(team, late)["review_id"].item()
    assert any(review_id in sheet.read_text() for sheet in sheets)
    team.hand_in([{"review_id": review_id, "verdict": "no"}], "late.csv")
    assert team.advance()["state"] == "awaiting_review"
    assert reviews_of(team, late)["attempt"].tolist() == [1, 2]


def test_closing_with_repeats_pending_does_not_raise_precision(team):
    return_all(team, slip=true_links(team, 3))
    before = team.advance()
    assert before["awaited"]["repeats"] >= 3
    after = operator_closes(team, whole_release=True)
    assert after["state"] == "complete"
    assert after["review"]["pending"] >= 3
    assert after["review"]["closed_outstanding"] == before["outstanding"]
    assert (
        after["estimates"]["precision"]["estimate"] == before["estimates"]["precision"]["estimate"]
    )
    assert after["estimates"]["precision"]["estimate"] < 1
    assert team.advance() == after


def test_agreement_is_weighted_back_to_all_first_reviews(team):
    slips = true_links(team, 4)
    return_all(team, slip=slips)
    team.advance()
    return_all(team)
    team.collect()
    summary = summarise(team.ledger, team.study.review, team.log, {})
    first_reviews = len(team.ledger.units)
    assert summary.agreement == pytest.approx(1 - len(slips) / first_reviews)
    assert summary.raw_agreement == pytest.approx(1 - len(slips) / summary.reviewed_twice)


def test_kappa_is_that_of_statsmodels():
    counts = np.array([[40, 3, 2], [5, 30, 1], [2, 0, 4]])
    first, second = (pd.Series(axis.ravel()) for axis in np.indices(counts.shape))
    weights = pd.Series(counts.ravel())
    assert kappa(first, second, weights) == pytest.approx(cohens_kappa(counts).kappa, abs=1e-12)
    assert kappa(first[:1], second[:1], weights[:1]) is None


def test_clean_verdicts_leave_nothing_to_be_sensitive_to(team):
    assert sensitivity(team.ledger, team.study.review, estimate=None) == {}
