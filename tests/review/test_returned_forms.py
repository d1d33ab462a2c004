"""Every form in which a sheet comes back gives the clean file's verdicts and estimates."""

import os

import pytest

from linkqa.lifecycle.evidence import Evidence
from linkqa.review import inbox
from linkqa.review.answers import parse_verdict
from linkqa.study.review import Review
from tests.support.clerks import OPPOSITE, as_cells, read_sheet
from tests.support.forms import FORMS, save_text

pytestmark = pytest.mark.slow

COMMENT = "née Müller; see “notes”"


def returned_rows(office):
    pairs = office.filled()
    pairs[0] |= {"verdict": "unsure", "comment": COMMENT}
    return pairs, office.filled("search")


def results(office):
    verdicts = office.ledger.verdicts[["review_id", "verdict", "partners", "comment"]]
    return sorted(verdicts.to_numpy().tolist()), Evidence(office.folder, office.log).figures()


@pytest.fixture(scope="module")
def clean(first_round, tmp_path_factory):
    office = first_round.copy(tmp_path_factory.mktemp("clean") / "home")
    pairs, searches = returned_rows(office)
    office.hand_in(pairs)
    office.hand_in(searches, "search.csv")
    assert office.collect().verdicts == len(office.ledger.assignments)
    return results(office)


def respell(match, non_match, unsure):
    spelt = {"match": match, "non-match": non_match, "unsure": unsure}
    return lambda rows: [
        row | {"verdict": spelt.get(row["verdict"], row["verdict"])} for row in rows
    ]


def only(*names):
    return lambda rows: [{name: row[name] for name in names if name in row} for row in rows]


def with_notes(rows):
    blank = dict.fromkeys(rows[0], "")
    notes = [blank | {"review_id": "Checked on Monday"}, blank | {"comment": "all done"}]
    return [*rows[:3], {name: name for name in blank}, *rows[3:], *notes]


EDITS = {
    "letters": respell("Y", "N", "?"),
    "words": respell("yes", "No", "Not sure"),
    "digits": respell("1", "0", "u"),
    "decimals": respell("1.0", "0.0", "??"),
    "decimal commas": respell("1,0", "0,00", "maybe"),
    "booleans": respell("TRUE", "FALSE", "don\u2019t know"),
    "other case": respell("MATCH", "Non Match", "Unsure."),
    "autocorrected dashes": respell("Match", "non\u2013match", "UNSURE"),
    "lower-case ids": lambda rows: [r | {"review_id": r["review_id"].lower()} for r in rows],
    "deleted columns": only("comment", "verdict", "other_id", "review_id"),
    "added columns": lambda rows: [
        {"Done": "x", **r, "Reviewer": "me", "match": "0"} for r in rows
    ],
    "spoilt record cells": lambda rows: [r | {"unique_id_l": "1E+05", "id": "7"} for r in rows],
    "added rows": with_notes,
    "repeated rows": lambda rows: rows + rows[:4],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_saved_in_another_form_gives_the_same_results(office, clean, form):
    for name, rows in zip(("pairs.csv", "search.csv"), returned_rows(office), strict=True):
        FORMS[form](office.folder.inbox / name, as_cells(rows))
        if form == "gzip":
            (office.folder.inbox / name).unlink()
    assert office.collect().problems == []
    assert results(office) == clean


@pytest.mark.parametrize("edit", EDITS)
def test_a_sheet_edited_as_people_do_gives_the_same_results(office, clean, edit):
    for name, rows in zip(("pairs.csv", "search.csv"), returned_rows(office), strict=True):
        office.hand_in(EDITS[edit](rows), name)
    assert office.collect().problems == []
    assert results(office) == clean


def test_deleted_rows_stay_outstanding_until_they_come_in_another_file(office, clean):
    pairs, searches = returned_rows(office)
    office.hand_in(pairs[:10] + [row | {"verdict": ""} for row in pairs[10:20]])
    assert office.collect().verdicts == 10
    assert office.outstanding().pairs == len(pairs) - 10
    (office.folder.inbox / "Tuesday").mkdir()
    office.hand_in(pairs[10:], "Tuesday/rest.txt")
    office.hand_in(searches, "search.csv")
    assert office.collect().problems == []
    assert results(office) == clean


@pytest.mark.parametrize("form", ["bom", "xlsx", "utf-16"])
def test_a_half_copied_file_is_read_once_it_is_whole(office, clean, form):
    pairs, searches = returned_rows(office)
    office.hand_in(searches, "search.csv")
    path = FORMS[form](office.folder.inbox / "pairs.csv", as_cells(pairs))
    whole = path.read_bytes()
    for size in (0, len(whole) // 2 + 1):
        path.write_bytes(whole[:size])
        office.collect()
        assert office.outstanding().pairs > 0
    path.write_bytes(whole)
    assert office.collect().problems == []
    assert results(office) == clean


def test_the_same_file_twice_counts_once_and_changes_nothing(office, clean):
    pairs, searches = returned_rows(office)
    for rows, name in ((pairs, "a.csv"), (pairs, "a (1).csv"), (searches, "search.csv")):
        office.hand_in(rows, name)
    office.collect()
    head = office.log.head
    office.hand_in(pairs, "Copy of a.csv")
    FORMS["xlsx"](office.folder.inbox / "a.csv", as_cells(pairs))
    assert vars(office.collect()) == {"verdicts": 0, "problems": []}
    assert (office.log.head, results(office)) == (head, clean)


def test_lock_files_links_and_pipes_are_ignored(office, tmp_path):
    folder, rows = office.folder.inbox, office.filled()
    for name in ("~$sheet.xlsx", ".~lock.sheet.csv#", "Thumbs.db", "desktop.ini", "A1B2.tmp"):
        (folder / name).write_bytes(b"\x05\x00clerk")
    (tmp_path / "elsewhere").mkdir()
    (folder / "link.csv").symlink_to(save_text(tmp_path / "elsewhere" / "a.csv", as_cells(rows)))
    (folder / "folder link").symlink_to(tmp_path / "elsewhere")
    (folder / "empty.csv").mkdir()
    os.mkfifo(folder / "pipe.csv")
    assert vars(office.collect()) == {"verdicts": 0, "problems": []}


def test_unreadable_rows_are_named_but_not_quoted_and_the_others_count(office):
    rows = office.filled()
    rows[0]["verdict"] = rows[2]["verdict"] = "Ms Secret"
    rows[3]["review_id"] = "Secret"
    rows[4]["review_id"] = ""
    rows.append(rows[5] | {"verdict": OPPOSITE[rows[5]["verdict"]]})
    office.hand_in(rows)
    collected = office.collect()
    assert sorted(problem.split(".")[1].split(", so")[0] for problem in collected.problems) == [
        "csv, row 5: unknown review_id",
        "csv, row 6: there is a verdict but no review_id",
        "csv, rows 2, 4: unknown verdict",
        f"csv, rows 7, {len(rows) + 1}: two different verdicts for one review_id",
    ]
    assert "Secret" not in str(collected.problems)
    assert (collected.verdicts, office.outstanding().pairs) == (len(rows) - 6, 5)
    assert office.collect().problems == collected.problems


def test_a_sheet_from_another_release_is_recognised(office):
    other = office.study.model_copy(update={"release": "r2", "review": Review()})
    office.study, ours = other, office.study
    office.advance()
    office.study = ours
    [sheet] = (other.release_dir / "review" / "outbox").glob("*pairs*")
    office.return_sheet(sheet)
    collected = office.collect()
    [problem] = collected.problems
    assert problem.startswith(sheet.name)
    assert "another release" in problem
    assert collected.verdicts == 0


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (only("verdict", "comment"), "no column named review_id"),
        (only("review_id", "comment", "name_l"), "no column named verdict"),
        (respell("", "", ""), "verdict column is empty"),
    ],
)
def test_a_file_that_gives_nothing_says_why(office, edit, cause):
    office.hand_in(edit(office.filled()))
    [problem] = office.collect().problems
    assert problem.startswith("returned.csv")
    assert cause in problem


def test_a_file_past_the_limit_is_refused_unread_and_the_others_count(office):
    with (office.folder.inbox / "huge.csv").open("wb") as file:
        file.truncate(inbox.MAX_BYTES + 1)
    office.hand_in(office.filled())
    [problem] = office.collect().problems
    assert problem.startswith("huge.csv is larger than 100 MB")
    assert office.outstanding().pairs == 0


def test_a_sheet_filled_in_where_it_lay_is_noticed(office):
    [sheet] = office.sheets("pairs")
    save_text(sheet, as_cells(office.fill(read_sheet(sheet))))
    [problem] = office.collect().problems
    assert problem.startswith(f"outbox/{sheet.name}")
    (office.folder.inbox / sheet.name).write_bytes(sheet.read_bytes())
    assert office.collect().problems == []


@pytest.mark.parametrize("cell", ["2", "0.5", "-1", "match?", "x", "-", "10", "yes no", "N/A"])
def test_a_cell_that_could_mean_several_things_is_no_verdict(cell):
    assert parse_verdict(cell) is None
