"""What clerks are sent, and whole releases through their tools."""

import re
import shutil
import subprocess
from itertools import pairwise

import openpyxl
import pandas as pd
import pytest
from pydantic import ValidationError

from linkqa.lifecycle.advance import advance
from linkqa.review import assign
from linkqa.review.cards import read_cards
from linkqa.review.review_ids import new_review_ids, parse_row_id
from linkqa.review.sheets import pair_sheet, search_sheet
from linkqa.study.load import load_study
from linkqa.study.review import Review
from linkqa.tables.write import write_csv
from tests.support.clerks import PERSONS, WITH_SEARCH, Office, read_sheet
from tests.support.linkage import write_linkage, write_study

FORMULA = '=HYPERLINK("http://example.invalid","x")'


def with_odd_records(home, **review):
    write_linkage(home, persons=PERSONS)
    left = pd.read_csv(home / "left.csv", dtype=str)
    left.assign(**{"Date of birth (d/m)": "01/02", "verdict": FORMULA, "code": "007"}).to_csv(
        home / "left.csv", index=False
    )
    fields = ["name", "sex", "age", "Date of birth (d/m)", "verdict", "code"]
    write_study(home, design=WITH_SEARCH, review={"fields": fields} | review)
    office = Office(home)
    office.advance()
    return office


def test_a_pair_sheet_has_the_fixed_columns_and_nothing_of_the_linker(first_round):
    [sheet] = first_round.sheets("pairs")
    rows = read_sheet(sheet)
    assert list(rows[0]) == [
        *["review_id", "verdict", "comment", "unique_id_l", "unique_id_r"],
        *[f"{field}_{end}" for field in ("name", "sex", "age") for end in "lr"],
    ]
    sides = [first_round.review(row["review_id"])["side"] for row in rows[:20]]
    assert sum(a != b for a, b in pairwise(sides)) > 3


def test_review_ids_are_distinct_letters_that_no_spreadsheet_converts():
    ids = new_review_ids(
        "key", [(f"p0-{n}", attempt) for n in range(999) for attempt in (1, 2)], []
    )
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch("[A-Z]+-[A-Z]+", one) and parse_row_id(one) for one in ids)
    assert new_review_ids("key", [("p0-0", 1)], taken=ids[:1]) != ids[:1]


def test_named_reviewers_get_equal_shares_on_their_own_sheets(shared_round):
    sheets = {sheet.stem.rsplit("_", 1)[1]: read_sheet(sheet) for sheet in shared_round.sheets()}
    sizes = [len(rows) for rows in sheets.values()]
    assert sorted(sheets) == ["ana", "bo", "cy"]
    assert max(sizes) - min(sizes) <= 1
    assert sum(sizes) == len({row["review_id"] for rows in sheets.values() for row in rows})


def test_a_large_batch_is_split_into_sheets_that_can_be_read_back():
    batch = pd.DataFrame({"kind": "pair", "reviewer": [""] * (assign.SHEET_ROWS + 1)})
    assert assign.name_sheets(batch, "x")[-2:] == ["x_pairs", "x_pairs_part2"]


@pytest.mark.parametrize("names", [["Ana", "ana"], ["../"], ["A" * 41]])
def test_reviewers_who_could_not_have_their_own_files_are_refused(names):
    with pytest.raises(ValidationError, match="name"):
        Review(reviewers=names)


def test_a_file_in_the_outbox_is_never_overwritten(office):
    [sheet] = office.sheets("pairs")
    in_the_way = sheet.with_name(sheet.name.replace("_001_", "_002_"))
    in_the_way.write_text("a clerk's notes")
    office.return_sheet(sheet)
    office.advance()
    assert in_the_way.read_text() == "a clerk's notes"
    assert read_sheet(office.sheets("pairs")[0])


def test_record_text_that_looks_like_a_formula_stays_text_in_csv(first_round, tmp_path):
    cards = read_cards(first_round.folder, 1).assign(side="left")
    cards = cards.assign(**{"field:verdict_l": FORMULA, "field:verdict_r": FORMULA})
    for sheet, column in (
        (pair_sheet(cards, "ab"), "verdict_l"),
        (search_sheet(cards), "record_verdict"),
    ):
        write_csv(tmp_path / "sheet.csv", sheet.columns, sheet.rows)
        assert read_sheet(tmp_path / "sheet.csv")[0][column] == f"'{FORMULA}"


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_release_finishes_through_workbooks_saved_again_by_libreoffice(tmp_path, by_truth):
    office = with_odd_records(tmp_path / "home", format="xlsx")
    [first] = office.sheets("pairs")
    page = openpyxl.load_workbook(first).active
    [choices] = page.data_validations.dataValidation
    assert (page.freeze_panes, choices.formula1) == ("C2", '"match,non-match,unsure"')
    assert f"B{page.max_row}" in choices.sqref
    assert {cell.number_format for row in page.iter_rows() for cell in row} == {"@"}

    def work(sheet):
        book = openpyxl.load_workbook(sheet)
        header, *cells = ([value or "" for value in row] for row in book.active.values)
        rows = office.fill([dict(zip(header, row, strict=True)) for row in cells])
        for number, row in enumerate(rows, start=2):
            for name in {"verdict", "other_id"} & set(header):
                book.active.cell(number, header.index(name) + 1, row[name])
        book.save(tmp_path / sheet.name)
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        convert = ["--headless", "--convert-to", "xlsx", "--outdir", office.folder.inbox]
        subprocess.run(["soffice", profile, *convert, tmp_path / sheet.name], check=True)

    assert office.finish(work)["estimates"] == by_truth
    saved = openpyxl.load_workbook(office.folder.inbox / first.name, data_only=True).active
    record = dict(zip(*list(saved.values)[:2], strict=True))
    assert (record["verdict_l"], record["code_l"]) == (FORMULA, "007")


def test_without_record_files_clerks_see_the_fields_of_the_pairs(tmp_path):
    inputs = {"pairs": "pairs.parquet", "links": "links.csv"}
    study = load_study(write_study(write_linkage(tmp_path, persons=PERSONS), inputs=inputs))
    advance(study)
    [sheet] = (study.release_dir / "review" / "outbox").iterdir()
    assert list(read_sheet(sheet)[0])[3:] == ["unique_id_l", "unique_id_r", "sex_l", "sex_r"]
