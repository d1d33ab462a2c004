"""Seeded simulations and Markdown rows, for the benchmarks of the sampling designs."""

from typing import Any

import numpy as np

from linkqa.sampling.rounds import Goal
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.simulate import simulate
from linkqa.study.design import Design

NO_BUDGET = 1_000_000


def audits(
    population: Population, replicates: int, *, clerks: Clerks | None = None, **design: Any
) -> dict[str, Any]:
    goal, rng = Goal(Design(**design)), np.random.default_rng(0)
    return simulate(population, goal, replicates=replicates, rng=rng, clerks=clerks)


def least_coverage(summary: dict[str, Any]) -> float:
    return float(min(summary[name]["coverage"] for name in ("precision", "recall", "f")))


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
