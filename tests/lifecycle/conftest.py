import pytest

from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study


@pytest.fixture
def truth(tmp_path):
    return write_linkage(tmp_path) / "truth.csv"


@pytest.fixture
def study(tmp_path, truth):
    """Writes the study file with these settings, and loads it."""
    return lambda **settings: load_study(write_study(tmp_path, **settings))
