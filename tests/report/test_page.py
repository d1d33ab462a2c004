import re
from xml.etree import ElementTree

import pytest

from linkqa.report import canvas, charts, summary
from linkqa.report.images import png_data_uri
from linkqa.report.page import write_report
from linkqa.report.verdict import release_verdict
from tests.support.browser import assert_accessible, browser, page  # noqa: F401
from tests.support.reports import HOSTILE, MARKER, complete, write_regions

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The second release of a study that uses every part of the report."""
    home = write_regions(tmp_path_factory.mktemp("full"))
    complete(home, release="r1")
    return complete(
        home,
        release="r2",
        design={"budget": 700, "search_records": 40, "seed": 2},
        cut_off={"below_probability": 0.0001},
        require={"precision": 0.9},
        report={"subgroups": ["region", "age", "income"]},
        regressions={
            "income": {"formula": "income_r ~ age_l + C(sex_l)"},
            "broken": {"formula": "income_r ~ age_l + I(2 * age_l)"},
        },
    )


def test_it_opens_with_plain_sentences_the_gate_and_both_recalls(report):
    top, estimates = report.text("summary"), report.results["estimates"]
    assert top.startswith("Gate passed: the linkage is good enough Met. Precision must be at least")
    assert f"The linkage made {report.results['links']} links" in top
    assert f"Recall among candidate pairs {estimates['recall']['estimate']:.3f}" in top
    assert f"Overall recall {estimates['recall_overall']['estimate']:.3f}" in top
    assert "depends on the search finding partners" in top
    assert "Simulated verdicts." in top
    assert "were never sampled" in top


def test_the_methods_describe_the_design_that_ran(report):
    methods, results = report.text("methods"), report.results
    assert f"into {len(results['strata'])} strata" in methods
    assert f"in {results['round']} rounds" in methods
    assert "a match probability below 0.0001" in methods
    assert "sample of 40 of 900 records" in methods
    assert "simulated" in methods
    assert "clerical" not in methods


def test_a_failed_regression_is_explained_beside_one_that_fitted(report):
    assert f"Not fitted. {report.results['regression_details']['broken']['error']}" in report.text()
    [path] = (report.folder / "tables").glob("regression_*")
    slope = next(row for row in report.table(path.stem) if row["term"] == "age_l")
    fitted = report.results["regressions"]["income"]["corrected"]["age_l"]
    assert float(slope["corrected_low"]) == fitted["low"]


def test_an_unchanged_linkage_shows_no_change(report):
    assert "no measure has changed by more than sampling error" in report.text("trend")
    assert "their cut-offs differ" in report.text("trend")
    assert [row["release"] for row in report.table("trend")] == ["r2", "r1"]


def test_no_record_value_or_rare_category_leaves_with_the_report(report):
    everything = report.everything()
    assert MARKER not in everything
    assert "Rockall" not in everything
    for name in ("subgroup_1_region", "link_rates_1_region"):
        rows = report.table(name)
        assert "Fife + others (pooled)" in [row["category"] for row in rows]
        counts = [
            int(row[key]) for row in rows for key in ("links", "linked", "unlinked") if key in row
        ]
        assert min(counts) >= 10


def test_a_users_label_stays_text_in_the_page_the_charts_and_the_tables(report):
    assert "<script" not in report.html
    assert HOSTILE in report.text("who")
    assert f"'{HOSTILE}" in [row["category"] for row in report.table("subgroup_1_region")]
    labels = ["".join(ElementTree.fromstring(chart).itertext()) for chart in report.charts]
    assert any('$\\bad{$ "東京"' in text for text in labels)


def test_every_table_has_its_csv_with_unrounded_figures(report):
    named = re.findall(r"tables/(\w+)\.csv", report.html)
    assert len(named) == report.html.count("<table>")
    assert sorted(named) == sorted(path.stem for path in (report.folder / "tables").iterdir())
    precision = report.table("estimates")[0]
    for key in ("estimate", "low", "high", "se"):
        assert float(precision[key]) == report.results["estimates"]["precision"][key]


def test_saved_results_give_the_same_bytes_again(report, tmp_path):
    write_report(report.results | {"problems": ["as advance() may add"]}, tmp_path)
    for path in tmp_path.rglob("*.*"):
        assert path.read_bytes() == (report.folder / path.relative_to(tmp_path)).read_bytes()


def test_figures_can_be_had_as_png_for_other_pages(report):
    assert png_data_uri(charts.headline(report.typed())).startswith("data:image/png;base64,iVBOR")


def test_a_gate_that_is_not_passed_says_why_without_rounding_up(report):
    near = {"required": 0.995, "judged_on": "precision", "estimate": 0.997, "low": 0.994996}
    short = {"required": 0.9, "judged_on": "recall_overall", "estimate": 0.8, "low": 0.75}
    measures = {
        "precision": near | {"high": 0.998, "result": "inconclusive"},
        "recall": short | {"high": 0.85, "result": "fail"},
    }
    gate = {"result": "fail", "look": 2, "confidence": 0.99375, "measures": measures}
    said = release_verdict(report.typed(gate=gate))
    top = " ".join(said.reasons)
    assert said.title == "Gate failed: the linkage is not good enough"
    assert "its interval, 0.994996 to 0.9980, lies on both sides" in top
    assert (
        "Overall recall must be at least 0.9, but the upper limit of its interval is only 0.850"
        in top
    )
    assert "look 2 at the gate, so it is judged on 99.375% intervals" in top


def test_the_terminals_notes_count_in_the_singular_and_do_not_round_a_requirement(report):
    status = report.results
    status["review"]["closed_outstanding"] = status["target"]["strata_without_reviews"] = 1
    status["gate"]["measures"]["precision"]["required"] = 0.9999995
    said = " ".join(report.typed(**status).notes())
    assert "1 review was outstanding." in said
    assert "1 stratum has no review." in said
    assert "precision 0.9999995:" in said


def test_the_report_the_terminal_and_a_notebook_give_the_same_cautions(report):
    results = report.typed()
    assert [caution.title for caution in results.cautions()] == [
        "Simulated verdicts.",
        "Cut-off.",
    ]
    for title, text in results.cautions():
        for shown in (report.text("summary"), str(results), results._repr_html_()):
            assert f"{title} {text}" in shown


def test_a_real_fall_is_said_at_the_top(report):
    releases = report.results["trend"]["releases"]
    fall = {"estimate": -0.02, "low": -0.03, "high": -0.01}
    releases[-1]["changes"]["precision"] = fall | {
        "exceeds_sampling_error": True,
        "direction": "fell",
    }
    top = " ".join(summary.opening(report.typed(trend={"releases": releases})))
    assert "Since release r1, precision fell by 0.0200 (0.0100 to 0.0300)" in top


def test_in_a_browser_it_loads_nothing_fits_a_phone_and_prints(report, page):  # noqa: F811
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    address = (report.folder / "report.html").as_uri()
    page.goto(address)
    assert [url for url in requested if not url.startswith("data:")] == [address]
    assert not complaints
    images = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.alt])")
    assert len(images) >= 8
    assert all(width and description for width, description in images)
    assert page.evaluate("[...document.links].every(a => document.querySelector(a.hash))")

    assert_accessible(page)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    cut_off = "all => all.filter(cell => cell.getBoundingClientRect().right > 375).length"
    assert page.eval_on_selector_all("tbody th, tbody td", cut_off) == 0
    widths = page.eval_on_selector_all("img", "all => all.map(i => i.clientWidth)")
    pixels_of_a_label = min(widths) / (canvas.WIDTH * 72) * canvas.FONT_SIZE
    assert pixels_of_a_label > 9.5
    assert_accessible(page)
    printable_a4_pixels = 680
    page.set_viewport_size({"width": printable_a4_pixels, "height": 900})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= printable_a4_pixels
    assert page.pdf(prefer_css_page_size=True).startswith(b"%PDF")


def test_no_unknown_value_is_printed_raw(report):
    assert not re.search(r"\b(None|nan|inf)\b", report.text().replace("None was reviewed", ""))
