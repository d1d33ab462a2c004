"""The page as a clerk uses it, in Chromium. Set LINKQA_SCREENSHOTS to a folder to see it."""

import os
import threading
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from linkqa.lifecycle.operate import sign_off
from linkqa.release.session import open_release
from linkqa.review.page.server import Address, release_links
from tests.support.browser import assert_accessible, browser, page  # noqa: F401
from tests.support.ports import free_port
from tests.support.review_page import serving
from tests.support.tls_proxy import tls_proxy

# ruff: noqa: F811

LAPTOP, ZOOMED = {"width": 1366, "height": 768}, {"width": 683, "height": 384}
SCREEN = """() => ({
    kind: document.querySelector("section:not([hidden])").id,
    ids: [...document.querySelectorAll("section:not([hidden]) .id")].map((id) => id.textContent),
})"""
expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def clock(page):
    """The page's time stands still until a test moves it, so no test depends on its own speed."""
    page.set_viewport_size(LAPTOP)
    page.clock.install(time=0)
    page.clock.pause_at(1000)


def settle(page):
    page.wait_for_selector("body[aria-busy=false] #list[aria-busy=false]", state="attached")


def look(page):
    """Let as much time pass as a clerk takes over a review."""
    page.clock.run_for(1500)


def press(page, *keys):
    for key in keys:
        look(page)
        page.keyboard.press(key)
        settle(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def click(page, name):
    look(page)
    button(page, name).click()
    settle(page)


def search(page, text):
    press(page, "i")
    page.keyboard.insert_text(text)
    press(page, "Enter")


def shown(page):
    return page.locator("body").get_attribute("data-review")


def open_link(page, link):
    page.goto(link)
    settle(page)


def reload(page):
    page.reload()
    settle(page)


def wait_for_heading(page, *texts):
    """Let the page ask the server again and again, until its heading is one of these."""
    for _ in range(600):
        if any(text in page.locator("h1").inner_text() for text in texts):
            return settle(page)
        page.clock.run_for(2000)
        threading.Event().wait(0.2)
    raise AssertionError(page.locator("main").inner_text())


def inspect(page, name):
    """Check the page as it stands with axe-core, which needs time to run."""
    if folder := os.environ.get("LINKQA_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))
    page.clock.resume()
    assert_accessible(page)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)


def standing(office):
    assert not office.collect().problems
    verdicts = office.ledger.standing.query("file.str.startswith('page')")
    return {row.review_id: (row.verdict, row.comment) for row in verdicts.itertuples()}


def lose_the_reply(page, route):
    """The next such request is carried out, but the page never hears of it."""
    page.route(f"**/api/{route}", lambda held: (held.fetch(), held.abort()), times=1)


def work_until_idle(page, office):
    while (screen := page.evaluate(SCREEN))["kind"] != "idle":
        if screen["kind"] == "pair":
            press(page, office.verdict(*screen["ids"])[0])
            continue
        record, *proposed = screen["ids"]
        [partner] = office.partners(record)
        press(page, str(proposed.index(partner) + 1), "m")


def test_a_release_advances_by_itself_and_says_when_to_wait_and_when_to_stop(
    page, office, by_truth
):
    requested, allowed = [], threading.Semaphore(0)
    page.on("request", lambda request: requested.append(request.url))

    def advance():
        return allowed.acquire(timeout=120) and bool(office.advance())

    with serving(office.study, "A", advance=advance) as links:
        open_link(page, links["A"])
        work_until_idle(page, office)
        expect(page.locator("h1")).to_contain_text("Please wait")
        inspect(page, "wait")
        allowed.release(50)
        while "finished" not in page.locator("h1").inner_text():
            wait_for_heading(page, "belong", "You can stop: the review is finished")
            work_until_idle(page, office)
        status = office.advance()
        assert status["estimates"] == by_truth
        assert status["review"]["repeats"] > 0

        journal = (office.folder.inbox / "page_a.jsonl").read_bytes()
        look(page)
        page.keyboard.press("z")
        expect(page.get_by_role("dialog")).to_contain_text("This release is finished")
        page.keyboard.press("Enter")
        settle(page)
        with open_release(office.study) as release:
            sign_off(release, name="Sam", note="")
        wait_for_heading(page, "You can stop: the release is signed off")
        inspect(page, "signed")
        press(page, "h")
        page.get_by_role("button", name="Change").last.click()
        expect(page.locator("#changing")).to_be_visible()
        look(page)
        page.keyboard.press("u")
        expect(page.get_by_role("dialog")).to_contain_text("must read and sign again")
        inspect(page, "asks-first")
        assert (office.folder.inbox / "page_a.jsonl").read_bytes() == journal
        click(page, "Make the change")
        expect(page.locator("h1")).to_contain_text("Please wait")
        wait_for_heading(page, "belong", "the review is finished")
    assert office.ledger.verdicts["verdict"].iloc[-1] == "unsure"
    assert all(url.startswith(links["A"].split("#")[0]) for url in requested)


def test_a_clerk_is_told_to_stop_when_the_rest_is_up_to_others(page, searching):
    with serving(searching.study, "A", "B") as links:
        other = page.context.new_page()
        open_link(other, links["B"])
        open_link(page, links["A"])
        while shown(page):
            press(page, "u")
        expect(page.locator("main")).to_contain_text("Other reviewers have 1 to do")
        press(other, "u")
        wait_for_heading(page, "You can stop for now: this batch is done")


def test_one_earlier_verdict_is_changed_and_the_later_ones_keep_their_comments(page, office):
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        ids = []
        for comment in ("first", "second", "third"):
            ids.append(shown(page))
            press(page, "c", *comment, "Enter", "m")
        current = shown(page)
        press(page, "c", *"half", "Enter", "h")
        expect(page.locator("#entries td:nth-child(3)")).to_have_text(["third", "second", "first"])
        inspect(page, "history")
        page.get_by_role("button", name="Change").last.click()
        expect(page.get_by_label("Comment")).to_have_value("first")
        inspect(page, "changing")
        press(page, "n")
        assert shown(page) == current
        expect(page.get_by_label("Comment")).to_have_value("half")
        press(page, "h")
        page.get_by_role("button", name="Change").last.click()
        expect(page.get_by_label("Comment")).to_have_value("second")
        press(page, "Escape")
        assert shown(page) == current
    said = [("non-match", "first"), ("match", "second"), ("match", "third")]
    assert standing(office) == dict(zip(ids, said, strict=True))


def test_no_stray_key_or_click_answers_a_pair_unseen(page, office):
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        count = page.locator("#count")
        click(page, "Match")
        press(page, "Space", "Enter", "Control+m")
        expect(count).to_contain_text("1 done")
        button(page, "Match").focus()
        press(page, "Enter", "Enter", "Space")
        expect(count).to_contain_text("2 done")
        for _ in range(3):
            look(page)
            page.keyboard.down("n")
            settle(page)
        page.keyboard.up("n")
        press(page, "n")
        page.keyboard.press("n")
        expect(page.get_by_role("status")).to_contain_text("too soon")
        click(page, "Match")
        look(page)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        page.get_by_label("Answer with single keys").uncheck()
        reload(page)
        press(page, "m")
        expect(count).to_contain_text("5 done")
    assert len(standing(office)) == 5


@pytest.mark.parametrize(
    ("words", "gap"), [("maybe mum and son", 80), ("maybe mum and son", 600), ("mum or nun", 600)]
)
def test_words_typed_outside_the_comment_box_answer_nothing(page, office, words, gap):
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        first = shown(page)
        press(page, "m")
        second = shown(page)
        look(page)
        for key in words:
            page.keyboard.press(key)
            page.clock.run_for(gap)
            if gap > 300:
                settle(page)
        expect(page.get_by_label("Comment")).to_have_value(words)
        assert shown(page) == second
        assert standing(office) == {first: ("match", "")}
        press(page, "Enter", "u")
    assert standing(office) == {first: ("match", ""), second: ("unsure", words)}


def test_undo_withdraws_one_verdict_however_often_it_is_sent(page, office):
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        expect(button(page, "Undo")).to_be_disabled()
        first = shown(page)
        press(page, "m")
        second = shown(page)
        press(page, "c", *"mum", "Enter", "u")
        button(page, "Undo").dblclick(delay=100)
        settle(page)
        press(page, "z")
        assert (shown(page), list(standing(office))) == (second, [first])
        press(page, "u")
        lose_the_reply(page, "undo")
        press(page, "z")
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        press(page, "z")
        assert (shown(page), list(standing(office))) == (second, [first])
        expect(page.get_by_label("Comment")).to_have_value("mum")


@pytest.mark.parametrize(("key", "verdict"), [("m", "match"), ("n", "non-match")])
def test_a_retry_keeps_what_the_clerk_has_added(page, office, key, verdict):
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        first = shown(page)
        lose_the_reply(page, "answer")
        press(page, "m")
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        assert (shown(page), standing(office)) == (first, {first: ("match", "")})
        press(page, "c", *"twins", "Enter", key)
    assert standing(office) == {first: (verdict, "twins")}


def test_a_link_lasts_through_a_tls_proxy_a_restart_and_a_new_tab_until_it_is_withdrawn(
    browser, office, tmp_path
):
    port = free_port()
    with (
        tls_proxy(port, tmp_path) as (url, paths),
        browser.new_context(ignore_https_errors=True) as context,
    ):
        page, address = context.new_page(), Address(port=port, url=url)
        page.clock.install()
        with serving(office.study, "A", address=address) as links:
            open_link(page, links["A"])
            press(page, "m")
            bookmark, second = page.url, shown(page)
        press(page, "n")
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        with serving(office.study, "B", address=address):
            press(page, "n")
            tab = context.new_page()
            open_link(tab, bookmark)
            expect(tab.locator("#count")).to_contain_text("2 done")
            release_links(office.study).withdraw(["a"])
            press(tab, "m")
            expect(tab.get_by_role("alert")).to_contain_text("link is not valid")
    assert bookmark.startswith("https://")
    assert not any(bookmark.split("#")[1] in path for path in paths)
    assert (len(standing(office)), standing(office)[second]) == (2, ("non-match", ""))


def test_a_partner_that_was_not_proposed_is_found_by_a_misspelt_field(page, searching):
    with serving(searching.study, "A") as links:
        open_link(page, links["A"])
        review_id, (record, *proposed) = shown(page), page.evaluate(SCREEN)["ids"]
        file = pd.read_csv(searching.home / f"{'left' if record[0] == 'R' else 'right'}.csv")
        (named, name), (by_id, _) = file[~file["unique_id"].isin(proposed)].iloc[:2, :2].to_numpy()
        press(page, "m")
        expect(page.get_by_role("alert")).to_contain_text("Tick a record")
        search(page, "zzzzq")
        expect(page.locator("#hits")).to_contain_text("No record is like")
        search(page, (name[:2] + name[3] + name[2] + name[4:]).upper())
        expect(page.locator("#hits .id").first).to_have_text(named)
        press(page, "1")
        search(page, by_id)
        press(page, "Space", "n")
        expect(page.get_by_role("alert")).to_contain_text("Untick")
        press(page, "c", *"moved", "Enter")
        reload(page)
        expect(page.locator("#list tr:has(:checked) .id")).to_have_text([named, by_id])
        expect(page.get_by_label("Comment")).to_have_value("moved")
        press(page, "m", "z")
        expect(page.locator("#ticks")).to_contain_text("2 ticked")
        press(page, "m")
    assert standing(searching) == {review_id: ("found", "moved")}
    found = searching.outcomes().loc[searching.review(review_id)["unit"]]
    assert [partner for _, partner in found["partners"]] == sorted([named, by_id])


def test_more_proposals_follow_the_first_and_any_run_of_them_can_be_ticked(page, searching):
    with serving(searching.study, "A") as links:
        open_link(page, links["A"])
        first = page.evaluate(SCREEN)["ids"]
        press(page, "p", "p", "p")
        listed = page.evaluate(SCREEN)["ids"]
        assert (listed[:6], len(set(listed)), len(listed)) == (first, 61, 61)
        press(page, "ArrowDown", "Space", "Shift+ArrowDown", "Shift+ArrowDown")
        rows = page.locator("#list tbody .id")
        rows.nth(10).click()
        rows.nth(29).click(modifiers=["Shift"])
        page.get_by_role("checkbox").nth(12).click()
        ticked = [*listed[11:13], *listed[14:31], *listed[47:50]]
        expect(page.locator("#list tr:has(:checked) .id")).to_have_text(ticked)
        expect(page.locator("#ticks")).to_have_text("22 ticked of 60 listed")


@pytest.mark.parametrize(("size", "scheme"), [(LAPTOP, "light"), (ZOOMED, "dark")])
def test_the_sought_record_stays_in_view_and_9_is_not_29(page, searches_left, size, scheme):
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    with serving(searches_left.study, "A") as links:
        open_link(page, links["A"])
        _, house, town, *_ = page.locator("#proposals tr").first.locator("td").all()
        expect(house).to_contain_text("differs")
        expect(house.locator("mark")).to_have_text(house.locator("bdi").inner_text())
        expect(town).to_contain_text("same")
        inspect(page, f"search-{size['width']}")
        press(page, *["ArrowDown"] * 5)
        for part in (page.locator("#sought .id"), page.locator(":focus"), button(page, "None")):
            expect(part).to_be_in_viewport(ratio=0.99)
        sought, row = (page.locator(one).bounding_box() for one in ("#sought", ":focus"))
        assert sought["y"] + sought["height"] <= row["y"]


def test_a_pair_shows_its_differences_as_text_and_none_of_it_under_the_footer(page, varied_round):
    with serving(varied_round.study, "A") as links:
        open_link(page, links["A"])
        _, _, town, born, about, note = page.locator("#fields tr").all()
        expect(note.locator("th")).to_have_text("<i>note")
        expect(note.locator("td").first).to_contain_text("<img src=x")
        expect(page.locator("main img, main i")).to_have_count(0)
        expect(town).to_contain_text("= same")
        expect(born.locator("mark")).to_have_text(["2", "7"])
        expect(born.locator("mark").first).to_have_css("text-decoration-line", "underline")
        expect(about.locator("mark")).to_have_count(0)
        assert {word.strip() for word in about.locator("b").all_inner_texts()} == {"zoom", "and"}
        inspect(page, "pair")
        press(page, "End")
        expect(note).to_be_in_viewport(ratio=0.99)
        last, footer = note.bounding_box(), page.locator("footer").bounding_box()
        assert last["y"] + last["height"] <= footer["y"] < LAPTOP["height"]
        page.set_viewport_size({"width": 320, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") == 320
