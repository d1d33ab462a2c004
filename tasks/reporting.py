"""What each step tells Prefect once it is done: a line of log, and any artifacts and events.

Only paths, counts, estimates and column names may be told. A step with no reporter tells nothing.
"""

from collections.abc import Callable, Iterator
from typing import Concatenate

from linkqa.core.wording import counted, listed
from linkqa.frame.model import Frame
from linkqa.lifecycle import framing, operate, results, revision, rounds
from linkqa.lifecycle.comparison.compare import write_comparison
from linkqa.lifecycle.framing import Framing
from linkqa.lifecycle.revision import Revision
from linkqa.lifecycle.run import Run, check_pins
from linkqa.lifecycle.runner import Result
from linkqa.predictors.prior import Prior
from linkqa.release.events import (
    Allocated,
    Completed,
    Ingested,
    Issued,
    Stopped,
)
from linkqa.release.folder import REPORT
from linkqa.release.session import Release
from linkqa.release.status import read_results
from linkqa.results.comparison import Comparison
from linkqa.results.estimates import ESTIMATE_COLUMNS
from linkqa.results.inputs import CheckedInputs, CorrectedLinks, CutOffSize
from linkqa.results.predictors import Predictors
from linkqa.results.regression import FailedRegression, Fits, RegressionDetails
from linkqa.results.release import Assessment, Seal, Status
from linkqa.study.model import Study
from linkqa.tasks import events
from linkqa.tasks.dispatch import in_deployment
from linkqa.tasks.markdown import escape, report_link, show, table
from linkqa.tasks.step import say

REPORTERS: dict[object, Callable[..., None]] = {}
"""For a step, the function that is given its result, and then its positional arguments."""

_MOST_PROBLEMS = 50


def _after(
    step: Callable[..., Result],
) -> Callable[[Callable[Concatenate[Result, ...], None]], None]:
    return lambda reporter: REPORTERS.update({step: reporter})


@_after(check_pins)
def _pins(changed: list[str], run: Run) -> None:
    if changed:
        say(f"Logged a change to {', '.join(changed)}")


@_after(framing.ingest)
def _inputs(ingested: Ingested, pairs: Framing) -> None:
    say("Read " + ", ".join(f"{one.file} ({counted(one.rows, 'row')})" for _, one in ingested))
    if pairs.is_redrawn:
        say("This pass extends the release's frame. The sample and the verdicts so far stand.")


@_after(framing.validate)
def _validation(checked: CheckedInputs, pairs: Framing) -> None:
    say(f"Every row meets the {len(checked.rules)} rules of its data contracts")
    tables = [(t.source, t.suite, t.rows, ", ".join(t.rules)) for t in checked.tables]
    counts = dict(checked.counts) | checked.findings.as_json()
    show(
        pairs.builder.study,
        "Validation",
        table(("File", "Contract", "Rows", "Rules met"), tables),
        table(("Found", ""), ((name.replace("_", " "), n) for name, n in counts.items())),
    )


@_after(framing.cut_off)
def _cut_off(cut: CutOffSize, pairs: Framing) -> None:
    say(f"The cut-off stratum holds {cut.size:,} non-links")


@_after(framing.fit_predictors)
def _prior(prior: Prior, pairs: Framing) -> None:
    if not pairs.is_redrawn:
        say(prior.summary().message)


@_after(framing.draw)
def _reserves(frame: Frame, pairs: Framing, prior: Prior) -> None:
    say(f"Drew a reserve for each of {len(frame.strata)} strata")


@_after(rounds.collect_verdicts)
def _verdicts(verdicts: int, run: Run) -> None:
    if verdicts:
        simulated = int(run.evidence.ledger.verdicts["simulated"].tail(verdicts).sum())
        for number, kind in ((verdicts - simulated, "verdict"), (simulated, "simulated verdict")):
            if number:
                say(f"Recorded {counted(number, kind)}")


@_after(rounds.allocate)
def _allocation(allocation: Allocated | Stopped, run: Run) -> None:
    if isinstance(allocation, Stopped):
        say(f"Sampling has ended: {allocation.reason}")
        return
    strata, sizes = run.evidence.frame.strata, run.state.rounds
    header = ("Side", "Stratum", "Pairs", *(f"By round {n + 1}" for n in range(len(sizes))))
    rows = (
        (stratum.side.replace("_", "-"), stratum.label, stratum.population, *issued)
        for stratum, *issued in zip(strata, *sizes, strict=True)
    )
    show(run.given, "Allocation", table(header, rows))


@_after(rounds.issue_reviews)
def _batch(batch: Issued, run: Run) -> None:
    number = len(run.state.rounds)
    issued = [counted(batch.pairs, "pair"), counted(batch.repeats, "repeat")]
    issued.append(counted(batch.searches, "record search", "record searches"))
    say(f"{'To finish' if run.state.ending else f'Round {number}'}: issued {listed(issued)}")
    events.announce(events.ROUND_ISSUED, run.given, batch, round=number)


@_after(results.wait_for_clerks)
def _progress(status: Status, run: Run) -> None:
    blocks = [
        f"{status.waiting_for()} {status.reviewed:,} pairs are reviewed, of a budget of "
        f"{status.budget:,}.",
        escape(f"The sheets are in {run.folder.outbox}, and come back to {run.folder.inbox}."),
    ]
    if run.problems:
        problems = [(problem,) for problem in run.problems[:_MOST_PROBLEMS]]
        blocks.append(table(("Could not be read",), problems))
    if status.reviewed:
        blocks += ["Provisional estimates:", *_estimates(status)]
    show(run.given, "Review progress", *blocks)


@_after(revision.estimate)
def _estimate(estimated: Assessment, draft: Revision) -> None:
    say(f"Estimated the linkage's accuracy from {estimated.reviewed:,} reviewed pairs")


@_after(revision.explain_errors)
def _predictors(predictors: Predictors, draft: Revision) -> None:
    say(predictors.learned.message)


@_after(revision.correct_links)
def _corrections(counts: CorrectedLinks, draft: Revision) -> None:
    out, added = counts.removed, counts.found
    if clusters := counts.clusters:
        out, added = out + clusters.separated_links, added + clusters.joining_links
    say(f"Corrected the links: {out:,} out and {added:,} in")


@_after(revision.robust_regression)
def _regression(details: RegressionDetails | FailedRegression, draft: Revision, name: str) -> None:
    if isinstance(details, FailedRegression):
        say(f"Regression {name} failed: {details.error}")
        blocks = [escape(details.error)]
    else:
        say(f"Fitted regression {name} on {details.rows:,} {details.unit}")
        blocks = list(_regression_blocks(draft.regressions[name], details))
    show(draft.run.given, f"Regression {name}", *blocks)


@_after(revision.announce_release)
def _release(completed: Completed, run: Run) -> None:
    from linkqa.tasks import pictures

    published = read_results(run.folder.root)
    digest = f"Revision {completed.revision}'s manifest has SHA-256 {completed.manifest_sha256}"
    say(digest)
    show(
        run.given,
        "Estimates",
        *([report_link(run.given.name, run.given.release)] if in_deployment() else []),
        *_estimates(published),
        *pictures.of_estimates(published),
        escape(f"The report is {run.folder / REPORT}. {digest}"),
    )
    figures = published.model_dump(mode="json", include={"estimates", "gate"})
    events.announce(events.RELEASE_COMPLETE, run.given, completed, **figures)
    if published.gate_not_passed:
        events.announce(events.GATE_NOT_PASSED, run.given, completed, **figures)


@_after(write_comparison)
def _comparison(found: Comparison, old: Study, new: Study, *_: object) -> None:
    title, header, rows, notes = found.summary()
    closing = found.next_step() or f"The report is {found.folder}/{REPORT}."
    figures = [table(header, rows)] if rows else []
    show(new, "Comparison", escape(title), *figures, *map(escape, [*notes, closing]))


@_after(operate.sign_off)
def _seal(seal: Seal, release: Release) -> None:
    rows = [(key.replace("_", " "), value) for key, value in seal]
    show(release.given, "Sign-off", table(("Seal", ""), rows))
    sealed = Completed(revision=seal.revision, manifest_sha256=seal.manifest_sha256)
    events.announce(events.RELEASE_SIGNED_OFF, release.given, sealed)


def _estimates(status: Status) -> list[str]:
    return [table(ESTIMATE_COLUMNS, status.estimate_rows()), *map(escape, status.notes())]


def _regression_blocks(fits: Fits, details: RegressionDetails) -> Iterator[str]:
    from linkqa.tasks import pictures

    yield escape(details.formula)
    rows = (
        (term, details.title(fit), found.estimate, found.se, found.low, found.high)
        for term in fits["naive"]
        for fit, terms in fits.items()
        if (found := terms.get(term))
    )
    yield table(("Term", "Fit", "Estimate", "Standard error", "Low", "High"), rows)
    yield from (escape(f"{fit} was refused. {why}") for fit, why in details.refusals.items())
    if details.diagnostic:
        yield escape(details.diagnostic.reading)
    yield from pictures.of_regression(fits, details)
