"""Measure how good a record linkage is, from a clerical sample of its links and non-links.

`Audit` draws the sample and takes the verdicts. `estimate` takes a sample that was drawn elsewhere.
`Model` and `Linkage` fit a regression that allows for false links.
"""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from linkqa.core.errors import InputError
from linkqa.core.version import __version__

__all__ = ["Audit", "InputError", "Linkage", "Model", "__version__", "estimate"]

if TYPE_CHECKING:
    from linkqa.interface.audit import Audit
    from linkqa.interface.outside_sample import estimate
    from linkqa.regression.linkage import Linkage
    from linkqa.regression.model import Model
else:
    # These load pandas and SciPy, for which `linkqa --help` and `linkqa status` should not wait.
    _HOMES = {
        "Audit": "interface.audit",
        "estimate": "interface.outside_sample",
        "Linkage": "regression.linkage",
        "Model": "regression.model",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'linkqa' has no attribute {name!r}")
        return getattr(import_module(f"linkqa.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})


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
