import numpy as np
import pandas as pd
import pytest

from linkqa.frame.likeness import likeness


def people(size, seed=0):
    rng = np.random.default_rng(seed)
    names = ["".join(name) for name in rng.choice(list("abdeiklmnorstu"), (2 * size, 7))]
    return pd.DataFrame(
        {"forename": names[:size], "surname": names[size:], "age": rng.integers(0, 90, size)}
    )


@pytest.mark.parametrize("names", [["forename", "surname", "age"], ["a", "b", "c"]])
def test_true_pairs_are_alike_and_shifted_ones_are_unrelated(names):
    left = people(60)
    right = left.set_axis(names, axis=1)
    true, shifted = likeness(left, right), likeness(left, right.shift(1))
    assert (true.score, true.alike, true.unrelated) == (1, True, False)
    assert (shifted.compared, shifted.alike, shifted.unrelated) == (59, False, True)
    assert true.beats(shifted)
    assert not shifted.beats(true)
    assert not true.beats(true)


@pytest.mark.parametrize(
    "right",
    [people(60, seed=1), people(60, seed=1)[["age"]], people(60)[[]], people(60).shift(60)],
    ids=["hashed with another key", "numbers only", "no fields", "blank"],
)
def test_records_with_nothing_to_compare_are_neither_alike_nor_unrelated(right):
    found = likeness(people(60), right)
    assert not found.alike
    assert not found.unrelated
