"""The page as a clerk uses it, in Chromium."""

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.clerks import ONE_ROUND, PERSONS, Office
from tests.support.linkage import write_linkage, write_study
from tests.support.review_page import serving

# ruff: noqa: F811

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>&amp;"
SCREEN = """() => ({
    kind: document.querySelector("section:not([hidden])").id,
    ids: [...document.querySelectorAll("section:not([hidden]) .id")].map((id) => id.textContent),
})"""


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def shown(page):
    return page.locator("body").get_attribute("data-review")


def open_link(page, link):
    page.goto(link)
    settle(page)


def work_until_idle(page, office):
    while (screen := page.evaluate(SCREEN))["kind"] != "idle":
        if screen["kind"] == "pair":
            press(page, office.verdict(*screen["ids"])[0])
            continue
        record, *proposed = screen["ids"]
        [partner] = office.partners(record)
        if partner in proposed:
            press(page, str(proposed.index(partner) + 1), "m")
        else:
            press(page, "i", *partner, "Enter", "m")


def test_a_whole_release_is_finished_by_keyboard_without_a_restart(page, office, by_truth):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.clock.install()
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        assert "#" not in page.url
        for _ in range(20):
            work_until_idle(page, office)
            if (status := office.advance())["state"] == "complete":
                break
            page.clock.fast_forward(3000)
            expect(page.locator("#pair")).to_be_visible()
            settle(page)
    assert status["estimates"] == by_truth
    assert status["review"]["repeats"] > 0
    assert all(url.startswith(page.url) for url in requested)


def test_undo_restores_a_comment_and_no_stray_key_or_click_gives_a_verdict(page, office):
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        first = shown(page)
        expect(page.get_by_role("button", name="Undo")).to_be_disabled()
        press(page, "c", *"mum", "Enter", "Control+m", "u")
        second = shown(page)
        expect(page.get_by_role("status")).to_have_text("Saved verdict 1: unsure.")
        press(page, "z")
        assert shown(page) == first != second
        expect(page.get_by_label("Comment")).to_have_value("mum")

        for _ in range(3):
            page.keyboard.down("n")
            settle(page)
        page.keyboard.up("n")
        page.get_by_role("button", name="Match", exact=True).dblclick(delay=150)
        page.get_by_label("Answer with single keys").uncheck()
        press(page, "m")
        page.reload()
        expect(page.locator("#count")).to_contain_text("2 done")
    office.collect()
    assert office.ledger.verdicts[["review_id", "verdict", "comment"]].to_numpy().tolist() == [
        [first, "non-match", "mum"],
        [second, "match", ""],
    ]


def test_enter_held_on_a_button_gives_one_verdict(page, office):
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        page.get_by_role("button", name="Match", exact=True).focus()
        for _ in range(3):
            page.keyboard.down("Enter")
            settle(page)
    assert office.collect().verdicts == 1


def test_the_page_stays_on_a_pair_whose_verdict_was_not_saved(page, office):
    with serving(office.study, "A") as links:
        open_link(page, links["A"].split("#")[0])
        expect(page.get_by_role("alert")).to_contain_text("link is not valid")
        page.goto(links["A"])
        expect(page.locator("#pair")).to_be_visible()
        first = shown(page)
    press(page, "m")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    assert shown(page) == first


def test_a_search_takes_a_typed_id_only_if_it_is_a_record(page, office):
    office.hand_in(office.filled())
    office.collect()
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        review_id, (record, *proposed) = shown(page), page.evaluate(SCREEN)["ids"]
        other = next(i for n in range(9) if (i := f"{proposed[0][0]}{n:05d}") not in proposed)
        press(page, "m")
        expect(page.get_by_role("alert")).to_contain_text("Tick a record")
        press(page, "i", "7", "Enter")
        expect(page.get_by_role("alert")).to_contain_text("not in the record file")
        press(page, "Backspace", *other, "Enter", "2", "n")
        expect(page.get_by_role("alert")).to_contain_text("Untick")
        press(page, "m", "z")
        expect(page.locator("#proposals :checked")).to_have_count(2)
        press(page, "m", "n")
    assert vars(office.collect()) == {"verdicts": 2, "problems": []}
    found = office.outcomes().loc[office.review(review_id)["unit"]]
    assert found["id_l"] == record
    assert [partner for _, partner in found["partners"]] == sorted([proposed[1], other])


def test_record_text_is_text_and_differences_show_without_colour(page, tmp_path):
    write_linkage(tmp_path, persons=PERSONS)
    for name, born in (("left.csv", "1984-03-12"), ("right.csv", "1984-03-17")):
        records = pd.read_csv(tmp_path / name).assign(**{"born": born, "<i>note": MARKUP})
        records.to_csv(tmp_path / name, index=False)
    write_study(tmp_path, design=ONE_ROUND, review={"fields": ["born", "<i>note"]})
    office = Office(tmp_path)
    office.advance()
    with serving(office.study, "A") as links:
        open_link(page, links["A"])
        born, note = page.locator("#fields tr").all()
        expect(note.locator("th, td")).to_have_text(["<i>note", MARKUP, MARKUP, "= same"])
        expect(page.locator("main img, main b, main i")).to_have_count(0)
        expect(born).to_contain_text("≠ differs")
        expect(born.locator("mark")).to_have_text(["2", "7"])
        expect(born.locator("mark").first).to_have_css("text-decoration-line", "underline")
        page.set_viewport_size({"width": 320, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") == 320
