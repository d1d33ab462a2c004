"""What the person who signs sees first, in a real browser."""

import re

import pytest

from linkqa.estimation.gate import look_tail
from linkqa.estimation.measures import measures
from linkqa.estimation.totals import estimate_total
from linkqa.lifecycle import operate
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.release.log import now
from linkqa.release.session import open_release
from linkqa.release.status import read_results
from linkqa.results.outlook import more_review
from linkqa.study.load import load_study
from tests.support.browser import assert_accessible, browser, page  # noqa: F401
from tests.support.clerks import Office
from tests.support.linkage import ONE_ROUND_DESIGN, write_linkage, write_study

DESIGN = ONE_ROUND_DESIGN | {"target_cv": 0.001, "budget": 150, "strata": []}


@pytest.fixture(scope="module")
def raised(tmp_path_factory):
    """A release that clerks began, still undecided after a trial with a larger budget."""
    home = write_linkage(tmp_path_factory.mktemp("signer"), persons=1500)
    require = {"precision": 0.5, "recall": 0.7}
    write_study(home, design=DESIGN, require=require, regressions={"pay": "income_r ~ age_l"})
    office = Office(home)
    office.advance()
    office.finish()
    study = load_study(home / "study.yaml")
    with open_release(study) as release:
        operate.raise_budget(release, budget=170, name="Operator", note="")
    advance(study, truth=home / "truth.csv")
    return study


def test_the_first_screen_gives_the_verdict_the_next_step_and_one_interval(raised, page):  # noqa: F811
    results = read_results(raised.release_dir)
    page.goto((raised.release_dir / "report.html").as_uri())
    gate = page.locator(".gate")
    box, said = gate.bounding_box(), gate.inner_text()
    assert box["y"] + box["height"] < page.viewport_size["height"]
    assert "not yet known whether the linkage is good enough" in said
    assert "Met. Precision must be at least 0.5" in said
    assert f"about {more_review(results)} would settle it" in said
    assert page.locator("header time").inner_text() == now()[:10]

    judged = results.gate.measures["recall"]
    card = page.locator(".headlines div", has_text=re.compile(r"^\s*Recall among"))
    card = card.locator(".limits").inner_text()
    row = page.locator("#estimates tbody tr", has_text="Recall among").locator(".interval")
    assert card.startswith("99.375%")
    for text in (said.split("Undecided.")[1].split("interval,")[1], card, row.inner_text()):
        ends = [float(end) for end in re.search(r"([\d.]+\d) to ([\d.]+\d)", text).groups()]
        assert ends == pytest.approx([judged.low, judged.high], abs=0.006)
    assert results.recall.low > judged.low + 0.012

    top = page.locator("#summary").inner_text()
    assert "not a verdict on the linkage" in top
    assert "Not met" not in top
    assert_accessible(page)


@pytest.mark.parametrize(
    ("budget", "advice"), [(172, "is all but spent. Ask for more"), (400, "raise design.sittings")]
)
def test_a_missed_target_is_put_down_to_whichever_limit_was_reached(raised, budget, advice):
    results = read_results(raised.release_dir)
    target = results.target.model_copy(update={"budget": budget, "method": "adaptive"})
    notes = results.model_copy(update={"target": target, "sittings": 4}).notes()
    assert advice in " ".join(notes)


def test_the_counts_agree_or_say_why_not(raised, page):  # noqa: F811
    results = read_results(raised.release_dir)
    page.goto((raised.release_dir / "report.html").as_uri())
    text = page.locator("body").inner_text()
    assert "partly simulated verdicts" in text
    assert f"Clerks gave {results.review.by_clerks:,} of the verdicts" in text
    assert results.review.reviews - results.review.by_clerks == 20
    assert "170 of a budget of 170 pairs" in text
    assert "The budget of 170 reviews is spent" in text
    fitted, made, kept, found = (
        int(n.replace(",", ""))
        for n in re.search(
            r"([\d,]+) links fitted.*linker made ([\d,]+) links. The fit has ([\d,]+) of them"
            r".*? and ([\d,]+) match",
            text,
            re.DOTALL,
        ).groups()
    )
    assert (made, fitted) == (results.links, kept + found)


def test_the_forecast_of_reviews_decides_a_gate_whose_estimate_holds(raised):
    """Each review is repeated, as the forecast supposes, and the gate takes its next look."""
    results = read_results(raised.release_dir)
    growth = 1 + more_review(results).pairs / results.reviewed

    def recall_at(growth):
        totals = (
            estimate_total(
                row.population,
                seen := min(round(row.reviewed * growth), row.population),
                round(row.errors * seen / row.reviewed),
                confidence=1 - 2 * look_tail(3),
            )
            for row in results.strata
        )
        return measures(results.links, *totals)["recall"]

    assert recall_at(growth).low >= 0.7 > recall_at(1 + (growth - 1) / 4).low


def test_a_signed_copy_shows_its_seal_above_the_sealed_report(raised, page):  # noqa: F811
    with open_release(raised) as release:
        seal = operate.sign_off(release, name="<b>Signer</b>", note="Accepted for now.")
    page.goto((raised.release_dir / "seals/0002.html").as_uri())
    shown = page.locator("#seal").inner_text()
    for words in ("Signed off by <b>Signer</b>", "Accepted for now.", seal.manifest_sha256):
        assert words in shown
    assert "Gate inconclusive" in page.locator(".gate").inner_text()
    assert_accessible(page)
    assert verify(raised.release_dir).differences == []
