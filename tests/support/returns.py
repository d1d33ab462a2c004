"""Returning a release's CSV sheets, whole or in part, between runs that the test makes."""

from linkqa.release.session import open_release
from tests.support.clerks import Office, as_cells, read_sheet
from tests.support.forms import save_text


def return_sheets(study, truth, *, share=1.0):
    """Answer the first `share` of each sheet, save it in the inbox, and count the rows."""
    office, work_area, answered = Office(truth.parent), study.release_dir / "review", 0
    for path in sorted((work_area / "outbox").glob("*.csv")):
        rows = office.fill(read_sheet(path))
        rows = rows[: round(share * len(rows))]
        save_text(work_area / "inbox" / path.name, as_cells(rows))
        answered += len(rows)
    return answered


def finish(study, truth, advance):
    """Return every sheet until the release is complete, and return its status."""
    for _ in range(30):
        status = advance(study)
        if status["state"] == "complete":
            return status
        return_sheets(study, truth)
    raise AssertionError("the release never completed")


def decide(study, decision, **details):
    with open_release(study) as release:
        return decision(release, name="Operator", note="", **details)
