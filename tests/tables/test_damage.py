"""Whatever its bytes, a file gives a table or an InputError."""

import io
import random
import zipfile
from collections import Counter

import pytest

from linkqa.core.errors import InputError
from linkqa.review.sheets import Sheet
from linkqa.review.workbook import write_workbook
from linkqa.tables.layout import locate
from linkqa.tables.rows import read_rows
from tests.support.forms import FORMS

TABLE = [["id", "verdict", "name"], *([f"0{n}", "match", 'Zoë "Z", Jr'] for n in range(5))]
PIECES = [
    *(bytes([byte]) for byte in b'",;\t\r\n\0\xff\xc3<>=&9'),
    b"sep=",
    b"\xff\xfe",
    b"9" * 400,
]


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        piece = rng.choice([b"", rng.randbytes(1), rng.randbytes(9), rng.choice(PIECES)])
        end = start + rng.choice([0, len(piece), len(piece), 20, len(data)])
        data = data[:start] + piece + data[end:]
    return data


def with_a_mutated_member(data, rng):
    """A sound archive, so that the damage reaches the workbook's parser."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as whole, zipfile.ZipFile(out, "w") as damaged:
        chosen = rng.choice([name for name in whole.namelist() if "theme" not in name])
        for name in whole.namelist():
            content = whole.read(name)
            if name == chosen:
                # Between quotation marks lie the attributes, where a change leaves valid XML.
                pieces = content.split(b'"')
                place = rng.randrange(len(pieces))
                pieces[place] = rng.choice(
                    [b"", b"-1", b"x", b"99999", mutated(pieces[place], rng)]
                )
                content = b'"'.join(pieces)
            damaged.writestr(name, content)
    return out.getvalue()


def outcomes(files, folder):
    found = Counter()
    for data in files:
        (folder / "table").write_bytes(data)
        for expected in (["id"], []):
            for read in (read_rows, lambda path, names: locate(path, names, folder)):
                try:
                    header = read(folder / "table", expected)
                except InputError as refusal:
                    assert str(refusal).startswith("table ")
                    found["refused"] += 1
                else:
                    assert all(map(header.find, expected))
                    found["read"] += 1
    return found


def saved_workbook(path, rows):
    write_workbook(path, Sheet(tuple(rows[0]), rows[1:], id_columns=("id",)))
    return path


def test_random_bytes(tmp_path):
    rng = random.Random(0)
    noise = [rng.randbytes(rng.randrange(80)) for _ in range(50)]
    punctuation = [b"".join(rng.choices([b"id", *PIECES], k=rng.randrange(20))) for _ in range(200)]
    assert outcomes(noise + punctuation, tmp_path).keys() == {"read", "refused"}


def test_mutations_of_every_form(tmp_path):
    rng = random.Random(0)
    forms = [save(tmp_path / "clean.csv", TABLE).read_bytes() for save in FORMS.values()]
    files = (mutated(data, rng) for data in forms * 8)
    assert outcomes(files, tmp_path).keys() == {"read", "refused"}


def test_mutations_inside_a_workbook(tmp_path):
    rng = random.Random(0)
    data = saved_workbook(tmp_path / "clean.xlsx", TABLE).read_bytes()
    files = (with_a_mutated_member(data, rng) for _ in range(40))
    assert outcomes(files, tmp_path).keys() == {"read", "refused"}


@pytest.mark.parametrize("field", [6, 8, 10], ids=["version", "encrypted", "compression"])
def test_a_workbook_that_zipfile_cannot_unpack_is_named_as_damaged(tmp_path, field):
    path = saved_workbook(tmp_path / "sheet.xlsx", TABLE)
    data = bytearray(path.read_bytes())
    data[data.rindex(b"PK\x01\x02") + field] = 99
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"sheet\.xlsx is a damaged workbook"):
        read_rows(path, ["id"])


def test_no_character_in_a_record_corrupts_a_workbook(tmp_path):
    forbidden = "\0\x08\x0b\x1f\ud800\ufffe\uffff"
    rows = [TABLE[0], ["1", "", f"a{forbidden}\t\x85\U0001f600<&z"]]
    table = read_rows(saved_workbook(tmp_path / "sheet.xlsx", rows), ["id"])
    assert table.column("name") == ["a" + "\ufffd" * len(forbidden) + "\t\x85\U0001f600<&z"]
