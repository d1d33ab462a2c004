from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from linkqa.core.errors import InputError
from linkqa.estimation import estimators
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.estimators import ESTIMATOR_VERSION, find_estimator
from linkqa.estimation.sample import NOBODY, FollowUps, Votes
from linkqa.estimation.totals import NO_ERRORS
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.sampling.methods import METHODS
from linkqa.sampling.strata import stratified_sample
from linkqa.study.design import MethodName
from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study
from tests.support.samples import WORKED_EXAMPLE, sample_of

NEXT = ESTIMATOR_VERSION + 1


@pytest.fixture
def blind_estimator(monkeypatch):
    """A later version of the default estimator, which sees no error."""
    blind = replace(find_estimator("adaptive"), version=NEXT, total=lambda *_: NO_ERRORS)
    monkeypatch.setattr(estimators, "ESTIMATORS", [*estimators.ESTIMATORS, blind])
    return blind


def test_every_design_that_a_study_can_name_has_an_estimator():
    assert set(METHODS) == set(get_args(MethodName))
    assert all(find_estimator(one.estimator).name == one.estimator for one in METHODS.values())


def test_a_new_version_replaces_only_the_estimator_that_it_names(blind_estimator):
    assert find_estimator("adaptive", NEXT) is blind_estimator
    assert find_estimator("adaptive", 1).version == 1
    assert find_estimator("haldane", NEXT) is find_estimator("haldane")


def test_a_version_from_a_newer_linkqa_is_refused():
    with pytest.raises(InputError, match="Upgrade linkqa"):
        find_estimator("stratified", NEXT)


def test_a_release_is_estimated_under_the_version_that_it_recorded(
    tmp_path, monkeypatch, blind_estimator
):
    recall = {}
    for version in (ESTIMATOR_VERSION, NEXT):
        monkeypatch.setattr("linkqa.lifecycle.framing.ESTIMATOR_VERSION", version)
        study = load_study(write_study(write_linkage(tmp_path), release=f"v{version}"))
        status = advance(study, truth=tmp_path / "truth.csv")
        recall[version] = status["estimates"]["recall"]["estimate"]
    assert recall[ESTIMATOR_VERSION] < recall[NEXT] == 1
    assert not verify(study.release_dir.with_name(f"v{ESTIMATOR_VERSION}")).differences


def test_an_estimator_that_would_pass_over_follow_ups_refuses_them():
    follow_up = FollowUps(*(np.array([value]) for value in (0, 1, 3, 1.0, True)))
    sample = replace(stratified_sample(*sample_of(WORKED_EXAMPLE)), follow_ups=follow_up)
    with pytest.raises(ValueError, match="follow-ups"):
        Accuracy(sample, find_estimator("stratified"))


def test_a_sample_gives_back_the_outcomes_that_made_it():
    strata, outcomes = sample_of([*WORKED_EXAMPLE, ("non_link", 5, 0, 0)])
    found = stratified_sample(strata, outcomes).outcomes
    assert [one.tolist() for one in found] == [one.tolist() for one in outcomes]


def test_only_named_reviewers_count_as_different_people():
    reviewers = np.array([[0, 1, NOBODY], [1, 1, NOBODY], [2, NOBODY, NOBODY], [NOBODY] * 3])
    votes = replace(Votes.of_clerks(np.zeros((4, 3), np.int8)), reviewer=reviewers)
    assert votes.by_several.tolist() == [True, False, False, False]
