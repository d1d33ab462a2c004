import json
import subprocess
import sys
from importlib import resources

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.tables.contracts import Diagnosis, check_table, judge_counts, load_judge


def test_counts_that_meet_a_contract_name_the_rules_that_were_checked():
    passed = judge_counts("pairs", {"rows": 5, "missing_id": 0}, source="pairs.csv")
    assert passed == ["not_empty", "missing_id"]


def test_every_broken_rule_is_reported_with_its_own_count_and_evidence():
    counts = {"rows": 9000, "missing_id": 1, "self_pair": 0, "repeated_pair": 1200}
    with pytest.raises(InputError) as error:
        judge_counts(
            "pairs", counts, source="a.csv", explain=lambda rule: Diagnosis([rule.upper()])
        )
    assert "a.csv: 1 row has a missing id (first: MISSING_ID)" in str(error.value)
    assert "a.csv: 1,200 rows have the same pair as an earlier row" in str(error.value)
    assert "itself" not in str(error.value)


@pytest.mark.parametrize(
    "suite", ["pairs", "records", "pair_records", "linkage", "regression_input"]
)
def test_a_suite_of_counts_refuses_no_rows_and_one_row_against_any_rule(suite):
    text = (resources.files("linkqa.data_contracts") / f"{suite}.json").read_text()
    names = [each["kwargs"]["column"] for each in json.loads(text)["expectations"]]
    with pytest.raises(InputError) as error:
        judge_counts(suite, dict.fromkeys(names, 1) | {"rows": 0}, source="a.csv")
    assert str(error.value).count("Rule: ") == len(names)


def test_a_count_that_no_rule_judges_is_a_mistake_in_the_code():
    with pytest.raises(LookupError, match="misspelt"):
        judge_counts("pairs", {"rows": 1, "misspelt": 3}, source="a.csv")


def test_counts_that_passed_once_excuse_no_other_counts_and_a_fault_is_refused_each_time():
    judge_counts("pairs", {"rows": 5, "self_pair": 0}, source="a.csv")
    for source in ("a.csv", "b.csv"):
        with pytest.raises(InputError, match=f"{source}: 1 row has a record paired with itself"):
            judge_counts("pairs", {"rows": 5, "self_pair": 1}, source=source)


def test_a_table_is_checked_row_by_row_and_no_value_is_quoted():
    pairs = {"unit": ["a", "b", "c"], "id_l": "1", "id_r": "2", "outcome": 0, "sampling_weight": 1}
    table = pd.DataFrame(pairs | {"side": ["link", "Secret", "link"]})
    with pytest.raises(InputError, match=r"1 row has a side .* \(first: row 2\)") as error:
        check_table("sample", table.set_axis([70, 80, 90]), source="table")
    assert "Secret" not in str(error.value)
    with pytest.raises(InputError, match="no column named id_r"):
        check_table("sample", table.drop(columns="id_r"), source="table")


def test_every_contract_is_a_suite_that_great_expectations_can_load_with_words_for_each_rule():
    load_judge()
    from great_expectations import ExpectationSuite

    files = [
        f for f in resources.files("linkqa.data_contracts").iterdir() if f.name.endswith("json")
    ]
    suites = [ExpectationSuite(**json.loads(file.read_text())) for file in files]
    assert len(suites) >= 4
    for suite in suites:
        assert {tuple(each.meta) for each in suite.expectations} == {("rule", "problem", "mend")}


@pytest.mark.slow
def test_an_installed_pyspark_neither_ends_nor_warns_a_program_with_no_file():
    program = """
import pyspark
from linkqa.tables.contracts import judge_counts
print(judge_counts("pairs", {"rows": 1, "missing_id": 0}, source=""))
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "missing_id" in ran.stdout
    assert not ran.stderr
