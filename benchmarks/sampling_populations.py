"""Populations with known errors, on which the sampling designs are measured."""

import math
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from linkqa.core.pairs import Side
from linkqa.lifecycle.rehearsal import rehearse_population
from linkqa.sampling.bands import band_edges
from linkqa.sampling.strata import Stratum
from linkqa.simulation.population import Population
from linkqa.study.model import Study
from tests.support.linkage import INPUTS

Component = Callable[[int, int], float]
"""The errors up to a rank, among so many ranked pairs."""

LINKAGES = ("abt_buy", "dblp_acm", "essnet_census_cis", "transactions", "historical_dedupe")
SMALL_DEDUPE = "splink4_fake1000"

THREE_STRATA = (5, 3, 2), (0.01, 0.03, 0.2)
SET_A = (20, 20, 16, 10, 10, 9, 7, 5, 3), (0.005, 0.01, 0.05, 0.06, 0.07, 0.1, 0.2, 0.3, 0.4)
SET_B = SET_A[0], (0.1,) * 9


def paper_population(
    millions: Sequence[int], rates: Sequence[float], priors: Sequence[float] | None = None
) -> Population:
    """One of the examples of Smith and others, which are all of links."""
    strata = [
        Stratum("link", str(number + 1), size * 10**6, prior_rate=priors and priors[number])
        for number, size in enumerate(millions)
    ]
    errors = [round(size * 10**6 * rate) for size, rate in zip(millions, rates, strict=True)]
    return Population(strata, errors, has_non_links=False)


def decaying(errors: int, scale: float) -> Component:
    return lambda rank, size: errors * math.expm1(-rank / scale) / math.expm1(-size / scale)


def even(errors: int, start: int = 0, end: int | None = None) -> Component:
    return lambda rank, size: errors * min(max((rank - start) / ((end or size) - start), 0), 1)


def ranked(side: Side, size: int, *components: Component) -> list[tuple[Stratum, int]]:
    """The bands of one ranking, each with its errors."""

    def errors_to(rank: int) -> int:
        return math.floor(sum(component(rank, size) for component in components) + 0.5)

    return [
        (
            Stratum(side, f"{start + 1}-{end}", end - start, "score"),
            errors_to(end) - errors_to(start),
        )
        for start, end in pairwise((0, *band_edges(size)))
    ]


def population_of(rows: Sequence[tuple[Stratum, int]]) -> Population:
    return Population([stratum for stratum, _ in rows], [errors for _, errors in rows])


def _census(
    scored: Sequence[Component], rule: int, exact: int, non_links: Sequence[Component]
) -> Population:
    passes = [(Stratum("link", "rule", 170_000), rule), (Stratum("link", "exact", 400_000), exact)]
    return population_of(
        [*ranked("link", 49_458, *scored), *passes, *ranked("non_link", 4_000_000, *non_links)]
    )


def synthetic_populations() -> dict[str, Population]:
    """Three with the totals of the paper's census, and two whose errors defy their ranking."""
    return {
        "census, typical": _census(
            [decaying(700, 1500), decaying(223, 15_000)],
            340,
            100,
            [decaying(9000, 20_000), decaying(4500, 150_000), even(2500)],
        ),
        "census, thin tail": _census(
            [decaying(1100, 2500), decaying(213, 15_000)],
            20,
            30,
            [decaying(12_000, 25_000), decaying(3400, 150_000), even(600)],
        ),
        "census, miscalibrated": _census(
            [decaying(400, 500), even(263)],
            200,
            500,
            [decaying(9000, 10_000), decaying(3000, 150_000), even(4000, 2_000_000, 2_500_000)],
        ),
        "a quarter hidden in the safest band": population_of(
            ranked("link", 20_000, decaying(90, 100), even(30, 10_000))
            + ranked("non_link", 60_000, decaying(300, 400), even(100, 30_000))
        ),
        "all hidden in the safest band": population_of(
            ranked("link", 20_000, even(200, 10_000))
            + ranked("non_link", 60_000, even(600, 30_000))
        ),
    }


def shared_folder(name: str) -> Path:
    return Path(os.environ["LINKQA_TEST_DATA"]).resolve() / name


def shared_kind(name: str) -> str:
    if not (shared_folder(name) / "right.csv").exists():
        return "dedupe"
    return "many_to_one" if name == "pseudo_w2_census" else "one_to_one"


def real_population(name: str, **design: Any) -> Population:
    """A linkage under LINKQA_TEST_DATA, with its records, in the strata that a design gives it."""
    if name != SMALL_DEDUPE:
        folder = shared_folder(name)
        inputs = {role: folder / file for role, file in INPUTS.items() if (folder / file).exists()}
        return study_population(shared_kind(name), folder / "truth.csv", inputs, **design)
    with tempfile.TemporaryDirectory() as scratch:
        pairs, truth = shared_folder("other") / f"{name}_predict.csv", Path(scratch, "truth.csv")
        matches = pd.read_csv(pairs).query("cluster_l == cluster_r")
        matches[["unique_id_l", "unique_id_r"]].to_csv(truth, header=["id_l", "id_r"], index=False)
        return study_population("dedupe", truth, {"pairs": pairs, "threshold": 0.5}, **design)


def study_population(
    kind: str, truth: Path, inputs: Mapping[str, object], **design: Any
) -> Population:
    with tempfile.TemporaryDirectory() as scratch:
        named = {"name": "benchmark", "release": "benchmark", "workspace": scratch}
        settings = named | {"linkage": kind, "inputs": inputs, "design": design}
        return rehearse_population(Study.model_validate(settings), truth)
