"""The schema of status.json and results.json, against the files of stored releases."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from linkqa.core.errors import InputError
from linkqa.results.estimates import Interval
from linkqa.results.release import Results, Status

STORED = Path(__file__).parents[1] / "audit" / "stored"
MODELS = {"results.json": Results, "status.json": Status}
FILES = sorted(path for name in MODELS for path in STORED.rglob(name))


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(STORED)))
def test_a_stored_file_is_written_back_as_it_was(path):
    read = MODELS[path.name].model_validate_json(path.read_bytes())
    assert json.dumps(read.as_json(), indent=2) + "\n" == path.read_text("utf-8")


def test_settings_keep_a_removed_option_and_gain_no_new_one():
    stored = json.loads(FILES[0].read_bytes())
    stored["settings"]["design"] |= {"method": "since_removed", "since_removed": 3}
    results = Results.model_validate(stored)
    assert results.recorded.design.method == "since_removed"
    assert results.as_json()["settings"] == stored["settings"]


def test_an_unknown_figure_is_null():
    interval = Interval(estimate=float("nan"), low=0, high=float("inf"))
    assert json.dumps(interval.as_json()) == '{"estimate": null, "low": 0.0, "high": null}'


def test_the_schema_loads_no_numerical_library():
    code = "import sys, linkqa.results.release; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_estimate_has_other_limits_only_while_it_knows_its_estimator():
    saved = Interval(estimate=5, low=3, high=9)
    live = saved.with_limits(lambda confidence: (5 - confidence, float("inf")))
    assert (live.interval(), live.interval(0.5)) == ((3, 9), (4.5, None))
    assert (live, live.as_json()) == (saved, saved.as_json())
    with pytest.raises(InputError, match="95% limits only"):
        saved.interval(0.5)
    with pytest.raises(InputError, match="between 0 and 1"):
        live.interval(90)
