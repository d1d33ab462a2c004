"""The steps of a comparison. Like a release, it goes as far as it can each time that it is run."""

from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.comparison.figures import differences, no_difference
from linkqa.lifecycle.comparison.prepare import Prepared, comparison_folder, find_differences
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.runner import DIRECTLY, Runner
from linkqa.release.folder import REPORT, Folder
from linkqa.release.log import read_log
from linkqa.release.status import read_published, read_status
from linkqa.results.comparison import COMPARISON, Comparison
from linkqa.results.release import Results
from linkqa.study.model import Study


def compare(
    old: Study, new: Study, runner: Runner = DIRECTLY, *, truth: Path | None = None
) -> Comparison:
    """Find out whether a new version of a linker is better, from the links on which the two differ.

    Args:
        old, new: A study of each version, on the same records. Neither need have been run.
        runner: What carries out each step.
        truth: For trials only: a table of true pairs, which then answers every review.

    Returns:
        Where the comparison stands. Once it is complete, its `difference` is the new version's
        figures less the old one's.

    Raises:
        InputError: An input is faulty, or the two studies are not of the same records.
    """
    folder = comparison_folder(old, new, simulated=truth is not None)
    prepared = runner(find_differences, old, new, folder, simulated=truth is not None)
    for study in prepared.studies(folder):
        runner(review, study, truth)
    return runner(write_comparison, old, new, folder, prepared)


def review(study: Study, truth: Path | None) -> None:
    """Take in the verdicts on one of the comparison's studies, and issue whatever is due."""
    advance(study, truth=truth)


def write_comparison(old: Study, new: Study, folder: Path, prepared: Prepared) -> Comparison:
    """Say where the comparison stands, with its figures and its report once the reviews are in."""
    studies, base = prepared.studies(folder), old if prepared.base == "old" else new
    statuses = [read_published(study) for study in studies]
    waiting = [status.release_dir for status in statuses if not isinstance(status, Results)]
    found = Comparison(
        state="awaiting_review" if waiting else "complete",
        old=f"{old.name} {old.release}",
        new=f"{new.name} {new.release}",
        folder=str(folder),
        links=prepared.links,
        base=prepared.base,
        base_release=base.release if prepared.audited else None,
        reviewed=sum(status.reviewed for status in statuses),
        reused=sum(status.reused for status in statuses),
        outstanding=sum(status.outstanding for status in statuses),
        simulated=any(status.simulated for status in statuses),
        awaiting=waiting,
        problems=[problem for study in studies for problem in read_status(study).problems],
    )
    if not studies:
        found = found.with_figures(no_difference(), [])
    elif not waiting:
        audit = read_status(base if prepared.audited else studies[-1]).results
        if audit is None:
            raise InputError(
                f"Release {base.release} of {base.name} is this comparison's base, and has "
                "reopened. Finish it with `linkqa run`, then compare again."
            )
        release = Folder(studies[0].release_dir)
        reviewed = Evidence(release, read_log(release))
        figures = differences(reviewed, audit, base_is_new=prepared.base == "new")
        found = found.with_figures(*figures)
    found.save(folder / COMPARISON)
    if waiting:
        (folder / REPORT).unlink(missing_ok=True)
    else:
        from linkqa.report.comparison import write_comparison_report  # Slow to load.

        write_comparison_report(found, folder)
    return found
