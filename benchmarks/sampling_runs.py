"""Seeded simulations and Markdown rows, for the benchmarks of the sampling designs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linkqa.breakdowns.partition import is_drawn
from linkqa.core.pairs import IDENTITY
from linkqa.estimation.faint import Finds
from linkqa.estimation.measures import MEASURES
from linkqa.estimation.records import RecordStratum
from linkqa.estimation.sample import FollowUps, Sample
from linkqa.estimation.tally import Tally
from linkqa.frame.model import Frame
from linkqa.results.simulation import Simulation
from linkqa.sampling.follow_ups import Rivals, due_follow_ups
from linkqa.sampling.goal import Goal
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import Stratum, stratified_sample, tally_outcomes
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.search import SimulatedSearch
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


def rivals_of_errors(frame: Frame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The `row` in `pairs` of each error's rivals, from a frame whose reserve holds every pair."""
    if not any(stratum.owned for stratum in frame.strata):
        return pd.DataFrame(columns=["follows", "row", "rank"], dtype=int)
    ids, rows = list(IDENTITY), pairs[[*IDENTITY, "error"]].assign(row=np.arange(len(pairs)))
    errors = rows[rows["error"]].merge(frame.reserve(["unit", *ids])).set_index("unit")["row"]
    rivals = frame.rivals(errors.index.tolist())[["follows", "rank", *ids]].merge(rows)
    return rivals.assign(follows=errors[rivals["follows"]].to_numpy())[["follows", "row", "rank"]]


def draw_sample(
    goal: Goal,
    strata: Sequence[Stratum],
    pairs: pd.DataFrame,
    rivals: pd.DataFrame,
    rng: np.random.Generator,
    search: Sequence[RecordStratum] = (),
) -> tuple[Sample, pd.DataFrame]:
    """One audit of three rounds, and the rows of `pairs` in it, as sample.parquet has them.

    Faint pairs are left to a search in these strata of records, and are drawn if there are none.
    """
    numbers, errors = pairs["stratum"].to_numpy(), pairs["error"].to_numpy(bool)
    orders = [rng.permutation(np.flatnonzero(numbers == number)) for number in range(len(strata))]
    rivals = rivals.assign(draw=rng.random(len(rivals)))
    matches = [order[errors[order]] for order in orders]
    searching = SimulatedSearch(Population(strata, [*map(len, matches)], search=search), rng)
    searching.extend(goal.design.searches, misses=goal.design.search_misses)
    sample, table = audit_in_order(goal, strata, pairs, rivals, orders, searching.finds)
    if (finds := sample.finds) is None or not sample.left_to_search.any():
        return sample, table
    counts = np.bincount(finds.stratum, minlength=len(strata))
    rows = np.concatenate([own[:count] for own, count in zip(matches, counts, strict=True)])
    found = pairs.iloc[rows].assign(
        unit=rows, follows=-1 - finds.search, position=-1, outcome=1, sampling_weight=finds.weight
    )
    return sample, pd.concat([table, found])


def audit_in_order(
    goal: Goal,
    strata: Sequence[Stratum],
    pairs: pd.DataFrame,
    rivals: pd.DataFrame,
    orders: Sequence[np.ndarray],
    finds: Finds | None = None,
) -> tuple[Sample, pd.DataFrame]:
    """The sample and its rows, given each stratum's rows in draw order and each rival's `draw`."""
    numbers, errors = pairs["stratum"].to_numpy(), pairs["error"].to_numpy(np.int8)
    rivals = rivals.assign(stratum=numbers[rivals["row"]])
    rounds, thinning = [], []
    for rounds_left in (3, 2, 1, 0):
        sizes = rounds[-1] if rounds else [0] * len(strata)
        drawn = np.concatenate([order[:size] for order, size in zip(orders, sizes, strict=True)])
        sample = stratified_sample(strata, np.split(errors[drawn], np.cumsum(sizes))[:-1])
        called = rivals.assign(owner=pd.Index(drawn).get_indexer(rivals["follows"]))
        called = called[called["owner"] >= 0]
        columns = (called[name].to_numpy() for name in ("owner", "stratum", "rank", "draw"))
        due, chance = due_follow_ups(sample, rounds, Rivals(*columns), thinning)
        rows, owner = called["row"].to_numpy()[due], called["owner"].to_numpy()[due]
        costs = ~np.isin(rows, drawn) & ~pd.Index(rows).duplicated()
        follow_ups = FollowUps(numbers[rows], errors[rows], owner, chance[due], costs)
        now = replace(goal, rounds_left=rounds_left)
        step = next_round(now, strata, sample.outcomes, rounds, follow_ups, finds)
        if not step.finished:
            rounds.append(step.sizes)
            thinning.append(step.thinning)
    sample = replace(sample, follow_ups=follow_ups, finds=finds)
    units = np.append(drawn, rows[costs])
    return sample, pairs.iloc[units].assign(
        unit=units.astype(float),
        follows=np.append(np.full(len(drawn), np.nan), drawn[owner[costs]]),
        position=np.arange(len(units)),
        outcome=errors[units],
        sampling_weight=np.append(sample.weights, sample.follow_up_weights[costs]),
    )


def tally_of(strata: Sequence[Stratum], sample: pd.DataFrame) -> Tally:
    """The counts of the drawn pairs among the rows of a sample that left none to a search."""
    drawn = sample[is_drawn(sample)]
    numbers, outcomes = drawn["stratum"].to_numpy(), drawn["outcome"].to_numpy(np.int8)
    return tally_outcomes(strata, [outcomes[numbers == n] for n in range(len(strata))])


def least_coverage(summary: Simulation) -> float:
    return float(min(summary.measures[name].coverage for name in MEASURES))


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
