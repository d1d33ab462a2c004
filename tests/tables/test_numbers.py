import math

import pytest

from linkqa.tables.numbers import decimal_mark, parse_number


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
