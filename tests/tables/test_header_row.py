"""Where pairs name records by their row, no header may shift the rows unnoticed."""

import pytest

from linkqa.core.errors import InputError
from linkqa.tables.rows import read_rows
from tests.support.frames import build

RECORDS = "Ann,20,a,b\nBob,21,c,d\nCy,22,e,f\nDi,NA,g,h\n"


def read(folder, text):
    (folder / "records.csv").write_text(text)
    return read_rows(folder / "records.csv", [])


@pytest.mark.parametrize(
    ("top", "first"),
    [
        ("name,age,x,y\n", "Ann"),
        ("name,age,,\n", "Ann"),
        ("0,1,2,3\n", "Ann"),
        ("V1,V2,V3,V4\n", "Ann"),
        ("Census,,,\n\nname,age,,\n", "Ann"),
        ("Census,taken,in,spring\n\nname,age,x,y\n", "Ann"),
        ("name,age,,\nEd,19,,\n", "Ed"),
        ("name,age,x,y\nEd,NA,,\n", "Ed"),
        ("name,age,x,y\nEd,unknown,a,b\n", "Ed"),
    ],
)
def test_the_first_record_is_the_one_below_the_header(tmp_path, top, first):
    table = read(tmp_path, top + RECORDS)
    assert (table.rows[0].cells[0], table.doubt) == (first, None)


@pytest.mark.parametrize(
    ("top", "doubt"),
    [
        ("", "row 1 looks like a record"),
        ("Census,,,\n", "row 2 looks like a record"),
        ("name,age,x,y\nFirst name,Age in years,X,Y\n", "rows 1 and 2 both look like headers"),
    ],
)
def test_records_with_no_header_or_two_are_refused(tmp_path, top, doubt):
    (tmp_path / "left.csv").write_text(top + RECORDS)
    (tmp_path / "links.csv").write_text("unique_id_l,unique_id_r\n1,2\n")
    inputs = {"links": "links.csv", "left": "left.csv"}
    with pytest.raises(InputError, match=f"in left.csv {doubt}"):
        build(tmp_path, inputs, linkage="dedupe", columns={"record_id": "(row)"})
