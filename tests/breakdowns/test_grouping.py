import numpy as np
import pandas as pd
import pytest

from linkqa.breakdowns.grouping import choose_grouping, group_labels, in_order


def groups(values, minimum_cell=10):
    """The count in each group, in the order shown."""
    values = pd.Series([str(value) for value in values])
    grouping = choose_grouping(values.value_counts().sort_index(), minimum_cell)
    counts = group_labels(grouping, values).value_counts()
    return {label: counts[label] for label in in_order(grouping, counts.index)}


def test_a_measurement_is_cut_into_fifths_at_round_values():
    found = groups([*range(100), "missing", "NA", "refused"] * 10)
    bands = ["under 20", "20 to under 40", "40 to under 60", "60 to under 80", "80 and over"]
    assert found == dict.fromkeys(bands, 200) | {"refused": 10, "missing": 20}
    assert list(found) == [*bands, "refused", "missing"]


def test_decimal_commas_give_the_same_bands_as_points():
    amounts = [f"{amount:.2f}" for amount in np.random.default_rng(0).lognormal(5, 2, 2000)]
    assert groups(amounts) == groups(amount.replace(".", ",") for amount in amounts)
    assert min(groups(amounts).values()) > 200


def test_a_few_codes_are_listed_in_numeric_order():
    assert list(groups(["10", "9", "2.0", "2", "-1"] * 20)) == ["-1", "2", "9", "10"]


def test_codes_with_leading_zeros_are_not_banded():
    assert list(groups([f"{code:03d}" for code in range(120)]))[:2] == ["000", "001"]


@pytest.mark.parametrize("form", ["{}-06-15", "15/06/{}", "{}-06-15 00:00:00"])
def test_dates_are_banded_by_year(form):
    found = groups([form.format(year) for year in range(1920, 2020)] * 2)
    assert list(found)[:2] == ["under 1940", "1940 to under 1960"]


def test_dates_within_a_year_or_two_are_grouped_by_month():
    dates = pd.date_range("2025-11-01", "2026-01-31").strftime("%Y-%m-%d")
    assert groups(dates) == {"2025-11": 30, "2025-12": 31, "2026-01": 31}


def test_a_column_that_is_mostly_one_number_is_still_banded():
    assert len(groups([0] * 950 + list(range(1, 51)))) <= 5


@pytest.mark.parametrize("values", [["missing"] * 30, ["a", "b"], ["1e999", "5"]])
def test_columns_with_little_to_read_are_kept_as_they_are(values):
    assert set(groups(values)) == set(values)


@pytest.mark.parametrize("form", ["%Y/%m/%d", "%d.%m.%Y %H:%M", "%d %b %Y", "%d%b%Y"])
def test_dates_give_the_same_bands_however_they_are_written(form):
    dates = pd.date_range("1940-01-01", "2000-01-01", periods=200)
    assert groups(dates.strftime(form)) == groups(dates.strftime("%Y-%m-%d"))
