"""The tasks of each round of review."""

from linkqa.lifecycle import results, rounds
from linkqa.lifecycle.run import Run
from linkqa.release.progress import round_sizes
from linkqa.release.status import waiting_for
from linkqa.report.headline import ESTIMATE_COLUMNS, estimate_rows
from linkqa.tasks import events
from linkqa.tasks.markdown import escape, show, table
from linkqa.tasks.step import say, step

_MOST_PROBLEMS = 50


@step
def collect_verdicts(run: Run) -> None:
    """Copy the inbox's new verdicts into the record."""
    if verdicts := rounds.collect(run):
        say(f"Recorded {verdicts:,} {'simulated ' if run.truth else ''}verdicts")


@step
def allocate(run: Run) -> None:
    """Decide how many pairs of each stratum the next round reviews, or that sampling is over."""
    allocation = rounds.allocate(run)
    if "sizes" not in allocation:
        say(f"Sampling has ended: {allocation['reason']}")
        return
    strata, sizes = run.evidence.frame.strata, round_sizes(run.log)
    header = ("Side", "Stratum", "Pairs", *(f"By round {n + 1}" for n in range(len(sizes))))
    rows = (
        (stratum.side.replace("_", "-"), stratum.label, stratum.population, *issued)
        for stratum, *issued in zip(strata, *sizes, strict=True)
    )
    show(run.given, "Allocation", table(header, rows))


@step
def issue_reviews(run: Run) -> None:
    """Write blind sheets for the new pairs, the repeats and the record search."""
    batch = rounds.issue(run) | {"round": len(run.log.of("allocate"))}
    say(
        f"Round {batch['round']}: issued {batch['pairs']:,} pairs, {batch['repeats']:,} repeats "
        f"and {batch['searches']:,} record searches"
    )
    events.announce(events.ROUND_ISSUED, run.given, batch)


@step
def wait_for_clerks(run: Run) -> None:
    """Publish how far the review has come."""
    status = results.wait(run)
    blocks = [
        f"{waiting_for(status)} {status['reviewed']:,} pairs are reviewed, of a budget of "
        f"{status['budget']:,}.",
        escape(f"The sheets are in {run.folder.outbox}, and come back to {run.folder.inbox}."),
    ]
    if run.problems:
        problems = [(problem,) for problem in run.problems[:_MOST_PROBLEMS]]
        blocks.append(table(("Could not be read",), problems))
    if status["reviewed"]:
        blocks += ["Provisional estimates:", table(ESTIMATE_COLUMNS, estimate_rows(status))]
    show(run.given, "Review progress", *blocks)
