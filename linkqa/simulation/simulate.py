"""Many simulated audits of one population: their cost, bias, true cv and coverage."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.estimate import ratio
from linkqa.estimation.gate import judge
from linkqa.results.estimates import GateResult
from linkqa.results.simulation import AgainstTruth, Simulation
from linkqa.sampling.goal import Goal
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.replicate import Replicate

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Audited:
    """One audit's cost, the `sizes` of its sample, and what it found.

    `estimates` has a row for each measure: the estimate, its two limits and its standard error.
    """

    reviews: int
    repeats: int
    decisions: int
    rounds: int
    sittings: int
    sizes: Counts
    estimates: Floats
    gate: GateResult | None


def simulate(
    population: Population,
    goal: Goal,
    *,
    replicates: int,
    rng: np.random.Generator,
    clerks: Clerks | None = None,
) -> Simulation:
    """Repeat an audit, and summarise it against the truth.

    Args:
        population: The strata, with the true number of errors in each.
        goal: The design, and any gate.
        replicates: How many audits to simulate.
        rng: The source of all random draws.
        clerks: By default one reviewer who never slips, under the default policy for repeats.

    Returns:
        The audits' cost, and each measure's bias, true cv and coverage.

    Examples:
        A budget as large as the linkage reviews every link, so the interval always holds the truth:

        >>> from linkqa.sampling.strata import Stratum
        >>> from linkqa.study.design import Design
        >>> links = Population([Stratum("link", "all", 500)], [25], has_non_links=False)
        >>> census = Goal(Design(target_cv=None, budget=500))
        >>> simulate(links, census, replicates=3, rng=np.random.default_rng(0)).precision.coverage
        1.0
    """
    if replicates < 1:
        raise ValueError("replicates must be at least 1")
    audits = (audit(population, goal, clerks or Clerks(), rng) for _ in range(replicates))
    return summarise(population, goal, audits)


def audit(population: Population, goal: Goal, clerks: Clerks, rng: np.random.Generator) -> Audited:
    """Simulate one audit."""
    done = Replicate(population, rng, clerks).run(goal)
    accuracy = done.accuracy(goal.design)
    gate = goal.require and judge(goal.require, accuracy, look=goal.look, lost=goal.lost)
    return Audited(
        done.reviews,
        done.repeats,
        done.decisions,
        len(done.rounds),
        done.sittings,
        accuracy.sample.issued,
        np.array([(e.estimate, e.low, e.high, e.se) for e in accuracy.estimates.values()]),
        gate.result if gate else None,
    )


def summarise(population: Population, goal: Goal, audits: Iterable[Audited]) -> Simulation:
    """Set one or more audits against the truth."""
    truth, done = population.truth(), list(audits)
    costs = [(one.reviews, one.repeats, one.decisions, one.rounds, one.sittings) for one in done]
    reviews, repeats, decisions, rounds, sittings = np.array(costs, dtype=np.float64).T
    by_measure = np.array([one.estimates for one in done]).transpose(1, 2, 0)
    gate = Counter(one.gate for one in done)
    shares = {result: gate[result] / len(done) for result in get_args(GateResult)}
    return Simulation(
        method=goal.design.method,
        replicates=len(done),
        reviews_mean=reviews.mean(),
        reviews_p10=np.quantile(reviews, 0.1),
        reviews_p90=np.quantile(reviews, 0.9),
        repeats_mean=repeats.mean(),
        decisions_mean=decisions.mean(),
        decisions_p90=np.quantile(decisions, 0.9),
        sittings_mean=sittings.mean(),
        rounds_mean=rounds.mean(),
        budget_spent=(reviews >= goal.design.budget).mean(),
        sizes_mean=np.mean([one.sizes for one in done], axis=0).tolist(),
        **{
            name: _against_truth(truth[name], *found)
            for name, found in zip(truth, by_measure, strict=True)
        },
        gate=shares if goal.require else None,
    )


def _against_truth(
    truth: float, estimate: Floats, low: Floats, high: Floats, se: Floats
) -> AgainstTruth:
    error = 1 - truth
    covered = (low - _ROUNDING <= truth) & (truth <= high + _ROUNDING)
    erring = estimate < 1
    return AgainstTruth(
        truth=truth,
        bias=estimate.mean() - truth,
        error_bias=ratio(truth - estimate.mean(), error),
        true_error_cv=ratio(math.sqrt(((estimate - truth) ** 2).mean()), error),
        estimated_error_cv=ratio((se[erring] / (1 - estimate[erring])).sum(), erring.sum()),
        coverage=math.nan if math.isnan(truth) else covered.mean(),
        half_width=ratio((high - low).mean() / 2, error),
    )
