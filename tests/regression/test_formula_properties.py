"""Whatever is typed as a formula gives a design or an InputError."""

import random

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.regression.formulas.design import build_design
from linkqa.regression.formulas.formula import parse_formula
from tests.support.mutations import mutate

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 3)), columns=["y", "x", "z"]).assign(
    g=list("abc") * 8, b=[True, False] * 12
)
ATOMS = ["x", "z", "g", "b", "`x`", "0", "1", "2", "-1", "2.5", "1e200", "'a'", "True", "."]
OPERATORS = [" + ", " + ", " - ", "*", ":", "/", "^", "**", " %in% ", "==", "<", "&", "|", "%"]
FUNCTIONS = ["", "", "C", "I", "log", "scale", "center", "poly", "bs", "np.exp"]
OPTIONS = ["", "", "", "", ", 3", ", 'a'", ", df=4", ", True", ", 1.5"]


def term(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(ATOMS)
    if rng.random() < 0.5:
        return term(rng, depth - 1) + rng.choice(OPERATORS) + term(rng, depth - 1)
    return f"{rng.choice(FUNCTIONS)}({term(rng, depth - 1)}{rng.choice(OPTIONS)})"


def test_generated_and_mistyped_formulas_give_a_design_or_an_input_error():
    rng, fitted = random.Random(0), 0
    for _ in range(600):
        text = f"y ~ {term(rng, 3)}"
        try:
            design = build_design(parse_formula(rng.choice([text, mutate(text, rng)])), DATA)
        except InputError:
            continue
        fitted += 1
        assert design.x.shape == (len(design.y), len(design.coding.names))
        assert np.isfinite(design.x).all()
    assert 30 < fitted < 570


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ (x]", "cannot be read"),
        ("y ~ (x - x) / g", "cannot be read"),
        ("y ~ x^(-1:2)", "whole number after"),
        ("y ~ x^-1", "whole number after"),
        ("y ~ x^0", "whole number after"),
        ("y ~ (x + z + g)**(40)", "whole number after"),
        ("y ~ poly(x, True)", "whole number from 1"),
        ("y ~ I(1e200 * x)", "too large"),
    ],
)
def test_a_formula_that_trips_a_library_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        build_design(parse_formula(text), DATA)
