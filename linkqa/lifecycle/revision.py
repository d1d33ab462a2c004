"""A numbered revision of the results: estimates, corrected links, regressions and the report.

Its steps share a transaction, which ends with a manifest of every file behind the revision.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from pydantic_core import to_jsonable_python

from linkqa.core.errors import InputError
from linkqa.core.json_object import Json
from linkqa.lifecycle.corrected import CORRECTED_LINKS, write_corrected_links
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.results import final_results
from linkqa.lifecycle.run import Run
from linkqa.predictors.explain import explain
from linkqa.regression.handoff import join_records
from linkqa.regression.publishing.release import fit_release
from linkqa.release import events
from linkqa.release.failures import keep_traceback
from linkqa.release.folder import (
    MANIFEST,
    PREDICTORS,
    REPORT,
    RESULTS,
    SAMPLE,
    STATUS,
    Folder,
    Manifest,
    numbered,
    revision_file,
    write_json,
)
from linkqa.release.integrity import require_intact
from linkqa.release.transaction import Transaction
from linkqa.report.page import write_report
from linkqa.results.estimates import EstimatedMeasure
from linkqa.results.inputs import CorrectedLinks
from linkqa.results.predictors import PriorUsed
from linkqa.review.labels import write_splink_labels
from linkqa.tables.contracts import check_table


@dataclass(frozen=True)
class Revision:
    """A revision in the making. Each step adds its part to `results`."""

    run: Run
    evidence: Evidence
    writes: Transaction
    number: int
    results: Json = field(default_factory=dict)

    @property
    def folder(self) -> Folder:
        return self.run.folder

    @property
    def out(self) -> Path:
        return self.writes.directory(numbered("revisions", self.number))

    @property
    def seed(self) -> int:
        return int(self.results["seed"])


def revision_is_due(run: Run) -> bool:
    return run.state.revision_is_due or not (run.folder / RESULTS).exists()


@contextmanager
def open_revision(run: Run) -> Iterator[Revision]:
    log = run.log
    require_intact(run.folder, log)
    with run.transaction() as writes:
        yield Revision(run, run.evidence, writes, len(log.state.revisions) + 1)


def estimate(revision: Revision) -> Json:
    """Estimate accuracy, overall and in parts, and keep the weighted sample."""
    sample = revision.evidence.sample()
    check_table("sample", sample, source=SAMPLE)
    sample.to_parquet(revision.out / SAMPLE, index=False)
    write_splink_labels(sample, revision.out / "splink_labels.csv")
    revision.results.update(final_results(revision.run, revision.evidence, sample))
    revision.writes.record(events.Estimated(estimates=revision.results["estimates"]))
    return revision.results


def explain_errors(revision: Revision) -> Json:
    """Find what predicted this release's errors, and keep the model for the next."""
    sample = pd.read_parquet(revision.out / SAMPLE)
    explanation = explain(sample, revision.run.study, revision.seed)
    write_json(revision.out / PREDICTORS, explanation.to_dict())
    used = PriorUsed.model_validate(revision.run.state.prior).as_json()
    predictors = {"used": used, "learned": explanation.summary()}
    revision.results["predictors"] = predictors
    revision.writes.record(events.Explained())
    return predictors


def correct_links(revision: Revision) -> Json:
    """Take confirmed false links out and put found matches in."""
    counts = write_corrected_links(revision.run, revision.evidence, revision.out)
    revision.results["corrected_links"] = counts
    revision.writes.record(CorrectedLinks.model_validate(counts))
    return counts


def robust_regression(revision: Revision, name: str) -> Json:
    """Fit one of the study's regressions. If it fails, the results say why and the rest stands."""
    run, results = revision.run, revision.results
    regression = run.study.regressions[name]
    try:
        links = revision.out / CORRECTED_LINKS
        fitted = fit_release(
            regression,
            join_records(run.study, regression, links, run.folder.scratch),
            audits=_audits(revision.evidence),
            precision=EstimatedMeasure(**results["estimates"]["precision"]),
            minimum_cell=run.study.report.minimum_cell,
        )
        results["regressions"][name], details = to_jsonable_python(fitted)
    except InputError as refusal:
        details = {"error": str(refusal)}
    except (ArithmeticError, ValueError) as failure:
        details = {"error": keep_traceback(run.folder, failure)}
    results["regression_details"][name] = details
    revision.writes.record(events.Regressed(name=name, error=details.get("error")))
    return details


def write_release(revision: Revision) -> None:
    """Write the results, the report and the manifest."""
    writes, out = revision.writes, revision.out
    write_json(out / RESULTS, revision.results)
    write_report(revision.results, out)
    # The copies at the top of the folder are replaced by each revision, so no manifest lists them.
    behind = writes.log.files() | writes.unlogged()
    files = {name: sha for name, sha in behind.items() if name not in (STATUS, RESULTS, REPORT)}
    manifest = Manifest(
        format_version=revision.run.state.format_version,
        revision=revision.number,
        log_head=writes.log.head,
        files=files,
    )
    write_json(out / MANIFEST, manifest)
    for name in (RESULTS, REPORT):
        shutil.copyfile(out / name, writes.path(name))
    digest = writes.unlogged()[revision_file(revision.number, MANIFEST)]
    completed = events.Completed(revision=revision.number, manifest_sha256=digest)
    writes.record(completed, removes=(STATUS,))


def announce_release(run: Run) -> events.Completed:
    """Give the manifest's digest, to be held outside the folder. Only now is it committed."""
    return run.state.revisions[-1]


def _audits(evidence: Evidence) -> pd.DataFrame:
    """The link strata's decided reviews, counted as the estimates count them."""
    tally = evidence.accuracy.tally
    audits = {
        "population": tally.population,
        "reviewed": tally.reviewed - tally.unsure,
        "false_links": tally.errors,
    }
    return pd.DataFrame(audits).astype(int).rename_axis("stratum")[tally.is_link].reset_index()
