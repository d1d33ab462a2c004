"""The tasks of a release's first run, from its pins to its draw."""

from linkqa.lifecycle import framing
from linkqa.lifecycle import run as runs
from linkqa.lifecycle.framing import Framing
from linkqa.predictors.prior import Prior
from linkqa.tasks.markdown import show, table
from linkqa.tasks.progress import showing_progress
from linkqa.tasks.step import say, step


@step
def check_pins(run: runs.Run) -> None:
    """Refuse a change to the inputs or the design, and log what may change."""
    if changed := runs.check_pins(run):
        say(f"Logged a change to {', '.join(changed)}")


@step
def ingest(pairs: Framing) -> None:
    """Open the links, the non-links and the records."""
    with showing_progress("Reading", pairs.session.progress):
        files = framing.ingest(pairs).values()
    say("Read " + ", ".join(f"{file['file']} ({file['rows']:,} rows)" for file in files))


@step
def validate(pairs: Framing) -> None:
    """Check every row against its data contract."""
    with showing_progress("Validating", pairs.session.progress):
        validation = framing.validate(pairs)
    say(f"Every row meets the {len(validation['rules'])} rules of its data contracts")
    tables = [
        (t["source"], t["suite"], t["rows"], ", ".join(t["rules"])) for t in validation["tables"]
    ]
    counts = validation["counts"] | validation["findings"]
    show(
        pairs.run.given,
        "Validation",
        table(("File", "Contract", "Rows", "Rules met"), tables),
        table(("Found", ""), ((name.replace("_", " "), n) for name, n in counts.items())),
    )


@step
def cut_off(pairs: Framing) -> None:
    """Set apart the non-links that are never sampled."""
    with showing_progress("Applying the cut-off", pairs.session.progress):
        size = framing.cut_off(pairs)["size"]
    say(f"The cut-off stratum holds {size:,} non-links")


@step
def fit_predictors(pairs: Framing) -> Prior:
    """Learn what predicts errors, from earlier releases or a labels file."""
    with showing_progress("Fitting predictors", pairs.session.progress):
        prior = framing.fit_predictors(pairs)
    say(prior.summary()["message"])
    return prior


@step
def stratify(pairs: Framing, prior: Prior) -> None:
    """Rank the pairs and cut them into strata."""
    with showing_progress("Stratifying", pairs.session.progress):
        framing.stratify(pairs, prior)


@step
def draw(pairs: Framing, prior: Prior) -> None:
    """Draw an ordered reserve for each stratum."""
    with showing_progress("Drawing", pairs.session.progress):
        frame = framing.draw(pairs, prior)
    say(f"Drew a reserve for each of {len(frame.strata)} strata")
