"""Stata, SPSS and SAS files are read as their users see them."""

import datetime

import pandas as pd
import pyreadstat
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.preview import read_linked_file
from linkqa.review.labels import read_splink_labels
from linkqa.tables import stat_reader
from linkqa.tables.stat_files import read_stat_file
from tests.support.frames import build, scored_pairs

WRITERS = {
    "dta": pyreadstat.write_dta,
    "old dta": lambda table, path: table.to_stata(path, write_index=False, version=114),
    "sav": pyreadstat.write_sav,
    "zsav": lambda table, path: pyreadstat.write_sav(table, path, compress=True),
    "xpt": pyreadstat.write_xport,
}
LABELLED = [pyreadstat.write_dta, pyreadstat.write_sav]
PAIRS = scored_pairs(20).drop(columns=["sex_l", "sex_r"]).astype({"unique_id_r": int})


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_table_that_was_saved(tmp_path, form):
    WRITERS[form](PAIRS, tmp_path / "pairs")
    read = stat_reader.read_table(tmp_path / "pairs").to_pandas()
    pd.testing.assert_frame_equal(read, PAIRS, check_dtype=False)


def test_pairs_and_records_give_the_draw_that_parquet_gives(tmp_path):
    tables = {"pairs": PAIRS}
    for role, name in (("left", "unique_id_l"), ("right", "unique_id_r")):
        tables[role] = pd.DataFrame({"unique_id": PAIRS[name].unique()})
    for form, (role, table) in zip(["sav", "dta", "xpt"], tables.items(), strict=True):
        WRITERS[form](table, tmp_path / role)
    built = build(tmp_path, {role: role for role in tables} | {"threshold": 0.5})
    assert built.drawn == build(tmp_path, tables | {"threshold": 0.5}).drawn


@pytest.mark.parametrize("write", LABELLED)
def test_categories_take_their_labels_and_quantities_keep_their_numbers(tmp_path, write):
    table = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 90, 41], "died": [0, 1, 0]})
    labels = {
        "sex": {1: "Male", 2: "Female"},
        "age": {90: "90 or over"},
        "died": {0: "Alive", 1: "Dead"},
    }
    write(table, tmp_path / "linked", variable_value_labels=labels)
    read = read_linked_file(tmp_path / "linked", dict.fromkeys(table, False))
    assert read.to_dict("list") == table.to_dict("list") | {"sex": ["Male", "Female", "Male"]}


@pytest.mark.parametrize(
    ("link", "non_link", "labels"),
    [(1, 0, ["Accepted", "Rejected"]), (1, 2, ["Yes", "No"]), (0, 1, ["Match", "Non-match"])],
)
def test_a_labelled_decision_means_what_its_labels_say(tmp_path, link, non_link, labels):
    linked = PAIRS["match_weight"] > 0
    pairs = PAIRS.assign(decided=linked.map({True: link, False: non_link}))
    labels = {"decided": dict(zip([link, non_link], labels, strict=True))}
    pyreadstat.write_sav(pairs, tmp_path / "pairs.sav", variable_value_labels=labels)
    assert build(tmp_path, {"pairs": "pairs.sav", "decision": "decided"}).frame.links == sum(linked)


@pytest.mark.parametrize(
    ("write", "code", "option"),
    [
        (pyreadstat.write_sav, 999, "missing_ranges"),
        (pyreadstat.write_dta, "a", "missing_user_values"),
    ],
)
def test_dates_and_missing_codes_are_read_across_chunks(tmp_path, monkeypatch, write, code, option):
    monkeypatch.setattr(stat_reader, "_CELLS_AT_ONCE", 2)
    born = [None, datetime.date(1931, 2, 3), datetime.date(2001, 12, 31)]
    table = pd.DataFrame({"born": born, "income": [code, 2.5, 3.0]})
    write(table, tmp_path / "records", **{option: {"income": [code]}})
    assert stat_reader.read_table(tmp_path / "records").to_pydict() == {
        "born": born,
        "income": [None, 2.5, 3],
    }


def test_a_score_in_single_precision_meets_the_threshold_that_it_was_typed_as(tmp_path):
    pairs = PAIRS.drop(columns="match_weight").assign(match_probability=[0.9, 0.1] * 40)
    WRITERS["old dta"](pairs.astype({"match_probability": "float32"}), tmp_path / "pairs.dta")
    assert build(tmp_path, {"pairs": "pairs.dta", "threshold": 0.9}).frame.links == 40


def test_labels_with_numeric_ids_are_read(tmp_path):
    table = pd.DataFrame({"id_l": [100000.0], "id_r": [12345678901234.0], "verdict": [1.0]})
    pyreadstat.write_sav(table, tmp_path / "labels.sav")
    labels = read_splink_labels(tmp_path / "labels.sav")
    assert labels[["id_l", "id_r"]].iloc[0].tolist() == ["100000", "12345678901234"]


@pytest.mark.parametrize("form", ["dta", "sav", "xpt"])
def test_a_file_that_stops_short_is_refused(tmp_path, form):
    path = tmp_path / "pairs"
    WRITERS[form](PAIRS, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="damaged or incomplete"):
        read_stat_file(path)


def test_old_stata_text_is_read_in_the_code_page_that_is_named(tmp_path):
    stored = pd.DataFrame({"name": ["Иванов".encode("cp1251").decode("latin-1")]})
    WRITERS["old dta"](stored, tmp_path / "left.dta")
    assert stat_reader.read_table(tmp_path / "left.dta", "cp1251")["name"].to_pylist() == ["Иванов"]


def test_a_crash_of_the_reader_is_a_refusal(tmp_path, monkeypatch):
    pyreadstat.write_sav(PAIRS, tmp_path / "pairs.sav")
    crashing = tmp_path / "python"
    crashing.write_text("#!/bin/sh\nulimit -c 0\nkill -SEGV $$\n")
    crashing.chmod(0o700)
    monkeypatch.setattr("sys.executable", str(crashing))
    with pytest.raises(InputError, match="damaged or incomplete SPSS file"):
        read_stat_file(tmp_path / "pairs.sav")
