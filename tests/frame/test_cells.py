"""DuckDB and Python give every cell the same meaning."""

import random
import re

import duckdb
import numpy as np
import pandas as pd
import pytest

from linkqa.frame.reading import cells
from linkqa.frame.reading.input_file import Column
from linkqa.tables.missing import MISSING_WORDS, SPACES, is_missing, trim
from linkqa.tables.numbers import AMBIGUOUS, MINUS, parse_number, parse_numbers

CELL = Column("cell")


def random_cells(count=6000):
    rng = random.Random(0)
    pieces = [*"0129..,,+-eE%_' x", "000", "474", "12", MINUS, "\u202f", "inf", "\u0663", "nan"]
    words = [case(word) for word in sorted(MISSING_WORDS) for case in (str.upper, str.title)]
    texts = [*words, *("".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(count))]
    for _ in range(count // 4):
        number = f"{rng.gauss(0, 10 ** rng.uniform(-1, 7)):,.{rng.randint(0, 4)}f}"
        texts.append(number.translate(str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))))
    spaces = [*[""] * 3 * len(SPACES), *SPACES]
    return [rng.choice(spaces) + text + rng.choice(spaces) for text in texts]


TEXTS = random_cells()


def in_sql(expression):
    table = duckdb.from_df(pd.DataFrame({"cell": TEXTS}))
    return [value for (value,) in table.select(expression).fetchall()]


def in_python(text, mark):
    if mark is None:
        is_ambiguous = re.fullmatch(AMBIGUOUS, trim(text).replace(MINUS, "-"))
        mark = "," if is_ambiguous and "," in text else "."
    try:
        return parse_number(text, mark=mark)
    except ValueError:
        return None


def disagreements(found, expected):
    return [each for each in zip(TEXTS, found, expected, strict=True) if each[1] != each[2]]


@pytest.mark.parametrize("mark", [".", ",", "unknown", "disputed", None])
def test_numbers(mark):
    expected = [in_python(text, mark) for text in TEXTS]
    assert 1500 < sum(number is not None for number in expected) < len(TEXTS) - 2000
    assert not disagreements(in_sql(cells.number(CELL, mark)), expected)
    if mark:
        by_column = parse_numbers(pd.Series(TEXTS), mark)
        np.testing.assert_array_equal(by_column, np.array(expected, float))


def test_text_that_is_no_number():
    expected = [in_python(text, None) is None and not is_missing(text) for text in TEXTS]
    assert not disagreements(in_sql(cells.not_a_number(CELL)), expected)


def test_spaces():
    assert not disagreements(in_sql(cells.text(CELL)), [trim(text) or None for text in TEXTS])


def test_missing_values():
    found = in_sql(f"({cells.category(f'({cells.text(CELL)})')}) IS NULL")
    assert not disagreements(found, map(is_missing, TEXTS))
