"""`linkqa simulate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linkqa.cli.options import AsJson, ReleaseName, StudyFile

if TYPE_CHECKING:
    from linkqa.results.simulation import Simulation
from linkqa.core.layout import columns, paragraphs

MOST_REPLICATES = 1_000_000


def simulate(
    study: StudyFile,
    truth: Annotated[Path, typer.Option(help="A table of the true pairs: id_l, id_r.")],
    replicates: Annotated[
        int, typer.Option(min=1, max=MOST_REPLICATES, help="How many audits to simulate.")
    ] = 1000,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also simulate the other methods.")
    ] = False,
    slip_rate: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of verdicts that are wrong.")
    ] = 0.0,
    recurring: Annotated[
        float, typer.Option(min=0, max=1, help="The share of slips that every repeat makes again.")
    ] = 0.0,
    seed: Annotated[
        int | None, typer.Option(min=0, help="For the simulated draws; the study's by default.")
    ] = None,
    release: ReleaseName = None,
    as_json: AsJson = False,
) -> None:
    """Repeat the study against known truth, and report its cost, bias and coverage."""
    from rich.console import Console
    from rich.progress import Progress

    from linkqa.lifecycle.rehearsal import rehearsal_seed, rehearse_methods
    from linkqa.lifecycle.rounds import study_goal
    from linkqa.release.series import load_release
    from linkqa.results.simulation import SimulatedStudy
    from linkqa.simulation.clerks import Clerks
    from linkqa.simulation.processes import open_simulator
    from linkqa.simulation.simulate import summarise
    from linkqa.tables.contracts import OTHER_ENGINES, load_judge

    settings = load_release(study, release)
    clerks = Clerks(slip_rate, recurring, settings.review)
    seed = rehearsal_seed(settings) if seed is None else seed
    summaries = []
    with (
        open_simulator(replicates, settings.resources.threads) as simulator,
        Progress(console=Console(stderr=True)) as progress,
    ):
        load_judge(without=OTHER_ENGINES)
        for variant, population in rehearse_methods(settings, truth, compare=compare):
            goal = study_goal(variant)
            audits = simulator.audits(population, goal, clerks, replicates=replicates, seed=seed)
            shown = progress.track(audits, replicates, description=variant.design.method)
            summary = summarise(population, goal, shown)
            summaries.append(
                SimulatedStudy(**dict(summary), slip_rate=slip_rate, recurring=recurring)
            )
    if as_json:
        methods = {found.method: found for found in summaries} if compare else None
        own = summaries[0].model_copy(update={"methods": methods})
        typer.echo(json.dumps(own.as_json(), indent=2))
    else:
        typer.echo(paragraphs(map(_describe, summaries)))
        typer.echo("\nBias, true cv and half-width are shares of the true error, such as 1 - F.")


def _describe(found: "Simulation") -> list[str]:
    from linkqa.results.estimates import measure_title

    lines = [f"{found.method}, {found.replicates:,} audits with simulated verdicts: {found.cost()}"]
    formats = {
        "truth": ".4f",
        "error_bias": "+.1%",
        "true_error_cv": ".3f",
        "half_width": ".3f",
        "coverage": ".1%",
    }
    rows = [
        (measure_title(name), *(_shown(getattr(one, key), form) for key, form in formats.items()))
        for name, one in found.measures.items()
    ]
    lines += columns([("Measure", "Truth", "Bias", "True cv", "Half-width", "Coverage"), *rows])
    if found.gate:
        results = ", ".join(f"{name} {share:.1%}" for name, share in found.gate.items())
        lines.append(f"  Gate, on candidate pairs alone: {results}.")
    return lines


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
