"""`linkqa plan`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from linkqa.cli.options import AsJson, ReleaseName, StudyFile

if TYPE_CHECKING:
    from linkqa.results.simulation import Plan
from linkqa.core.layout import columns, linkage_size, paragraphs

_SOURCES = {
    "assumed": "assumed; state your own with {option} or design.rates",
    "stated": "as stated, with most errors in the first bands",
    "by stratum": "from each stratum's prior rate",
}


def plan(
    study: StudyFile,
    precision: Annotated[
        float | None, typer.Option(min=0.01, max=1, help="The precision that you expect.")
    ] = None,
    recall: Annotated[
        float | None,
        typer.Option(min=0.01, max=1, help="The recall among candidate pairs that you expect."),
    ] = None,
    release: ReleaseName = None,
    as_json: AsJson = False,
) -> None:
    """Show the strata and the reviews that a target needs, before any are spent."""
    import numpy as np
    from rich.console import Console

    from linkqa.lifecycle.rehearsal import rehearsal_seed, rehearse_frame
    from linkqa.lifecycle.rounds import study_goal
    from linkqa.release.series import load_release
    from linkqa.simulation.plan import AUDITS, plan_audit
    from linkqa.simulation.processes import open_simulator
    from linkqa.simulation.scenario import scenario
    from linkqa.tables.contracts import OTHER_ENGINES, load_judge

    settings = load_release(study, release)
    with (
        open_simulator(AUDITS, settings.resources.threads) as simulator,
        Console(stderr=True).status("Forming the strata") as progress,
    ):
        load_judge(without=OTHER_ENGINES)
        frame, search = rehearse_frame(settings)
        progress.update("Simulating audits")
        expected = scenario(
            frame.strata,
            has_non_links=frame.non_links is not None,
            precision=precision,
            recall=recall,
            require=settings.require,
            records=min(frame.records.values(), default=0),
            search=search,
        )
        goal, rng = study_goal(settings), np.random.default_rng(rehearsal_seed(settings))
        found = plan_audit(
            expected, goal, simulator, policy=settings.review, rng=rng, cut_off=frame.cut_off
        )
    if as_json:
        typer.echo(json.dumps(found.as_json(), indent=2))
        return
    blocks = [_assumed(found), _strata(found), _targets(found), _outlook(found), _advice(found)]
    typer.echo(paragraphs(blocks))


def _assumed(found: "Plan") -> list[str]:
    lines = [linkage_size(found.links, found.non_links, found.cut_off)]
    assumed = found.assumed
    for side, measure, name in (
        ("links", "precision", "precision"),
        ("non_links", "recall", "recall among candidate pairs"),
    ):
        if side in assumed.sources and (value := getattr(assumed, measure)) is not None:
            source = _SOURCES[assumed.sources[side]].format(option=f"--{measure}")
            lines.append(f"Planned for a {name} of {value:.4f} ({source}).")
    return lines


def _strata(found: "Plan") -> list[str]:
    rows = [
        (
            row.side.replace("_", "-"),
            row.label + (" (twin)" if row.twin else ""),
            f"{row.population:,}",
            f"{row.rate:.2%}",
            f"{row.reviews:,}",
        )
        for row in found.strata
    ]
    return columns([("Side", "Stratum", "Pairs", "Error rate", "Reviews"), *rows])


def _targets(found: "Plan") -> list[str]:
    from linkqa.simulation.plan import COMPARED

    rows = [
        (f"{row.target_cv:g}", *(_count(getattr(row, method)) for method in COMPARED))
        for row in found.targets
    ]
    heading = "Expected reviews with no budget. Neyman is given the rates above, and trusts them."
    return [heading, *columns([("Target cv", *COMPARED), *rows])]


def _outlook(found: "Plan") -> list[str]:
    own, gate = found.study, found.gate
    lines = [f"This study ({own.method}, budget {own.budget:,}): {own.cost()}"]
    if own.slip_rate:
        lines.append(f"That allows for clerks who slip on {own.slip_rate:.0%} of verdicts.")
    if found.other_decisions:
        fewer, more = found.other_decisions
        lines.append(
            f"A quarter of the assumed errors would take {fewer:,} decisions, and four times as "
            f"many {more:,}."
        )
    if own.target_cv is not None and own.budget_spent > 0.1:
        lines.append(f"The budget ran out in {own.budget_spent:.0%} of simulated audits.")
    if own.budget < len(found.strata):
        lines.append(f"A point estimate needs a review in each of the {len(found.strata)} strata.")
    if gate is not None:
        results = ", ".join(f"{name} {share:.0%}" for name, share in gate.results.items())
        lines.append(f"Reviews to decide the gate: {_count(gate.reviews)}.")
        lines.append(f"Within the budget, on candidate pairs alone: {results}.")
    return lines


def _advice(found: "Plan") -> list[str]:
    advice = found.recommendation
    return [f"Recommended method: {advice.method}.", advice.reason]


def _count(reviews: int | None) -> str:
    from linkqa.simulation.plan import MOST_REVIEWS

    return f"over {MOST_REVIEWS:,}" if reviews is None else f"{reviews:,}"
