import json
import shutil
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from linkqa.cli.describe import describe
from linkqa.core.errors import InputError
from linkqa.lifecycle import operate
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.release.board import chosen_release, read_board
from linkqa.release.folder import Folder
from linkqa.release.last_run import note_cut_short
from linkqa.release.session import open_release
from linkqa.release.status import read_status
from linkqa.study.load import load_study
from tests.support.clerks import ONE_ROUND, OPPOSITE, PERSONS, WITH_SEARCH, Office
from tests.support.linkage import SERIES, write_linkage, write_study
from tests.support.processes import linkqa
from tests.support.returns import decide

pytestmark = pytest.mark.slow


def rows(home):
    return {row.release: row for row in read_board(home / "study.yaml").releases}


def test_the_board_says_who_holds_what_and_since_when(tmp_path):
    review = {"reviewers": ["Ann", "Bo"], "repeats": False}
    office = Office.start(tmp_path, design=ONE_ROUND, review=review)
    [anns] = office.sheets("pairs_Ann") or office.sheets("pairs_ann")
    before = office.advance()
    assert set(before["held_by"]) == {"Ann", "Bo"}
    assert sum(before["held_by"].values()) == before["outstanding"]

    office.return_sheet(anns)
    assert rows(tmp_path)["r1"].state_in_words == "awaiting review, changes unread"
    assert office.advance()["held_by"] == {"Bo": before["held_by"]["Bo"]}
    [held] = rows(tmp_path)["r1"].held
    assert (held.reviewer, held.since, held.overdue) == ("Bo", office.log.state.issued_at[0], False)
    assert not rows(tmp_path)["r1"].needs_attention

    advance(
        load_study(write_study(tmp_path, design=ONE_ROUND, review=review | {"overdue_days": 1e-9}))
    )
    row = rows(tmp_path)["r1"]
    assert (row.needs_attention, row.next) == (True, "Chase Bo, or close the round.")


def test_every_kind_of_release_has_a_row_and_a_form_picks_none(tmp_path):
    path = write_study(tmp_path, **SERIES, design=ONE_ROUND)
    for name in ("r1", "r2", "r3", "r4", "r5", "r6"):
        write_linkage(tmp_path / name, persons=PERSONS)
    archived, damaged, cancelled, refused = (load_study(path, f"r{n}") for n in range(1, 5))
    for study in (archived, damaged):
        advance(study, truth=tmp_path / "r1/truth.csv")
    decide(archived, operate.sign_off)
    shutil.rmtree(tmp_path / "r1")
    advance(cancelled)
    (damaged.release_dir / "results.json").write_text("{}")
    folder, now = Folder(cancelled.release_dir), datetime.now(UTC)
    note_cut_short(folder, "An old run was cancelled.", now - timedelta(hours=1))
    assert rows(tmp_path)["r3"].problems == []
    note_cut_short(folder, "Its run was cancelled.", now)
    (tmp_path / "r4/links.csv").write_text("unique_id_l,unique_id_r\n")
    with pytest.raises(InputError):
        advance(refused)
    (tmp_path / "r6/links.csv").unlink()

    board = rows(tmp_path)
    assert [(name, row.state, row.needs_attention) for name, row in board.items()] == [
        ("r6", "files_missing", True),
        ("r5", "not_started", False),
        ("r4", "refused", True),
        ("r3", "awaiting_review", True),
        ("r2", "damaged", True),
        ("r1", "complete", False),
    ]
    assert "links.csv is missing" in board["r6"].problems[0]
    assert (board["r3"].problems, board["r1"].signed) == (["Its run was cancelled."], "by Operator")
    printed = linkqa("status", path, "--all", cwd=tmp_path).stdout
    assert printed.startswith("small: r6, r4, r3 and r2 need attention.")
    assert all(f"Next: {row.next}" in printed for row in board.values())
    as_json = json.loads(linkqa("status", path, "--all", "--json", cwd=tmp_path).stdout)
    assert as_json["releases"] == [row.as_json() for row in board.values()]

    with pytest.raises(InputError, match="Still open: r2, r3, r4 and r5"):
        chosen_release(path, "")
    assert chosen_release(path, "r3") == "r3"
    with open_release(cancelled):
        assert rows(tmp_path)["r3"].state == "running"
    advance(cancelled)
    assert rows(tmp_path)["r3"].problems == []


def test_a_correction_to_a_signed_release_shows_whether_or_not_it_can_be_read(tmp_path):
    office = Office.start(tmp_path, design=ONE_ROUND, review={"repeats": False})
    first = office.filled()[0]
    office.finish()
    assert chosen_release(tmp_path / "study.yaml", "") is None

    office.hand_in([first | {"verdict": "perhaps not"}], "correction.csv")
    office.advance()
    row = rows(tmp_path)["r1"]
    assert (row.state, row.needs_attention) == ("complete", True)
    assert "correction.csv" in row.problems[0]
    with pytest.raises(InputError, match="could not be read"):
        decide(office.study, operate.sign_off, confirmed=False)
    decide(office.study, operate.sign_off)

    office.hand_in([first | {"verdict": OPPOSITE[first["verdict"]]}], "correction.csv")
    assert office.advance()["earlier_sign_off"]["revision"] == 1
    row = rows(tmp_path)["r1"]
    assert (row.revision, row.signed) == (2, "no")
    assert "needs a new sign-off" in row.problems[0]
    assert row.problems[0] in describe(office.study, read_status(office.study))


def test_a_release_that_did_not_pass_is_signed_only_once_that_is_confirmed(study, truth):
    failing = study(design=ONE_ROUND, require={"recall": 0.9999})
    advance(failing, truth=truth)
    with pytest.raises(InputError, match=r"(?s)not 7.*did not pass\. Gate: FAIL.*confirm"):
        decide(failing, operate.sign_off, read=7, confirmed=False)
    assert decide(failing, operate.sign_off, confirmed=True).gate == "fail"


@pytest.mark.parametrize("design", [ONE_ROUND, WITH_SEARCH])
def test_the_searches_can_be_raised_with_or_without_the_budget(study, truth, design):
    small = study(design=design)
    advance(small, truth=truth)
    decide(small, operate.raise_budget, searches=20)
    assert advance(small)["awaited"]["searches"] == 20 - design.get("search_records", 0)
    with pytest.raises(InputError, match=r"(?s)budget is already 100.*searches are already 20"):
        decide(small, operate.raise_budget, budget=50, searches=10)
    decide(small, operate.raise_budget, budget=120, searches=24)
    done = advance(small, truth=truth)
    assert (done["budget"], done["settings"]["design"]["search_records"]) == (120, 24)
    assert verify(small.release_dir).differences == []


def test_a_refusal_has_the_faults_of_every_file(study, tmp_path):
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    pairs.assign(match_probability=7.0).to_parquet(tmp_path / "pairs.parquet")
    for name in ("left.csv", "right.csv"):
        lines = (tmp_path / name).read_text().splitlines()
        (tmp_path / name).write_text("\n".join([*lines, lines[1]]))
    with pytest.raises(InputError, match=r"(?s)pairs\.parquet: .*left\.csv: .*right\.csv: "):
        advance(study())
    for name in ("left.csv", "right.csv"):
        (tmp_path / name).unlink()
    with pytest.raises(InputError, match=r"(?s)left\.csv: no such file.*right\.csv: no such file"):
        advance(study())


def test_changed_settings_and_changed_inputs_are_refused_together(tmp_path):
    Office.start(tmp_path, design=ONE_ROUND)
    write_linkage(tmp_path, persons=PERSONS, seed=1)
    with pytest.raises(InputError, match=r"(?s)design\.seed.*An input has changed"):
        advance(load_study(write_study(tmp_path, design=ONE_ROUND | {"seed": 2})))
