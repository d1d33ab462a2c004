import numpy as np
import pandas as pd
import pytest

from linkqa.tables.rows import read_rows
from linkqa.tables.write import copy_as_csv, protect, unprotect, write_csv


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1"])
def test_a_formula_is_written_as_text(text):
    assert protect(text) == f"'{text}"


def test_a_formula_after_another_separator_is_text_too():
    assert protect("Ann;=1+1") == "Ann;'=1+1"


@pytest.mark.parametrize("text", ["-1.5", "+44", "Smith-Jones", "'t Hart"])
def test_numbers_and_names_are_left_alone(text):
    assert protect(text) == text


def test_protection_can_always_be_undone():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("'\"=-;\t a1"), rng.integers(7))) for _ in range(5000)]
    assert [unprotect(protect(text)) for text in texts] == texts


def test_a_written_table_reads_back_with_its_gaps_empty(tmp_path):
    write_csv(tmp_path / "t.csv", ["id", "name"], [["007", "Zoë"], [1, None], [2, float("nan")]])
    table = read_rows(tmp_path / "t.csv", ["id"])
    assert [row.cells for row in table.rows] == [("007", "Zoë"), ("1", ""), ("2", "")]


def test_a_parquet_table_is_copied_with_its_text_protected_and_its_dates_plain(tmp_path):
    texts = ["=1+1", "a;@b", "'  -x", "\u00a0+x", "-5", "a-b", None]
    days = pd.to_datetime(["2020-01-31"] * 6 + ["2020-01-31 08:30"], format="ISO8601")
    for rows in (slice(None), *(slice(n, n + 1) for n in range(7)), slice(0)):
        table = pd.DataFrame({"=text": pd.Series(texts, dtype="str"), "day": days})[rows]
        table.to_parquet(tmp_path / "a.parquet", index=False)
        copy_as_csv(tmp_path / "a.parquet", tmp_path / "a.csv")
        found = pd.read_csv(tmp_path / "a.csv", dtype=str, keep_default_na=False)
        assert found["'=text"].tolist() == [protect(text or "") for text in texts[rows]]
        assert found["day"].tolist() == (["2020-01-31"] * 6 + ["2020-01-31 08:30:00"])[rows]
