import re
from pathlib import Path

import pytest

from linkqa.regression.estimators.registry import ESTIMATORS
from linkqa.regression.formulas.expressions import FUNCTIONS

MANUAL = (Path(__file__).parents[2] / "docs" / "regression.md").read_text(encoding="utf-8")


def test_the_examples_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(example, names)
    assert names["fit"].params["x"] == pytest.approx(3, abs=0.1)
    assert len(names["found"].means) == 50


def test_every_estimator_and_function_is_listed():
    assert not [name for name in (*ESTIMATORS, *FUNCTIONS) if not re.search(f"`{name}[`(]", MANUAL)]
