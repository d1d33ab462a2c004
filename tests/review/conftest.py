import pytest

from linkqa.lifecycle.advance import advance
from tests.support.clerks import ONE_ROUND, WITH_SEARCH, Office


@pytest.fixture(scope="session")
def first_round(tmp_path_factory):
    """A release with no named reviewers, whose pairs and searches are out. Never change it."""
    return Office.start(tmp_path_factory.mktemp("lone"), design=WITH_SEARCH)


@pytest.fixture
def office(first_round, tmp_path):
    return first_round.copy(tmp_path / "home")


@pytest.fixture(scope="session")
def shared_round(tmp_path_factory):
    review = {"reviewers": ["Ana", "Bo", "Cy"]}
    return Office.start(tmp_path_factory.mktemp("team"), design=ONE_ROUND, review=review)


@pytest.fixture
def team(shared_round, tmp_path):
    return shared_round.copy(tmp_path / "home")


@pytest.fixture(scope="session")
def by_truth(first_round, tmp_path_factory):
    """The estimates of the same release when a table of true pairs answers it."""
    office = first_round.copy(tmp_path_factory.mktemp("truth") / "home")
    status = advance(office.study, truth=office.home / "truth.csv")
    assert (status["simulated"], status["review"]["repeats"]) == (True, 0)
    return status["estimates"]
