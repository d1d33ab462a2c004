import csv
import datetime
import gzip
import zipfile

import openpyxl
import pytest

from linkqa.core.errors import InputError
from linkqa.tables import layout, rows
from linkqa.tables.formats import IncompleteFileError
from linkqa.tables.layout import locate
from linkqa.tables.rows import read_rows
from tests.support.forms import FORMS, save_text, save_workbook

CLEAN = [
    ["id", "name", "score"],
    ["007", "Zoë Müller", "0.25"],
    ["1e5", 'O\'Neil, "Red"; Jr', "0.5"],
    ["12", "", "0.75"],
]


def cells(columns):
    ids, names, scores = columns
    return sorted(zip(ids, names, (score.replace(",", ".") for score in scores), strict=True))


def located_rows(path, scratch):
    found = locate(path, ["id"], scratch)
    opener = gzip.open if found.path.suffix == ".gz" else open
    with opener(found.path, "rt", encoding="utf-8-sig") as file:
        lines = file.readlines()[found.skip + 1 :]
    below = [row for row in csv.reader(lines, delimiter=found.delimiter) if any(row)]
    return [[row[found.index(name)].strip() for row in below] for name in CLEAN[0]]


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_in_any_form_has_the_clean_cells(tmp_path, form):
    table = read_rows(FORMS[form](tmp_path / "t.csv", CLEAN), ["id", "score"])
    assert cells(map(table.column, CLEAN[0])) == sorted(map(tuple, CLEAN[1:]))


@pytest.mark.parametrize("form", FORMS)
def test_an_input_in_any_form_is_located_as_utf_8(tmp_path, form):
    path = FORMS[form](tmp_path / "t.csv", CLEAN)
    assert cells(located_rows(path, tmp_path / "scratch")) == sorted(map(tuple, CLEAN[1:]))


def test_clean_text_is_read_where_it_is(tmp_path):
    path = save_text(tmp_path / "t.csv", CLEAN)
    assert locate(path, ["id"], tmp_path / "scratch").path == path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_file_longer_than_its_opening_keeps_its_accents(tmp_path, monkeypatch, encoding):
    long = [CLEAN[0], *[["1", "Hélène", "0.5"]] * 20]
    mark = "\ufeff" if "16" in encoding else ""
    path = save_text(tmp_path / "t.csv", long, encoding=encoding, opening=mark)
    for size in range(60, 80):
        monkeypatch.setattr(layout, "_OPENING", size)
        assert located_rows(path, tmp_path)[1] == ["Hélène"] * 20


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_late_accent_is_read(tmp_path, encoding):
    long = [CLEAN[0], *[["1", "Ann", "0.5"]] * 150_000, ["2", "René", "0.5"]]
    path = save_text(tmp_path / "t.csv", long, encoding=encoding)
    assert located_rows(path, tmp_path)[1][-1] == "René"


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    text = "sep=;\nTitle\n\nid;name\n1;a\n\n2;b\n"
    (tmp_path / "t.csv").write_text(text)
    assert [row.number for row in read_rows(tmp_path / "t.csv", ["id"]).rows] == [4, 6]


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "born", "linked"])
    book.active.append([7, datetime.datetime(1980, 2, 1), True])
    book.active["A2"].number_format = "00000"
    book.save(tmp_path / "t.xlsx")
    assert read_rows(tmp_path / "t.xlsx", ["id"]).rows[0].cells == ("00007", "1980-02-01", "TRUE")


@pytest.mark.parametrize("data", [b"", b'id,name\n1,"An', b"id,name,score\n1,Ann,2\n2,B"])
def test_text_that_stops_short_is_incomplete(tmp_path, data):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(IncompleteFileError):
        read_rows(tmp_path / "t.csv", ["id"])


@pytest.mark.parametrize("form", ["xlsx", "gzip"])
def test_a_half_copied_archive_is_incomplete(tmp_path, form):
    path = FORMS[form](tmp_path / "t.csv", CLEAN)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(IncompleteFileError):
        read_rows(path, ["id"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xd0\xcf\x11\xe0 old", "Excel 97-2003"),
        (b"record_id,RECORD ID\n1,Smith\n", "2 columns named record_id"),
        (b"recordid,name\n1,Smith\n", "Did you mean recordid"),
        (b"1,Smith\n2,Jones\n", "no column named record_id"),
        (b"\n\n", "no header and no rows"),
        (b"record_id\n\x81\x98 Smith\xff\n", "mixes text encodings"),
    ],
)
def test_a_fault_is_named_without_a_cell(tmp_path, data, message):
    (tmp_path / "t.csv").write_bytes(data)
    for read in (read_rows, lambda path, names: locate(path, names, tmp_path)):
        with pytest.raises(InputError, match=message) as refusal:
            read(tmp_path / "t.csv", ["record_id"])
        assert "smith" not in str(refusal.value).lower()


def test_a_zip_archive_is_not_taken_for_a_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "id\n1\n")
    with pytest.raises(InputError, match="zip archive"):
        read_rows(tmp_path / "t.zip", ["id"])


@pytest.mark.parametrize("save", [save_text, save_workbook])
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_a_sheet_past_a_limit_is_refused(tmp_path, monkeypatch, save, limit):
    monkeypatch.setattr(rows, limit, 8)
    with pytest.raises(InputError, match="the limit for"):
        read_rows(save(tmp_path / "t.csv", CLEAN), ["id"])


@pytest.mark.parametrize("form", FORMS)
def test_the_header_is_found_where_no_name_is_expected(tmp_path, form):
    found = locate(FORMS[form](tmp_path / "t.csv", CLEAN), [], tmp_path)
    assert all(map(found.find, CLEAN[0]))
