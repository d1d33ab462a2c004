"""Many simulated audits of one population: their cost, bias, true cv and coverage."""

import math
from collections import Counter
from collections.abc import Callable
from typing import get_args

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.core.json_object import Json
from linkqa.estimation.gate import Result, judge
from linkqa.estimation.totals import known_numbers, ratio
from linkqa.sampling.goal import Goal
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.replicate import Replicate

_ROUNDING = 1e-12


def simulate(
    population: Population,
    goal: Goal,
    *,
    replicates: int,
    rng: np.random.Generator,
    clerks: Clerks | None = None,
    on_replicate: Callable[[], object] = lambda: None,
) -> Json:
    """Repeat an audit, and summarise it against the truth.

    For each measure, `bias` is the mean estimate less the truth. `error_bias`, `true_error_cv` and
    `half_width` are shares of the true error, one minus the measure.

    >>> from linkqa.sampling.strata import Stratum
    >>> from linkqa.study.design import Design
    >>> links = Population([Stratum("link", "all", 500)], [25], has_non_links=False)
    >>> census = Goal(Design(target_cv=None, budget=500))
    >>> simulate(links, census, replicates=3, rng=np.random.default_rng(0))["precision"]["coverage"]
    1.0
    """
    if replicates < 1:
        raise ValueError("replicates must be at least 1")
    truth = population.truth()
    costs, estimates = [], []
    sizes = np.zeros(len(population.strata))
    gate: Counter[str] = Counter()
    for _ in range(replicates):
        audit = Replicate(population, rng, clerks or Clerks()).run(goal)
        accuracy = audit.accuracy(goal.design)
        sizes += accuracy.tally.issued
        spent = audit.reviews >= goal.design.budget
        costs.append((audit.reviews, audit.repeats, len(audit.rounds), spent))
        estimates.append([(e.estimate, e.low, e.high, e.se) for e in accuracy.estimates.values()])
        if goal.require is not None:
            gate[judge(goal.require, accuracy, look=goal.look, lost=goal.lost)["result"]] += 1
        on_replicate()
    reviews, repeats, rounds, budget_spent = np.array(costs, dtype=np.float64).T
    by_measure = np.array(estimates).transpose(1, 2, 0)
    shares = {result: gate[result] / replicates for result in get_args(Result)}
    return {
        "method": goal.design.method,
        "replicates": replicates,
        **known_numbers(
            reviews_mean=reviews.mean(),
            reviews_p10=np.quantile(reviews, 0.1),
            reviews_p90=np.quantile(reviews, 0.9),
            repeats_mean=repeats.mean(),
            rounds_mean=rounds.mean(),
            budget_spent=budget_spent.mean(),
        ),
        "sizes_mean": (sizes / replicates).tolist(),
        **{
            name: _against_truth(value, *found)
            for (name, value), found in zip(truth.items(), by_measure, strict=True)
        },
        "gate": shares if gate else None,
    }


def _against_truth(truth: float, estimate: Floats, low: Floats, high: Floats, se: Floats) -> Json:
    error = 1 - truth
    covered = (low - _ROUNDING <= truth) & (truth <= high + _ROUNDING)
    erring = estimate < 1
    return known_numbers(
        truth=truth,
        bias=estimate.mean() - truth,
        error_bias=ratio(truth - estimate.mean(), error),
        true_error_cv=ratio(math.sqrt(((estimate - truth) ** 2).mean()), error),
        estimated_error_cv=ratio((se[erring] / (1 - estimate[erring])).sum(), erring.sum()),
        coverage=math.nan if math.isnan(truth) else covered.mean(),
        half_width=ratio((high - low).mean() / 2, error),
    )
