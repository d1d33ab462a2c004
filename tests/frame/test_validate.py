import gzip

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from tests.support.frames import IDS, after_cut_off, build, links_of, make_study, scored_pairs

PAIRS = scored_pairs()
LINKS = links_of(PAIRS)
LEFT, RIGHT = (pd.DataFrame({"unique_id": PAIRS[name].unique(), "name": "Secret"}) for name in IDS)


def refusal(folder, inputs, **settings):
    with pytest.raises(InputError) as error:
        build(folder, inputs, **settings)
    assert not list(folder.glob("frame-*")), "nothing is drawn from bad input"
    assert error.value.__cause__ is None
    assert error.value.__context__ is None or error.value.__suppress_context__
    assert "Secret" not in str(error.value)
    return str(error.value)


def changed(column, value, rows=(4, 9)):
    pairs = PAIRS.astype({column: object if isinstance(value, str) else PAIRS[column].dtype})
    pairs.loc[list(rows), column] = value
    return pairs


@pytest.mark.parametrize(
    ("pairs", "rule", "mend"),
    [
        (changed("unique_id_l", " "), "missing_id", "both of its ids"),
        (changed("unique_id_r", "1.23457E+11"), "rounded_id", "ids as text"),
        (changed("match_probability", 7.5), "probability_out_of_range", "columns.weight"),
        (changed("match_probability", "Secret"), "unreadable_probability", "from 0 to 1"),
        (changed("match_weight", "Secret"), "unreadable_weight", "Write a number"),
        (PAIRS.iloc[[0, 1, 2, 3, 0, 5, 6, 7, 8, 0]], "repeated_pair", "one row for each pair"),
    ],
)
def test_a_fault_is_named_with_its_file_rule_count_rows_and_mend(tmp_path, pairs, rule, mend):
    lines = pairs.to_csv(index=False).splitlines()
    (tmp_path / "scored.csv").write_text("\n".join(["A title", *lines[:7], "", *lines[7:]]))
    message = refusal(tmp_path, {"pairs": "scored.csv", "threshold": 0.5})
    assert message.startswith("scored.csv: 2 rows have ")
    assert f"(first: row 7, row 13). Rule: {rule}." in message
    assert mend in message


def test_a_dedupe_refuses_a_pair_that_is_repeated_in_the_same_order(tmp_path):
    pairs = pd.DataFrame([(2, 1), (3, 3), (2, 1)], columns=IDS).assign(match_weight=1.0)
    message = refusal(tmp_path, {"pairs": pairs, "threshold": 0.5}, linkage="dedupe")
    assert "self_pair" not in message
    assert "(first: row 3). Rule: repeated_pair" in message


def as_numbers(table):
    return table.astype(dict.fromkeys(table.filter(like="unique_id"), int))


WITH_RECORDS = {"pairs": PAIRS, "links": LINKS, "left": LEFT, "right": RIGHT}
UNSCORED = PAIRS.assign(match_weight=np.nan, match_probability=np.nan)
SOURCED = PAIRS.assign(source_dataset_l=["a", "b"] * 120, source_dataset_r="c")


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"pairs": PAIRS[:0], "threshold": 0.5}, "pairs.parquet: it has no rows"),
        ({"pairs": PAIRS, "weight_threshold": 99}, "it has no links"),
        ({"pairs": UNSCORED, "threshold": 0.5}, "240 rows have no score"),
        ({"pairs": PAIRS[IDS], "threshold": 0.5}, "inputs.threshold needs a score"),
        ({"pairs": PAIRS.assign(ok="maybe"), "decision": "ok"}, "Rule: unreadable_decision"),
        ({"pairs": PAIRS, "decision": "match_kee"}, "Did you mean match_key?"),
        ({"links": LINKS, "non_links": PAIRS}, "Rule: on_both_sides"),
        ({"pairs": PAIRS, "links": LINKS + "x"}, "Rule: unrelated_link"),
        ({"pairs": PAIRS, "links": as_numbers(LINKS)}, "ids here have lost their leading zeros"),
        ({"pairs": as_numbers(PAIRS), "links": LINKS}, "in pairs.parquet have lost their leading"),
        ({"pairs": PAIRS, "links": LINKS + ".0"}, "end in .0"),
        ({"pairs": SOURCED, "links": LINKS}, "links.parquet does not say which source"),
        (WITH_RECORDS | {"right": RIGHT[1:]}, "4 rows have a right id that is not in the record"),
        (
            WITH_RECORDS | {"left": as_numbers(LEFT)},
            "in left.parquet have lost their leading zeros",
        ),
        (WITH_RECORDS | {"left": RIGHT, "right": LEFT}, "exchange inputs.left and inputs.right"),
        (WITH_RECORDS | {"left": LEFT.iloc[[0, 1, 0]]}, "(first: row 3). Rule: repeated_id"),
    ],
)
def test_inputs_that_do_not_fit_together_are_refused_with_the_cause(tmp_path, inputs, words):
    assert words in refusal(tmp_path, inputs)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"report": {"subgroups": ["sax"]}}, "Check report.subgroups"),
        ({"cut_off": {"differ": ["gamma_sex"]}}, "only one value of gamma_sex"),
        ({"columns": {"probability": "posterior"}}, "Check columns.probability"),
        ({"review": {"fields": ["surname"]}}, "Check review.fields"),
    ],
)
def test_a_column_that_the_study_names_must_exist(tmp_path, settings, words):
    assert words in refusal(tmp_path, {"pairs": PAIRS, "threshold": 0.5}, **settings)


@pytest.mark.parametrize("blank", [None, " "])
def test_a_record_with_no_source_takes_the_only_one_or_is_refused(tmp_path, blank):
    def search_strata(*sources):
        pairs = PAIRS.assign(source_dataset_l="a", source_dataset_r="c")
        records = {"left": LEFT.assign(source_dataset=np.resize(sources, len(LEFT)))}
        records["right"] = RIGHT.assign(source_dataset="c")
        study = make_study(tmp_path, {"pairs": pairs, "threshold": 0.5} | records)
        with after_cut_off(study, tmp_path) as builder:
            builder.stratify(1)
            return builder.draw(None, depth=1, search_depth=1).search_plan().strata

    assert search_strata("a", blank) == search_strata("a")
    with pytest.raises(InputError, match="20 rows have a missing source"):
        search_strata("a", "b", blank)


@pytest.mark.parametrize(
    "clusters", [["1.23456E+11"] * 4, 10.0**17 + np.arange(4), np.float32(2**24 + np.arange(4))]
)
def test_cluster_ids_that_have_lost_digits_are_refused(tmp_path, clusters):
    inputs = {"clusters": pd.DataFrame({"unique_id": [*"abcd"], "cluster_id": clusters})}
    assert "Rule: rounded_cluster" in refusal(tmp_path, inputs, linkage="dedupe")


def test_ids_that_differ_only_by_zeros_may_both_be_real(tmp_path):
    pairs = pd.DataFrame([("007", "1"), ("7", "2")], columns=IDS)
    links = pd.DataFrame([("7", "1"), ("7", "2")], columns=IDS)
    assert build(tmp_path, {"pairs": pairs, "links": links}).frame.findings.links_not_in_pairs == 1


TEXT = PAIRS.to_csv(index=False).encode()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", TEXT + b"Secret,1", "row 242, which has fewer cells"),
        ("a.csv", TEXT + b"1,1,Secret,1,1,1,1,1,1\n", "row 242, which has more cells"),
        ("a.csv", TEXT + b'1,1,"Secret,1,1,1,1,1\n1,1,1,1,1,1,1,1\n', "quotation mark"),
        ("a.csv.gz", gzip.compress(TEXT)[:-200], "incomplete"),
        ("a.parquet", PAIRS.to_parquet()[:-200], "incomplete"),
        ("a.parquet", b"PAR1" + b"Secret" * 200 + PAIRS.to_parquet()[1204:], "damaged"),
    ],
    ids=["short", "long", "quote", "gzip", "footer", "pages"],
)
def test_a_broken_file_is_never_read_in_part(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    assert words in refusal(tmp_path, {"pairs": name, "threshold": 0.5})


def test_implausible_links_are_listed_and_not_refused(tmp_path):
    rows = [("a", "x", 9, "F", "F"), ("a", "=y", 1, "F", "F"), ("b", "z", 9, "F", "M")]
    sound = [(f"c{number}", f"w{number}", 9, "M", "M") for number in range(40)]
    pairs = pd.DataFrame([*rows, *sound], columns=[*IDS, "match_weight", "sex_l", "sex_r"])
    built = build(tmp_path, {"pairs": pairs, "threshold": 0.5}, cut_off={"differ": ["sex"]})
    assert built.frame.findings.records_linked_twice == 1
    path = built.folder / built.frame.findings.implausible_file
    assert path.read_text("utf-8").startswith("\ufeffid_l,id_r,")
    listed = pd.read_csv(path)
    assert dict(zip(listed["id_r"], listed["reason"], strict=True)) == {
        "'=y": "its rivals together score much higher; a record is linked twice",
        "x": "a record is linked twice",
        "z": "sex differs",
    }
