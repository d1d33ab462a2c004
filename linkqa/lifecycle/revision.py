"""A numbered revision of the results: estimates, corrected links, regressions and the report.

Its steps share a transaction, which ends with a manifest of every file behind the revision.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.links import CORRECTED_LINKS, join_records
from linkqa.lifecycle.corrected import write_corrected_links
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.exports import described_sample, write_copies, write_weighted_rows
from linkqa.lifecycle.results import assess
from linkqa.lifecycle.run import Run
from linkqa.predictors.explain import explain
from linkqa.regression.publishing.release import AuditFindings, fit_release
from linkqa.release import events
from linkqa.release.failures import keep_traceback
from linkqa.release.folder import (
    MANIFEST,
    PREDICTORS,
    REPORT,
    RESULTS,
    SAMPLE,
    STATUS,
    Manifest,
    numbered,
    revision_file,
)
from linkqa.release.integrity import require_intact
from linkqa.release.transaction import Transaction
from linkqa.report.names import file_stem
from linkqa.results.inputs import CorrectedLinks
from linkqa.results.predictors import Predictors, PriorUsed
from linkqa.results.regression import FailedRegression, Fits, RegressionDetails
from linkqa.results.release import Assessment, Results
from linkqa.review.labels import write_splink_labels
from linkqa.tables.contracts import check_table


@dataclass
class Revision:
    """A revision in the making. Each step sets its own part, and the last puts them together."""

    run: Run
    evidence: Evidence
    writes: Transaction
    number: int
    assessment: Assessment = field(init=False)
    predictors: Predictors = field(init=False)
    corrected_links: CorrectedLinks = field(init=False)
    regressions: dict[str, Fits] = field(default_factory=dict)
    regression_details: dict[str, RegressionDetails | FailedRegression] = field(
        default_factory=dict
    )

    @property
    def out(self) -> Path:
        return self.writes.directory(numbered("revisions", self.number))

    def results(self) -> Results:
        parts = ("regressions", "regression_details", "predictors", "corrected_links")
        return Results(**dict(self.assessment) | {part: getattr(self, part) for part in parts})


def revision_is_due(run: Run) -> bool:
    """Whether the release has no current results, or something has happened that bears on them."""
    return run.state.revision_is_due or not (run.folder / RESULTS).exists()


@contextmanager
def open_revision(run: Run) -> Iterator[Revision]:
    """Begin the next revision on an intact record, and commit it if every step succeeds."""
    log = run.log
    require_intact(run.folder, log)
    with run.transaction() as writes:
        yield Revision(run, run.evidence, writes, len(log.state.revisions) + 1)


def estimate(revision: Revision) -> Assessment:
    """Estimate accuracy, overall and in parts, and keep the weighted sample."""
    evidence = revision.evidence
    sample = evidence.sample()
    check_table("sample", sample, source=SAMPLE)
    described_sample(revision.evidence, sample).to_parquet(revision.out / SAMPLE, index=False)
    write_splink_labels(sample, revision.out / "splink_labels.csv")
    revision.assessment = assess(revision.run, evidence, evidence.sample(for_limits=True))
    revision.writes.record(events.Estimated(estimates=revision.assessment.estimates))
    return revision.assessment


def explain_errors(revision: Revision) -> Predictors:
    """Find what predicted this release's errors, and keep the model for the next."""
    sample = pd.read_parquet(revision.out / SAMPLE)
    learned, kept = explain(sample, revision.run.study, revision.assessment.seed)
    kept.save(revision.out / PREDICTORS)
    used = PriorUsed.model_validate(revision.run.state.prior)
    revision.predictors = Predictors(used=used, learned=learned)
    revision.writes.record(events.Explained())
    return revision.predictors


def correct_links(revision: Revision) -> CorrectedLinks:
    """Take confirmed false links out and put found matches in."""
    counts = write_corrected_links(revision.run, revision.evidence, revision.out)
    revision.corrected_links = CorrectedLinks.model_validate(counts)
    revision.writes.record(revision.corrected_links)
    return revision.corrected_links


def robust_regression(revision: Revision, name: str) -> RegressionDetails | FailedRegression:
    """Fit one of the study's regressions. If it fails, the results say why and the rest stands."""
    run, regression = revision.run, revision.run.study.regressions[name]
    stem = file_stem(list(run.study.regressions).index(name) + 1, name)
    details: RegressionDetails | FailedRegression
    try:
        links = revision.out / CORRECTED_LINKS
        revision.regressions[name], details = fit_release(
            regression,
            join_records(run.study, regression, links, run.folder.scratch, run.evidence.frame),
            _findings(revision),
            minimum_cell=run.study.report.minimum_cell,
            export=partial(write_weighted_rows, out=revision.out, name=f"weights_{stem}"),
        )
    except InputError as refusal:
        details = FailedRegression(error=str(refusal))
    except (ArithmeticError, ValueError) as failure:
        details = FailedRegression(error=keep_traceback(run.folder, failure))
    revision.regression_details[name] = details
    error = details.error if isinstance(details, FailedRegression) else None
    revision.writes.record(events.Regressed(name=name, error=error))
    return details


def write_release(revision: Revision) -> None:
    """Write the results, the report and the manifest."""
    writes, out, results = revision.writes, revision.out, revision.results()
    results.save(out / RESULTS)
    from linkqa.report.page import write_report  # Matplotlib is slow to load.

    write_report(results, out)
    write_copies(out)
    # The copies at the top of the folder are replaced by each revision, so no manifest lists them.
    behind = writes.log.files() | writes.unlogged()
    files = {name: sha for name, sha in behind.items() if name not in (STATUS, RESULTS, REPORT)}
    manifest = Manifest(
        format_version=revision.run.state.format_version,
        revision=revision.number,
        log_head=writes.log.head,
        files=files,
    )
    manifest.save(out / MANIFEST)
    for name in (RESULTS, REPORT):
        shutil.copyfile(out / name, writes.path(name))
    digest = writes.unlogged()[revision_file(revision.number, MANIFEST)]
    completed = events.Completed(revision=revision.number, manifest_sha256=digest)
    writes.record(completed, removes=(STATUS,))


def announce_release(run: Run) -> events.Completed:
    """Give the manifest's digest, to be held outside the folder. Only now is it committed."""
    return run.state.revisions[-1]


def _findings(revision: Revision) -> AuditFindings:
    evidence = revision.evidence
    tally = evidence.accuracy.tally
    return AuditFindings(
        reviewed=dict(enumerate((tally.decided + tally.settled).tolist())),
        precision=revision.assessment.precision,
        errors=evidence.errors,
        one_partner=evidence.study.linkage.one_partner,
        unlisted=revision.corrected_links.unlisted,
    )
