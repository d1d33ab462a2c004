"""The tasks that turn a reviewed sample into a revision of the release."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from linkqa.core.json_object import Json
from linkqa.lifecycle import revision
from linkqa.lifecycle.revision import Revision
from linkqa.lifecycle.run import Run
from linkqa.release.folder import REPORT, RESULTS, read_json
from linkqa.release.status import gate_not_passed
from linkqa.report import charts
from linkqa.report import regression_plots as plots
from linkqa.report.headline import ESTIMATE_COLUMNS, caveats, estimate_rows
from linkqa.report.images import png_data_uri
from linkqa.tasks import events
from linkqa.tasks.markdown import escape, image, show, table
from linkqa.tasks.step import say, step


@step
def estimate(draft: Revision) -> None:
    """Estimate precision, recall and F, with their intervals, and judge the gate."""
    reviewed = revision.estimate(draft)["reviewed"]
    say(f"Estimated the linkage's accuracy from {reviewed:,} reviewed pairs")


@step
def explain_errors(draft: Revision) -> None:
    """Find what predicted the errors, and keep the model for the next release."""
    say(revision.explain_errors(draft)["learned"]["message"])


@step
def correct_links(draft: Revision) -> None:
    """Take the confirmed false links out, and put the found matches in."""
    counts = revision.correct(draft)
    say(f"Corrected the links: {counts['removed']:,} out and {counts['found']:,} in")


@step
def robust_regression(draft: Revision, name: str) -> None:
    """Fit a model across the links, allowing for linkage errors and outliers."""
    details = revision.regress(draft, name)
    if "error" in details:
        say(f"Regression {name} failed: {details['error']}")
        blocks = [escape(details["error"])]
    else:
        say(f"Fitted regression {name} on {details['rows']:,} links")
        blocks = list(_regression_blocks(draft.results["regressions"][name], details))
    show(draft.run.given, f"Regression {name}", *blocks)


@step
def write_release(draft: Revision) -> None:
    """Write the results, the report and the revision's manifest."""
    revision.publish(draft)


@step
def announce_release(run: Run) -> None:
    """Show the estimates, and give Prefect the manifest's digest to hold outside the folder."""
    results, complete = read_json(run.folder / RESULTS), run.log.of("complete")[-1].details
    digest = f"Revision {complete['revision']}'s manifest has SHA-256 {complete['manifest_sha256']}"
    say(digest)
    show(
        run.given,
        "Estimates",
        table(ESTIMATE_COLUMNS, estimate_rows(results)),
        *map(escape, caveats(results)),
        *_images({"Estimates": charts.headline(results), "Strata": charts.strata(results)}),
        escape(f"The report is {run.folder / REPORT}. {digest}"),
    )
    payload = complete | {"estimates": results["estimates"], "gate": results["gate"]}
    events.announce(events.RELEASE_COMPLETE, run.given, payload)
    if gate_not_passed(results):
        events.announce(events.GATE_NOT_PASSED, run.given, payload)


def _regression_blocks(fits: Json, details: Json) -> Iterator[str]:
    yield escape(details["formula"])
    rows = (
        (term, fit, *(found[key] for key in ("estimate", "se", "low", "high")))
        for term in fits["naive"]
        for fit, terms in fits.items()
        if (found := terms.get(term))
    )
    yield table(("Term", "Fit", "Estimate", "Standard error", "Low", "High"), rows)
    yield from (escape(f"{fit} was refused. {why}") for fit, why in details["refusals"].items())
    if details["diagnostic"]:
        yield escape(details["diagnostic"]["reading"])
    yield from _images(
        {
            "Coefficients": plots.coefficient_plot(fits),
            "How false links behave": plots.false_line_plot(fits, details),
            "Sensitivity to precision": plots.sensitivity_plot(fits, details),
        }
    )


def _images(figures: dict[str, Figure | None]) -> list[str]:
    return [image(title, png_data_uri(figure)) for title, figure in figures.items() if figure]
