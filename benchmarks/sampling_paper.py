"""The examples of Smith and others, and their two figures redrawn into docs/images/.

    python -m benchmarks.sampling_paper [REPLICATES]

"Pair by pair" stops on the very error that a design asks for, as the paper does. "In batches" is
what the pipeline issues, overshoot included.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.sampling_populations import SET_A, SET_B, THREE_STRATA, paper_population
from benchmarks.sampling_runs import NO_BUDGET, audits, print_heading, print_row
from linkqa.core.arrays import Floats
from linkqa.estimation.haldane import haldane_rate
from linkqa.estimation.sample import Stop
from linkqa.sampling.inverse import errors_needed
from linkqa.sampling.neyman import neyman_sizes
from linkqa.sampling.strata import tally_outcomes
from linkqa.sampling.stratified_inverse import ErrorSequence, errors_to_find
from linkqa.study.design import Design

Example = tuple[Sequence[int], Sequence[float]]

IMAGES = Path(__file__).parents[1] / "docs" / "images"
EXAMPLES: dict[str, Example] = {"Three strata": THREE_STRATA, "Set A": SET_A, "Set B": SET_B}
TARGET_CV = 0.1
_ERRORS_DRAWN = 1000


@dataclass(frozen=True)
class Trials:
    """For each replicate: the reviews, the estimated rate and cv, and the errors by stratum."""

    reviews: Floats
    rate: Floats
    cv: Floats
    errors: Floats


def overall_rate(example: Example) -> float:
    return float(np.average(example[1], weights=example[0]))


def neyman(example: Example, planned: Example, replicates: int, rng: np.random.Generator) -> Trials:
    sizes = neyman_sizes(np.multiply(planned[0], 10**6), planned[1], target_cv=TARGET_CV)
    errors = rng.binomial(sizes, example[1], (replicates, len(sizes)))
    rates = errors / sizes
    variances = rates * (1 - rates) / (sizes - 1)
    return _trials(example[0], np.tile(sizes, (replicates, 1)), errors, rates, variances)


def inverse(example: Example, replicates: int, rng: np.random.Generator) -> Trials:
    errors = errors_needed(TARGET_CV)
    places = errors + rng.negative_binomial(errors, overall_rate(example), replicates)
    return _from_stops([sum(example[0])], [[Stop(errors, place)] for place in places])


def stratified_inverse(
    example: Example, replicates: int, rng: np.random.Generator, **settings: object
) -> Trials:
    design = Design.model_validate({"method": "stratified_inverse", **settings})
    tally = tally_outcomes(paper_population(*example).strata, [])
    stops = []
    for _ in range(replicates):
        places = rng.geometric(example[1], (_ERRORS_DRAWN, len(example[1]))).cumsum(axis=0).T
        sequences = [
            ErrorSequence(size, found.tolist(), seen=found[-1], cap=size)
            for size, found in zip(tally.population.tolist(), places, strict=True)
        ]
        wanted = errors_to_find(design, tally, sequences, as_published=True)
        stops.append([Stop(m, found[m - 1]) for m, found in zip(wanted, places, strict=True)])
    return _from_stops(example[0], stops)


def _from_stops(millions: Sequence[int], stops: list[list[Stop]]) -> Trials:
    counts = [[(stop.reviewed, stop.errors, haldane_rate(stop)) for stop in row] for row in stops]
    reviews, errors, rates = np.moveaxis(counts, -1, 0)
    return _trials(millions, reviews, errors, rates, rates**2 * (1 - rates) / (errors - 2))


def _trials(
    millions: Sequence[int], reviews: Floats, errors: Floats, rates: Floats, variances: Floats
) -> Trials:
    shares = np.divide(millions, sum(millions))
    rate = rates @ shares
    return Trials(reviews.sum(axis=1), rate, np.sqrt(variances @ shares**2) / rate, errors)


def errors_figure(stratified: Trials) -> Figure:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.axhline(errors_needed(TARGET_CV), color="black", label="Unstratified")
    for number, rate in reversed(list(enumerate(THREE_STRATA[1]))):
        label = f"Stratum {number + 1} (rate {rate:g})"
        axes.plot(stratified.errors[:1000, number], linewidth=0.6, label=label)
    axes.set(xlabel="Replicate", ylabel="Errors to find for a cv of 0.1", ylim=(0, 110))
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    return figure


def estimates_figure(trials: dict[str, dict[str, Trials]]) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    methods = {
        "Stratified\ninverse": "Stratified, minimum 5",
        "Inverse": "Inverse",
        "Neyman": "Neyman",
    }
    for name, row in zip(("Set A", "Set B"), figure.subplots(2, 2), strict=True):
        panels = (("rate", "error rate", overall_rate(EXAMPLES[name])), ("cv", "cv", TARGET_CV))
        for axes, (field, title, reference) in zip(row, panels, strict=True):
            values = [getattr(trials[name][method], field)[:1000] for method in methods.values()]
            axes.boxplot(values, tick_labels=list(methods), flierprops={"markersize": 2})
            axes.axhline(reference, color="grey", linestyle="--", linewidth=0.8)
            axes.set_title(f"{name}: estimated {title}", fontsize=10)
    return figure


def main(replicates: int = 2000) -> None:
    rng = np.random.default_rng(0)
    print(f"Errors to find for a cv of {TARGET_CV}: {errors_needed(TARGET_CV)}")
    print_heading("Pair by pair", "Method", "Reviews", "Errors", "Bias", "True cv", "Estimated cv")
    trials = {}
    for name, example in EXAMPLES.items():
        trials[name] = {
            "Neyman": neyman(example, SET_A if example is SET_B else example, replicates, rng),
            "Inverse": inverse(example, replicates, rng),
            "Stratified, minimum 3": stratified_inverse(example, replicates, rng, minimum_errors=3),
            "Stratified, minimum 5": stratified_inverse(example, replicates, rng),
            "Stratified, per review": stratified_inverse(
                example, replicates, rng, gain="per_review"
            ),
        }
        for method, found in trials[name].items():
            relative = found.rate / overall_rate(example) - 1
            print_row(
                name,
                method,
                f"{found.reviews.mean():,.0f}",
                f"{found.errors.sum(axis=1).mean():.1f}",
                f"{relative.mean():+.1%}",
                f"{np.sqrt((relative**2).mean()):.3f}",
                f"{found.cv.mean():.3f}",
            )
    IMAGES.mkdir(parents=True, exist_ok=True)
    errors_figure(trials["Three strata"]["Stratified, minimum 5"]).savefig(
        IMAGES / "errors-to-find.png"
    )
    estimates_figure(trials).savefig(IMAGES / "nine-strata.png")

    print_heading("In batches", "Method", "Reviews", "Rounds", "Bias", "True cv", "Coverage")
    for name, example in EXAMPLES.items():
        for method in ("inverse", "stratified_inverse", "adaptive"):
            population = paper_population(*example)
            population = population.by_side() if method == "inverse" else population
            summary = audits(population, replicates // 4, method=method, budget=NO_BUDGET)
            precision = summary.precision
            print_row(
                name,
                method,
                f"{summary.reviews_mean:,.0f}",
                f"{summary.rounds_mean:.1f}",
                f"{precision.error_bias:+.1%}",
                f"{precision.true_error_cv:.3f}",
                f"{precision.coverage:.1%}",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
