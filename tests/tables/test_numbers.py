import math

import numpy as np
import pandas as pd
import pytest

from linkqa.tables.numbers import decimal_mark, parse_number, parse_numbers


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0,25", 0.25),
        (" 1.234 ", 1.234),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("\u22123,5E-02", -0.035),
        ("99.5 %", 0.995),
        ("-Inf", -math.inf),
        ("#N/A", None),
        ("", None),
    ],
)
def test_a_number_is_read_as_it_was_meant(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["high", "1,2,3", "1..2"])
def test_other_text_is_refused_without_being_quoted(text):
    with pytest.raises(ValueError, match=r"^is not a number$"):
        parse_number(text)


def test_a_comma_before_three_digits_is_read_only_if_its_column_settles_it():
    with pytest.raises(ValueError, match="decimals or thousands"):
        parse_number("1,234", mark=decimal_mark(["1,234", "7"]))
    assert parse_number("1,234", mark=decimal_mark(["1,234", "0,5"])) == 1.234
    assert parse_number("1,234", mark=decimal_mark(["1,234", "0.5"])) == 1234


@pytest.mark.parametrize(
    ("column", "in_file", "number"),
    [
        (["1.474", "0,5"], ".", 1474),
        (["1.474", "2.301"], ",", 1474),
        (["1.474", "587", "1.980"], "", 1474),
        (["1,474", "587", "1,980"], "", 1474),
        (["1,474", "2,301"], ".", 1474),
        (["1.474", "587"], "", 1.474),
        (["1.474", "0.5"], ",", 1.474),
        (["1,474", "2,301"], ",", 1.474),
    ],
)
def test_the_column_settles_its_decimal_mark_or_else_the_file_does(column, in_file, number):
    assert parse_number(column[0], mark=decimal_mark(column, in_file=set(in_file))) == number


@pytest.mark.parametrize(
    ("column", "in_file"),
    [(["1.474", "0,5", "0.5"], ""), (["1.474"], ".,"), (["1.474", "587", "1.980"], ".")],
)
def test_signs_of_both_marks_are_refused_with_a_mend_that_works(column, in_file):
    mark = decimal_mark(column, in_file=set(in_file))
    with pytest.raises(ValueError, match="no separator, or decimals with a fourth place"):
        parse_number("1.474", mark=mark)
    assert (parse_number("1474", mark=mark), parse_number("1.4740", mark=mark)) == (1474, 1.474)


@pytest.mark.parametrize(
    ("mark", "separator"), [(".", ""), (".", ","), (".", "'"), (",", "."), (",", "\u202f")]
)
def test_a_column_that_a_spreadsheet_formatted_is_read_back(mark, separator):
    rng = np.random.default_rng(0)
    for _ in range(50):
        numbers = np.round(rng.normal(0, 10 ** rng.uniform(1, 7), 30), rng.choice([1, 2, 4]))
        local = str.maketrans({".": mark, ",": separator})
        cells = [f"{number:,}".removesuffix(".0").translate(local) for number in numbers]
        assert parse_numbers(pd.Series(cells), decimal_mark(cells)).tolist() == numbers.tolist()
