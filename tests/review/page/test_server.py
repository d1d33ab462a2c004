"""The page's server: who gets which review, what is kept, and who is refused."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.release.digests import digest_file
from linkqa.release.last_run import inbox_has_changed
from linkqa.release.session import open_release
from linkqa.review.answers import Answer
from linkqa.review.page.desk import HOLD_SECONDS, Desk
from linkqa.review.page.differences import compare
from linkqa.review.page.refusals import NotYoursError
from linkqa.review.page.server import Address, open_page, release_links
from tests.support.clerks import PERSONS, WITH_SEARCH, Office
from tests.support.linkage import write_linkage, write_study
from tests.support.review_page import client, serving

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _patient_searches(monkeypatch):
    """While a file is being indexed, the page's script asks again, and these clients do not."""
    monkeypatch.setattr("linkqa.review.page.searches._WAIT_SECONDS", 100)


def give(page, screen, verdict="match", **more):
    sent = {"review_id": screen["review"]["review_id"], "verdict": verdict, **more}
    return page.post("answer", json=sent)


def answer_pairs(office, page):
    """Answer pairs rightly and pass over searches, and list the pairs' review ids."""
    screen, seen = page.get("next").json(), []
    while review := screen["review"]:
        verdict = office.verdict(*review["ids"]) if review["kind"] == "pair" else "unsure"
        seen += [review["review_id"]] * (review["kind"] == "pair")
        screen = give(page, screen, verdict).raise_for_status().json()
    return seen


def test_reviewers_at_once_never_share_a_pair_and_a_repeat_goes_to_someone_else(office):
    pairs, before = office.outstanding().pairs, office.log.head
    with serving(office.study, "A", "B", "C") as links, ThreadPoolExecutor() as pool:

        def work():
            seen = pool.map(lambda link: answer_pairs(office, client(link)), links.values())
            return [review_id for ids in seen for review_id in ids]

        with open_release(office.study):
            first = work()
        assert len(first) == len(set(first)) == pairs
        assert office.log.head == before
        repeats = office.advance()["awaited"]["repeats"]
        assert len(work()) == repeats > 0
    assert office.advance()["review"]["independent_repeats"] == repeats


def test_a_named_reviewer_gets_their_own_share_alone(team):
    with serving(team.study, "bo") as links:
        seen = answer_pairs(team, client(links["Bo"]))
    assert seen == team.ledger.assignments.query("reviewer == 'Bo'")["review_id"].tolist()


def test_the_share_of_a_reviewer_who_has_left_goes_to_the_others(team):
    review = team.study.review.model_copy(update={"reviewers": ("Ana",)})
    desk = Desk(team.study.model_copy(update={"review": review}), lambda: ["Ana"])
    assert desk.next("Ana").left == team.outstanding().pairs


def test_a_review_left_on_screen_is_handed_on_in_time(office):
    now = [0]
    desk = Desk(office.study, lambda: ["A", "B", "C"], clock=lambda: now[0])
    held = desk.next("A").review.review_id
    assert desk.next("B").review.review_id != held
    now[0] = HOLD_SECONDS
    assert desk.next("C").review.review_id == held
    with pytest.raises(NotYoursError):
        desk.answer(Answer(held, "match", reviewer="A"))


def test_a_verdict_survives_a_killed_server_and_a_torn_line(office):
    command = [Path(sys.executable).with_name("linkqa"), "review", office.home / "study.yaml"]
    options = ["--port", "0", "--reviewer", "A"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().split()[-1]
            page = client(link)
            first = page.get("next").json()
            second = give(page, first, "unsure", comment="twins?").json()
        finally:
            server.kill()
    assert link.startswith("http://127.0.0.1:")
    with (office.folder.inbox / "page_a.jsonl").open("a") as journal:
        journal.write('{"review_id": "BCD')
    with serving(office.study, "A") as links:
        page = client(links["A"])
        assert page.get("next").json() == second
        give(page, second)
    assert vars(office.collect()) == {"verdicts": 2, "problems": []}
    assert office.ledger.verdicts["comment"].tolist() == ["twins?", ""]


def test_undo_after_a_run_is_logged_and_makes_the_review_outstanding_again(office):
    pairs = office.outstanding().pairs
    with serving(office.study, "A") as links:
        page = client(links["A"])
        screen = page.get("next").json()
        assert give(page, screen).json() == give(page, screen).json()
        assert give(page, screen, "non-match").status_code == 409
        office.collect()
        assert (
            page.post("undo", json={"review_id": screen["review"]["review_id"]}).json()["review"]
            == screen["review"]
        )
        office.collect()
        assert office.outstanding().pairs == pairs
        give(page, screen)
    office.collect()
    assert office.ledger.verdicts["verdict"].tolist() == ["match", "withdrawn", "match"]
    kept = office.folder / "returns/0003/files/page_a.jsonl"
    assert [bool(line) for line in kept.read_text().splitlines()] == [False, False, True]
    assert office.ledger.verdicts[["row", "sha256"]].iloc[-1].tolist() == [3, digest_file(kept)]


def test_a_pair_that_came_back_on_a_sheet_is_not_shown(office):
    desk = Desk(office.study, lambda: ["A"])
    desk.next("A")
    office.hand_in(office.filled())
    office.collect()
    assert desk.next("A").review.kind == "search"


def test_the_page_is_sent_nothing_but_the_records(first_round):
    review = Desk(first_round.study, lambda: ["A"]).next("A").review
    assert set(vars(review)) == {"review_id", "kind", "fields", "ids", "values"}
    assert review.fields == ["name", "sex", "age"]


def test_requests_without_the_token_or_from_elsewhere_are_refused(office):
    with serving(office.study, "A", "B") as links:
        page = client(links["A"])
        screen = page.get("next").json()
        sent = {"review_id": screen["review"]["review_id"], "verdict": "match"}
        refusals = [
            ({"Authorization": ""}, 401),
            ({"Authorization": "Bearer wrong"}, 401),
            ({"Origin": "http://example.invalid"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "example.invalid"}, 403),
        ]
        for headers, status in refusals:
            assert page.get("next", headers=headers).status_code == status
            assert page.post("answer", json=sent, headers=headers).status_code == status
        assert give(client(links["B"]), screen).status_code == 409
        assert give(page, screen, "none").status_code == 422
        assert give(page, screen, comment="x" * 200_000).status_code == 413
        too_long = give(page, screen, comment="Secret" * 400)
        assert (too_long.status_code, "Secret" in too_long.text) == (422, False)
        headers = page.get("next").headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
    assert list(office.folder.inbox.iterdir()) == []


def test_a_verdict_that_cannot_be_written_is_not_confirmed(office, tmp_path):
    (office.folder.inbox / "page_a.jsonl").symlink_to(tmp_path / "elsewhere")
    with serving(office.study, "A") as links:
        page = client(links["A"])
        screen = page.get("next").json()
        assert give(page, screen).status_code == 500
        assert page.get("next").json() == screen
    assert not (tmp_path / "elsewhere").exists()


def test_a_journal_edited_by_hand_is_reported_by_line(office):
    review_id = office.filled()[0]["review_id"]
    line = '{{"review_id": "{}", "verdict": {}, "partners": [], "comment": "", "reviewer": "A"}}\n'
    lines = [line.format(review_id, verdict) for verdict in ("7", '"found"')]
    (office.folder.inbox / "page_a.jsonl").write_text("".join(lines))
    assert [problem.split(":")[0] for problem in office.collect().problems] == [
        "page_a.jsonl, row 1",
        "page_a.jsonl, row 2",
    ]


@pytest.mark.parametrize(
    ("reviewers", "address", "cause"),
    [
        ([], Address(host="0.0.0.0"), "unencrypted"),
        ([], Address(url="http://example.invalid"), "https://"),
        ([], Address(certificate=Path("absent.pem")), "PEM"),
        ([], Address(host="127.0.0.2"), "--url"),
        (["Dee"], Address(), "shared among Ana, Bo, Cy"),
    ],
)
def test_an_unsafe_or_mistaken_start_is_refused(shared_round, reviewers, address, cause):
    with pytest.raises(InputError, match=cause):
        open_page(shared_round.study, reviewers, address)


def test_an_account_whose_name_no_journal_could_hold_must_give_another(first_round, monkeypatch):
    monkeypatch.setenv("LOGNAME", "a.very.long.name@statistics.office.example.org")
    with pytest.raises(InputError, match="--reviewer"):
        open_page(first_round.study, [], Address())


def test_a_typed_record_shows_a_field_that_the_files_spell_differently(tmp_path):
    write_linkage(tmp_path, persons=PERSONS)
    for side, name in (("left", "full name"), ("right", "Full_Name")):
        records = pd.read_csv(tmp_path / f"{side}.csv").rename(columns={"name": name})
        records.to_csv(tmp_path / f"{side}.csv", index=False)
    write_study(tmp_path, design=WITH_SEARCH)
    office = Office(tmp_path)
    office.advance()
    office.hand_in(office.filled())
    office.collect()
    with serving(office.study, "A") as links:
        page = client(links["A"])
        review = page.get("next").json()["review"]
        proposed = review["proposals"][0]
        sent = {"review_id": review["review_id"], "text": proposed["id"]}
        assert page.post("search", json=sent).json()["records"][0] == proposed


def test_a_search_does_not_find_by_a_field_that_clerks_do_not_see(searching):
    with serving(searching.study, "A") as links:
        page = client(links["A"])
        screen = page.get("next").json()
        sent = {"review_id": screen["review"]["review_id"], "text": "F"}
        assert page.post("search", json=sent).json() == {"records": []}
        assert give(page, screen, "found", partners=["nobody"]).status_code == 404
        assert page.post("search", json=sent | {"review_id": "BCD"}).status_code == 409
    assert not (searching.folder.private / "page").exists()


def test_a_second_server_is_refused_until_the_first_has_stopped(office):
    with serving(office.study, "A") as first, pytest.raises(InputError, match="already being"):
        open_page(office.study, ["B"], Address())
    with serving(office.study, "a") as second:
        assert second["a"].split("#")[1] == first["A"].split("#")[1]
    assert (office.folder.private / "page-links.json").stat().st_mode & 0o077 == 0


def test_a_withdrawn_link_never_returns_and_no_repeat_waits_for_its_reviewer(office):
    with serving(office.study, "A", "B") as links:
        answer_pairs(office, client(links["A"]))
        office.advance()
        with pytest.raises(InputError, match="C has no link"):
            release_links(office.study).withdraw(["B", "C"])
        kept_for_b = client(links["A"]).get("next").json()["with_others"]
        release_links(office.study).withdraw(["B"])
        assert client(links["B"]).get("next").status_code == 401
        assert client(links["A"]).get("next").json()["with_others"] == 0 < kept_for_b
    with serving(office.study, "B") as again:
        assert again["B"].split("#")[1] != links["B"].split("#")[1]


def test_the_command_advances_the_release_when_a_batch_is_done(office, prefect_server):
    command = [Path(sys.executable).with_name("linkqa"), "review", office.home / "study.yaml"]
    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | prefect_server}
    with subprocess.Popen([*command, "--port=0", "--reviewer=A"], **options) as server:
        try:
            page = client(server.stdout.readline().split()[-1])
            answer_pairs(office, page)
            deadline = time.monotonic() + 600
            while inbox_has_changed(office.folder) and time.monotonic() < deadline:
                time.sleep(0.5)
        finally:
            server.terminate()
    assert len(office.log.state.batches) == 2
    assert office.log.entries[-1].prefect_run


def test_a_run_that_fails_is_not_repeated_and_the_clerk_is_told_to_stop(searching):
    runs = []
    with serving(searching.study, "A", advance=lambda: runs.append("failed")) as links:
        page = client(links["A"])
        answer_pairs(searching, page)
        while (stage := page.get("next").json()["stage"]) == "preparing":
            time.sleep(0.1)
    assert (stage, runs) == ("paused", ["failed"])


@pytest.mark.parametrize(
    ("left", "right", "relation", "marked"),
    [
        ("1984-03-12", "1984-03-17", "differs", "27"),
        ("1991-06-30", "1992-03-23", "differs", "16302323"),
        ("Smith", "Okoro", "unlike", "SmithOkoro"),
        ("29", "9", "differs", "299"),
        ("Flat 12", "Flat 112", "differs", "12112"),
        ("Zo\u00eb", "Zoe", "differs", "\u00ebe"),
        (
            "a black camera with a strap and a lens cap",
            "lens, black",
            "overlaps",
            "black lens lensblack",
        ),
        ("O'NEIL ", "o'neil", "alike", ""),
        ("", "", "missing", ""),
        ("a black camera " * 4, "a black camera " * 3 + "a red camera", "differs", "black red "),
    ],
)
def test_differences_are_marked_and_the_text_is_kept_whole(left, right, relation, marked):
    found = compare(left, right)
    assert found.relation == relation
    assert "".join(text for text, differs in found.left + found.right if differs) == marked
    assert "".join(text for text, _ in found.left + found.right) == left + right


def test_what_one_value_lacks_is_marked_in_it_as_a_gap():
    assert compare("Anne", "Ann").right == [("Ann", False), ("", True)]
