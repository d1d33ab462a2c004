import pytest

from tests.support.clerks import Office

SMALL = {"budget": 60}


@pytest.fixture(scope="session")
def first_round(tmp_path_factory):
    """A release with no named reviewers, whose pairs and searches are out. Never change it."""
    return Office.start(tmp_path_factory.mktemp("lone"), design=SMALL | {"search_records": 8})


@pytest.fixture
def office(first_round, tmp_path):
    return first_round.copy(tmp_path / "home")


@pytest.fixture(scope="session")
def shared_round(tmp_path_factory):
    review = {"reviewers": ["Ana", "Bo", "Cy"]}
    return Office.start(tmp_path_factory.mktemp("team"), design=SMALL, review=review)


@pytest.fixture
def team(shared_round, tmp_path):
    return shared_round.copy(tmp_path / "home")
