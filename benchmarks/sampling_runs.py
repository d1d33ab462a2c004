"""Seeded simulations and Markdown rows, for the benchmarks of the sampling designs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from linkqa.estimation.measures import MEASURES
from linkqa.results.simulation import Simulation
from linkqa.sampling.goal import Goal
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.simulate import simulate
from linkqa.study.design import Design

NO_BUDGET = 1_000_000


def audits(
    population: Population, replicates: int, *, clerks: Clerks | None = None, **design: Any
) -> Simulation:
    goal, rng = Goal(Design(**design)), np.random.default_rng(0)
    return simulate(population, goal, replicates=replicates, rng=rng, clerks=clerks)


def draw_rounds(
    goal: Goal, strata: Sequence[Stratum], pairs: pd.DataFrame, rng: np.random.Generator
) -> list[np.ndarray]:
    """The rows of each stratum that one audit reviews. `pairs` has `stratum` and `error`."""
    numbers, errors = pairs["stratum"].to_numpy(), pairs["error"].to_numpy(np.int8)
    orders = [rng.permutation(np.flatnonzero(numbers == number)) for number in range(len(strata))]
    drawn, rounds = [order[:0] for order in orders], []
    while not (step := next_round(goal, strata, [errors[rows] for rows in drawn], rounds)).finished:
        rounds.append(step.sizes)
        drawn = [order[:size] for order, size in zip(orders, step.sizes, strict=True)]
    return drawn


def least_coverage(summary: Simulation) -> float:
    return float(min(summary.measures[name].coverage for name in MEASURES))


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
