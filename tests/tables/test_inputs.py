"""Pairs, links, records and truth give the same frame in whatever form they were saved."""

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.model import read_frame
from linkqa.frame.records import pair_fields
from linkqa.study.load import load_study
from tests.support.forms import FORMS, save_text
from tests.support.frames import build_frame
from tests.support.linkage import write_study
from tests.support.truth import is_match

pytestmark = pytest.mark.slow

NAMES = ["Zoë", "Müller; Jr", "O'Neil, Ann", 'Al "Red"', "", "René"]
PAIRS = [(a, (a + step) % 6, 0.875 - step / 2 - a / 64) for a in range(6) for step in (0, 1)]
TABLES = {
    "pairs": [
        ["unique_id_l", "unique_id_r", "match_probability"],
        *([f"00{a}", str(10 + b), str(chance)] for a, b, chance in PAIRS),
    ],
    "links": [
        ["unique_id_l", "unique_id_r", "pass"],
        *([f"00{a}", str(10 + a), "règle" if a % 2 else "exact"] for a in range(5)),
    ],
    "left": [["unique_id", "name"], *([f"00{a}", name] for a, name in enumerate(NAMES))],
    "right": [["unique_id", "name"], *([str(10 + a), name] for a, name in enumerate(NAMES))],
    "truth": [["id_l", "id_r"], *([f"00{a}", str(10 + a)] for a in range(1, 6))],
}


def audited(folder, save, tables=TABLES):
    paths = {role: save(folder / f"{role}.csv", rows) for role, rows in tables.items()}
    truth = paths.pop("truth")
    study = load_study(write_study(folder, inputs={role: p.name for role, p in paths.items()}))
    frame = build_frame(study, folder / "scratch", folder / "frame", seed=1, depth=20)
    reserve = pd.read_parquet(folder / "frame/reserve.parquet")
    fields = pair_fields(study, reserve, read_frame(folder / "frame"), folder / "scratch")
    matches = is_match(study, truth, reserve, read_frame(folder / "frame"), folder / "scratch")
    table = reserve.join(fields.rename(columns=str.lower)).assign(match=matches)
    return (frame.strata, frame.links, frame.non_links, frame.records), table


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return audited(tmp_path_factory.mktemp("clean"), save_text)


def test_the_clean_files_are_read_as_written(clean):
    counts, table = clean
    assert counts[1:] == (5, 7, {"left": 6, "right": 6})
    assert sorted(table["probability"]) == sorted(chance for *_, chance in PAIRS)
    assert set(table["name_l"].fillna("")) == set(NAMES)
    assert table["match"].sum() == 5


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_frame_of_the_clean_files(tmp_path, clean, form):
    counts, table = audited(tmp_path, FORMS[form])
    assert counts == clean[0]
    pd.testing.assert_frame_equal(table, clean[1])


@pytest.mark.parametrize("role", TABLES)
def test_lost_leading_zeros_are_named_as_the_cause(tmp_path, role):
    rows = [[str(int(cell)) if cell.isdigit() else cell for cell in row] for row in TABLES[role]]
    if role == "right":
        rows = [rows[0], *([f"0{id_}", name] for id_, name in rows[1:])]
    with pytest.raises(InputError, match="leading zeros"):
        audited(tmp_path, save_text, TABLES | {role: rows})
