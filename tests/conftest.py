import os
from pathlib import Path

import pytest

import linkqa  # noqa: F401  Switches telemetry off before any test imports Prefect.


@pytest.fixture(scope="session")
def linkages():
    """The folder of real linkages with known truth."""
    folder = os.environ.get("LINKQA_TEST_DATA")
    if not folder:
        pytest.skip("LINKQA_TEST_DATA is not set")
    return Path(folder).resolve()
