"""A verdict can be changed, the old one stays, and old files change nothing."""

import pytest

from linkqa.release.digests import digest_file
from linkqa.release.integrity import differences
from tests.support.clerks import OPPOSITE


@pytest.fixture
def rows(office):
    """The rows of first.csv, which has been collected with its last row still blank."""
    rows = office.filled()
    office.hand_in(rows[:-1], "first.csv")
    office.collect()
    return rows


def changed(row):
    return row | {"verdict": OPPOSITE[row["verdict"]]}


def history(office, row):
    verdicts = office.ledger.verdicts
    return verdicts.loc[verdicts["review_id"] == row["review_id"], "verdict"].tolist()


@pytest.mark.parametrize("name", ["a correction.csv", "z correction.csv"])
def test_a_change_is_a_new_entry_that_the_old_file_cannot_undo(office, rows, name):
    office.hand_in([changed(rows[0])], name)
    assert vars(office.collect()) == {"verdicts": 1, "problems": []}
    assert office.log.state.returns[-1].changed == 1
    office.hand_in(rows[:-1], "first, copied again.csv")
    assert vars(office.collect()) == {"verdicts": 0, "problems": []}
    (office.folder.inbox / "first, copied again.csv").unlink()
    office.hand_in(rows, "first.csv")
    assert vars(office.collect()) == {"verdicts": 1, "problems": []}
    assert history(office, rows[0]) == [rows[0]["verdict"], changed(rows[0])["verdict"]]
    assert office.review(rows[0]["review_id"])["verdict"] == changed(rows[0])["verdict"]


def test_a_verdict_can_be_changed_and_changed_back_in_its_own_file(office, rows):
    for version in ([changed(rows[0]), *rows[1:-1]], rows[:-1]):
        office.hand_in(version, "first.csv")
        assert [office.collect().verdicts, office.collect().verdicts] == [1, 0]
    assert history(office, rows[0]) == [r["verdict"] for r in (rows[0], changed(rows[0]), rows[0])]


def test_a_new_file_with_a_superseded_verdict_is_reported_and_not_guessed_at(office, rows):
    office.hand_in([changed(rows[0])], "correction.csv")
    office.collect()
    office.hand_in(rows, "renamed.csv")
    collected = office.collect()
    assert collected.verdicts == 1
    [problem] = collected.problems
    assert problem.startswith(
        "renamed.csv, row 2: this verdict was since changed by correction.csv"
    )


def test_two_files_that_arrive_together_and_differ_are_both_named(office):
    rows = office.filled()
    office.hand_in(rows, "a.csv")
    office.hand_in([changed(rows[0]), *rows[1:]], "b.csv")
    collected = office.collect()
    assert [problem[:19] for problem in collected.problems] == [
        "a.csv, row 2: b.csv",
        "b.csv, row 2: a.csv",
    ]
    assert office.outstanding().pairs == 1
    (office.folder.inbox / "b.csv").unlink()
    assert vars(office.collect()) == {"verdicts": 1, "problems": []}


def test_a_verdict_outlives_its_cell_and_its_file(office, rows):
    office.hand_in([rows[0] | {"verdict": ""}, rows[1]], "first.csv")
    office.collect()
    (office.folder.inbox / "first.csv").unlink()
    office.collect()
    assert office.outstanding().pairs == 1


def test_each_verdict_names_the_kept_file_and_row_that_gave_it(office, rows):
    verdict = office.ledger.verdicts.set_index("review_id").loc[rows[3]["review_id"]]
    assert (verdict["file"], verdict["row"]) == ("first.csv", 5)
    assert verdict["sha256"] == digest_file(office.folder / "returns/0001/files/first.csv")
    assert differences(office.folder, office.log) == []


def test_a_comment_added_later_is_kept_but_reaches_no_log_or_status(office, rows):
    office.hand_in([rows[0] | {"comment": "her twin, Zelda"}, *rows[1:]], "first.csv")
    status = office.advance()
    assert "her twin, Zelda" in office.ledger.verdicts["comment"].tolist()
    assert "Zelda" not in str(status) + (office.folder / "log.jsonl").read_text()
    assert status["review"]["changed"] == 0
