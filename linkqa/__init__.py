"""Measure how good a record linkage is, from a clerical sample of its links and non-links."""

import os
from pathlib import Path

from linkqa.core.version import __version__

__all__ = ["__version__"]

# Prefect and Great Expectations read these when they are imported, and servers inherit them.
TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "GX_ANALYTICS_ENABLED": "false",
}
os.environ.update(TELEMETRY_OFF)

# In a checkout, flows/, tasks/ and data_contracts/ stand beside this package instead of inside it.
if not (Path(__file__).parent / "flows").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
