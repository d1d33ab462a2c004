import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.tables.columns import read_column


def read(*cells, as_labels=False):
    series = pd.Series(cells, dtype="str")
    return read_column(series, "age_l", as_labels=as_labels, locate=lambda row: f"in row {row + 2}")


@pytest.mark.parametrize(
    "cells",
    [
        ("1234.5", "0.25", "", None),
        ("1234,5", " 0,25", "NA", "n/a"),
        ("1.234,5", "0,25", ".", "-"),
        ("1,234.5", "25%", "#N/A", "NULL"),
    ],
)
def test_numbers_are_read_as_people_type_them(cells):
    np.testing.assert_array_equal(read(*cells), [1234.5, 0.25, np.nan, np.nan])


def test_true_and_false_are_one_and_zero():
    np.testing.assert_array_equal(read("TRUE", "false", ""), [1, 0, np.nan])


def test_words_are_labels_and_none_is_one_of_them():
    assert read("degree", "none", "NA", "").fillna("?").tolist() == ["degree", "none", "?", "?"]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (("31", "secret", "40"), 3),
        (("$31.00", "$40.50"), 2),
        (("2020-01-31", "2020-02-30"), 3),
        (("2020-01-31", "2020-02-01", "secret"), 4),
        (("01/01/2020", "01/02/2020"), 3),
        (("13/01/2020", "01/13/2020"), 2),
        (("1,234", "5"), 2),
    ],
)
def test_a_column_that_is_nearly_numbers_never_becomes_categories(cells, first):
    with pytest.raises(InputError, match=rf"in row {first}, .* write C\(age_l\)") as refusal:
        read(*cells)
    assert cells[first - 2] not in str(refusal.value)


@pytest.mark.parametrize(
    "cells",
    [
        ("2020-01-31", "2020-02-01"),
        ("2020/1/31", "2020/2/1"),
        ("31/01/2020", "01/02/2020"),
        ("1/31/2020", "2/1/2020"),
        ("31jan2020", "1 February 2020"),
        ("31.01.2020 00:00", "2020-02-01T00:00:00"),
    ],
)
def test_dates_are_read_as_people_write_them(cells):
    expected = [pd.Timestamp("2020-01-31"), pd.Timestamp("2020-02-01"), pd.NaT, pd.NaT]
    assert read(*cells, "", "NA").tolist() == expected


def test_the_formula_can_ask_for_labels():
    assert read("01", "1", "unknown", as_labels=True).tolist() == ["01", "1", "unknown"]
