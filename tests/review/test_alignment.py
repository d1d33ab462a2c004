"""A sheet that was sorted in part gives no verdict to the wrong pair."""

import random
from pathlib import Path

import pytest

from linkqa.review.alignment import misaligned_rows, sorted_alone
from linkqa.review.review_ids import new_review_ids
from linkqa.review.sheets import Sheet
from linkqa.tables.rows import Row, Table
from tests.support.clerks import WITH_SEARCH, Office, as_cells, read_sheet
from tests.support.forms import FORMS

COLUMNS = ("review_id", "id_l", "id_r", "name", "sex")
PEOPLE = [[f"L{n}", f"R{n}", f"{name}son", "FM"[n % 2]] for n, name in enumerate("ABCDEFGHIJ")]


def refused(issued, returned, columns=COLUMNS):
    """The places, from 0, of the returned rows that do not count."""
    keys = new_review_ids("key", [(str(n), 1) for n in range(len(issued))], [])
    sheet = Sheet(COLUMNS, [[k, *row] for k, row in zip(keys, issued, strict=True)], COLUMNS[1:3])
    rows = (Row(n, (keys[n], *row)) for n, row in enumerate(returned))
    return sorted(misaligned_rows(Table(Path("a.csv"), columns, tuple(rows)), [sheet]))


def shifted(rows, stay):
    """Each row with the cells of the next, except in the columns that stay."""
    following = zip(rows, [*rows[1:], rows[0]], strict=True)
    return [after | {name: row[name] for name in stay} for row, after in following]


@pytest.mark.parametrize("form", ["bom", "xlsx"])
@pytest.mark.parametrize("kind", ["pairs", "search"])
@pytest.mark.parametrize("deleted", [(), ("unique_id_l", "unique_id_r", "id", "record")])
def test_a_sheet_sorted_in_part_counts_only_once_it_is_mended(office, form, kind, deleted):
    rows = [{k: v for k, v in row.items() if k not in deleted} for row in office.filled(kind)]
    FORMS[form](office.folder.inbox / "a.csv", as_cells(shifted(rows, ["review_id"])))
    collected = office.collect()
    [problem] = collected.problems
    assert (collected.verdicts, "sorted in part" in problem) == (0, True)
    assert not any(cell in problem for cell in rows[0].values() if len(cell) == 8)
    FORMS[form](office.folder.inbox / "a.csv", as_cells(rows[::-1]))
    reviews = {row["review_id"][:14] for row in rows}
    assert vars(office.collect()) == {"verdicts": len(reviews), "problems": []}


def test_verdicts_that_were_sorted_by_themselves_do_not_count(office):
    rows = office.filled()
    alone = zip(rows, sorted(row["verdict"] for row in rows), strict=True)
    office.hand_in([row | {"verdict": verdict} for row, verdict in alone])
    collected = office.collect()
    [problem] = collected.problems
    assert (collected.verdicts, "sorted by itself" in problem) == (0, True)
    office.hand_in(sorted(rows, key=lambda row: row["verdict"]))
    assert vars(office.collect()) == {"verdicts": len(rows), "problems": []}


@pytest.mark.parametrize(
    ("said", "is_sorted"),
    [
        (["match"] * 30 + ["non-match"] * 10, True),
        (["match"] * 30 + ["unsure"] * 10, False),
        (["match"] * 39 + ["non-match"], False),
    ],
)
def test_only_verdicts_that_are_grouped_beyond_luck_are_taken_for_sorted(said, is_sorted):
    sheet = Sheet(COLUMNS, [[f"key{n}"] for n in range(40)], COLUMNS[1:3])
    verdicts = {"of another sheet": "non-match"} | {f"key{n}": one for n, one in enumerate(said)}
    assert sorted_alone(verdicts, sheet) == is_sorted


def test_crow_files_are_checked_too(tmp_path):
    office = Office.start(tmp_path, design=WITH_SEARCH, review={"format": "crow"})
    for sheet in office.sheets():
        rows = [row | {"Match": "0", "Comments": ""} for row in read_sheet(sheet)]
        office.hand_in(shifted(rows, ["review_id"]), sheet.name)
    collected = office.collect()
    assert collected.verdicts == 0
    assert ["sorted in part" in problem for problem in collected.problems] == [True, True]


def test_one_misplaced_proposal_spoils_its_whole_search(office):
    rows = office.filled("search")
    rows[1]["id"] = rows[2]["id"]
    office.hand_in(rows)
    office.collect()
    assert office.review(rows[0]["review_id"])["verdict"] == ""


def test_rows_outside_a_small_sort_still_count():
    assert refused(PEOPLE, [PEOPLE[1], PEOPLE[0], *PEOPLE[2:]]) == [0, 1]


def test_no_row_counts_when_most_have_moved():
    assert refused(PEOPLE, [PEOPLE[0], *PEOPLE[:0:-1]]) == list(range(10))


def test_rows_that_could_have_changed_places_unseen_do_not_count():
    issued = [["L9", *PEOPLE[0][1:]], *PEOPLE[1:]]
    returned = [list(row) for row in issued]
    returned[3][0], returned[4][0] = "L4", "L3"
    assert refused(issued, returned) == [0, 3, 4, 9]


def test_no_sort_of_some_rows_and_columns_lets_a_moved_row_count():
    rng = random.Random(0)
    for _ in range(300):
        issued = [[f"L{rng.randrange(5)}", f"R{n}", *rng.choice(PEOPLE)[2:]] for n in range(12)]
        start = rng.randrange(10)
        order = [*range(start), *rng.sample(range(start, 12), 12 - start)]
        columns = {rng.randrange(2), *rng.sample(range(4), rng.randrange(3))}
        returned = [
            [issued[order[n] if place in columns else n][place] for place in range(4)]
            for n in range(12)
        ]
        if any(a[:2] != b[:2] for a, b in zip(issued, returned, strict=True)):
            assert {n for n in range(12) if order[n] != n} <= set(refused(issued, returned))


def test_one_field_sorted_alone_is_noticed_but_corrections_are_not():
    sorted_alone = [[*row[:2], PEOPLE[-1 - n][2], row[3]] for n, row in enumerate(PEOPLE)]
    assert refused(PEOPLE, sorted_alone) == list(range(10))
    assert refused(PEOPLE, [[*row[:2], "Ason", "F"] for row in PEOPLE]) == []


def test_an_id_of_a_record_that_was_never_issued_is_refused():
    assert refused(PEOPLE, [["L77", *PEOPLE[0][1:]], ["L0", *PEOPLE[1][1:]], *PEOPLE[2:]]) == [0, 1]


REFORMATTED = {
    "lost zeros": (["007", "0012"], ["7", "12"]),
    "a decimal": (["7", "12"], ["7.0", "12,00"]),
    "thousands": (["1234", "1234567"], ["1,234", "1.234.567"]),
    "exponents": (["123456789012", "987654321098"], ["1.23E+11", "9,87654E+11"]),
    "an e": (["12e3", "5E10"], ["1.20E+04", "50000000000"]),
    "15 digits": (["1234567890123456", "2234567890123459"], ["1234567890123450", "2.2345679E+15"]),
    "apostrophes": (["007", "-a"], ["'007", "'-a"]),
    "whole dates": (["2001-02-03", "1999-12-31"], ["03/02/2001", "12/31/99"]),
}
UNREADABLE = {
    "short dates": (["1-2", "MAR1"], ["02-Jan", "2027-03-01"]),
    "padded dates and times": (["1-2", "3:4"], ["02-01", "03:04"]),
    "days since 1900": (["01/02", "3-2020"], ["46419", "Mar-20"]),
    "a lost code page": (["Ж1", "Ю2"], ["?1", "?2"]),
    "one exponent": (["123456789012", "123456789013"], ["1.23E+11", "1.23E+11"]),
    "a neighbour": (["1234567890123450", "1234567890123451"], ["1234567890123450"] * 2),
}


def with_ids(ids):
    return [[one, one, *PEOPLE[n][2:]] for n, one in enumerate(ids)]


@pytest.mark.parametrize("change", REFORMATTED | UNREADABLE)
def test_reformatted_ids_count_and_do_not_hide_a_sort(change):
    issued, returned = map(with_ids, (REFORMATTED | UNREADABLE)[change])
    assert refused(issued, returned) == []
    assert refused(issued, returned[::-1]) == [0, 1]
    if change in REFORMATTED:
        assert refused(issued, [row[:2] for row in returned[::-1]], COLUMNS[:3]) == [0, 1]


def test_long_ids_that_differ_in_their_last_digit_are_told_apart():
    issued = with_ids(["1234567890123456781", "1234567890123456782"])
    assert refused(issued, [row[:2] for row in issued[::-1]], COLUMNS[:3]) == [0, 1]
