"""What version 1 of CROW needs of our files, and what it does to them."""

import ast
import configparser
import shutil

import pandas as pd
import pytest

from linkqa.review import crow
from tests.review.test_sheets import FORMULA, with_odd_records


def cards_of(fields):
    """Two pairs, whose records have these values of each field on the left and the right."""
    cards = {"review_id": ["B", "C"], "proposal": 0, "id_l": ["007", "8"], "id_r": ["R1", "R2"]}
    values = {f"field:{name}_{end}": fields[name] for name in fields for end in "lr"}
    return pd.DataFrame(cards | {"source_l": "", "source_r": ""} | values)


def test_the_ini_has_all_that_crow_reads_and_nothing_that_it_would_run(tmp_path):
    names = ["Date of birth (d/m)", "Фамилия", "имя", "id", 'a"); b, 5% {c}\\', "1st"]
    cards = cards_of({name: ["x", "y"] for name in names})
    crow.write_config(tmp_path / crow.CONFIG, cards, tmp_path / "Łódź")
    crow.write_crow(tmp_path / "sheet.csv", cards)
    config = configparser.ConfigParser()
    config.read(tmp_path / crow.CONFIG, encoding="ascii")
    assert dict(config["custom_settings"]) == {
        "commentbox": "1",
        "comment_values": "unsure,id:",
        "num_records_checkpoint": "5",
    }
    assert config["matching_files_details"]["file_pathway"] == "."
    headings, shown = (
        [line.replace(" ", "").split(",") for line in config[section].values()]
        for section in ("column_headers_and_order", "columnfile_info_and_order")
    )
    assert [ast.literal_eval(f'"{heading}"') for heading, _ in headings] == ["id", *names]
    assert {name for name, _, _ in shown} == set(pd.read_csv(tmp_path / "sheet.csv").columns[1:])
    assert [(dataset, place) for _, dataset, place in shown] == [
        (dataset, place) for dataset in config["dataset_names"].values() for _, place in headings
    ]
    assert all(key.isidentifier() for section in config.values() for key in section)
    assert all(name.isidentifier() for name, _, _ in shown)


@pytest.mark.parametrize(
    "values",
    [
        ["1967", ""],
        ["09835", "10115"],
        ["NULL", "Smith"],
        ["nan", "None"],
        ["1.50", "2"],
        ["1e5", "12E3"],
        ["TRUE", "false"],
        ["+441632960123", "+441632960124"],
        ["12345678901234567891", ""],
        ["", ""],
    ],
)
def test_crow_shows_values_as_the_records_have_them_even_after_saving(tmp_path, values):
    path = tmp_path / "sheet.csv"
    crow.write_crow(path, cards_of({"code": values}))
    for _ in range(2):
        shown = pd.read_csv(path).map(str).replace("nan", "")
        assert shown["code_l"].str.strip().tolist() == values
        assert shown["id_l"].str.strip().tolist() == ["007", "8"]
        shown.to_csv(path, index=False)


def test_a_value_of_several_lines_is_shown_on_one(tmp_path):
    crow.write_crow(tmp_path / "sheet.csv", cards_of({"address": ["1 Quay\r\nHull", "Ely"]}))
    assert pd.read_csv(tmp_path / "sheet.csv")["address_l"].tolist() == ["1 Quay Hull", "Ely"]


def work_in_crow(office, sheet):
    """Save a sheet as CROW does: through pandas, part way and then whole under another name."""
    table = pd.read_csv(sheet)
    answers = map(office.verdict, table["id_l"], table["id_r"])
    table["Match"], table["Comments"] = [int(answer == "match") for answer in answers], ""
    for _, rows in table.groupby(table["review_id"].str[:14]):
        if len(rows["review_id"].iloc[0]) > 14 and not rows["Match"].any():
            partners = office.partners(rows["id_l"].iloc[0])
            table.loc[rows.index[0], "Comments"] = f"id: {partners[0]}"
    started = office.folder.inbox / f"{sheet.stem}_a.clerk_inProgress.csv"
    shutil.copy(sheet, started)
    assert office.collect().problems == []
    table.assign(Match=table["Match"].head(7)).to_csv(started, index=False)
    assert office.collect().problems == []
    table.to_csv(started.rename(started.with_name(f"{sheet.stem}_a.clerk_DONE.csv")), index=False)


def test_a_release_finishes_through_crow_files(tmp_path, by_truth):
    office = with_odd_records(tmp_path, format="crow")
    for sheet in office.sheets():
        assert f"'{FORMULA}" in pd.read_csv(sheet)["verdict_l"].tolist()
    status = office.finish(lambda sheet: work_in_crow(office, sheet))
    assert status["estimates"] == by_truth
    assert [one["reviewer"] for one in status["review"]["by_reviewer"]] == ["a.clerk"]
    assert status["review"]["changed"] == 0
    assert len(list(office.folder.outbox.glob("*.ini"))) == 1


def test_a_crow_comment_can_say_unsure(office):
    row = {"review_id": office.filled()[0]["review_id"], "Match": "0", "Comments": "?"}
    office.hand_in([row])
    office.collect()
    assert office.review(row["review_id"])["verdict"] == "unsure"
