import duckdb
import numpy as np
import pandas as pd
import pytest

from linkqa.frame.strata.risk import effect_sql
from linkqa.predictors.model import Term
from linkqa.predictors.variables import Variable

AWKWARD = ["O'Neil", "'); DROP TABLE pairs; --", "Åland", "missing", "other", "", None]
NUMBERS = ["-3", "0", "17.5", "1e2", "1984-02-29", "40 years", "nan", "inf", ".5"]
COLUMNS = ('covariate:a "b"_l', 'covariate:a "b"_r')


@pytest.mark.parametrize(
    "variable",
    [
        Variable(name="v", kind="category", columns=COLUMNS[:1], values=tuple(AWKWARD[:3])),
        Variable(name="v", kind="category", columns=COLUMNS[:1]),
        Variable(name="v", kind="band", columns=COLUMNS[:1], cuts=(0.0, 17.5, 1000.0)),
        Variable(name="v", kind="band", columns=COLUMNS[:1]),
        Variable(name="v", kind="conflict", columns=COLUMNS),
    ],
)
def test_the_frames_sql_gives_every_pair_the_effect_that_the_model_does(variable):
    values = np.random.default_rng(0).choice(np.array(AWKWARD + NUMBERS), (500, 2))
    pairs = pd.DataFrame(values, columns=COLUMNS, dtype="str")
    term = Term(**dict(variable), effects=0.1 * np.arange(len(variable.labels)) - 0.2)
    in_sql = duckdb.from_df(pairs).select(effect_sql(term)).fetchall()
    assert [effect for (effect,) in in_sql] == term.of(pairs).tolist()
