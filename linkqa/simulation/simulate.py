"""Many simulated audits of one population: their cost, bias, true cv and coverage."""

import math
from collections import Counter
from collections.abc import Callable
from typing import get_args

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.estimation.estimate import ratio
from linkqa.estimation.gate import judge
from linkqa.results.estimates import GateResult
from linkqa.results.simulation import AgainstTruth, Simulation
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
) -> Simulation:
    """Repeat an audit, and summarise it against the truth.

    Args:
        population: The strata, with the true number of errors in each.
        goal: The design, and any gate.
        replicates: How many audits to simulate.
        rng: The source of all random draws.
        clerks: By default one reviewer who never slips, under the default policy for repeats.
        on_replicate: Called after each audit, to show progress.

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
    truth = population.truth()
    costs, asked, estimates = [], [], []
    sizes = np.zeros(len(population.strata))
    gate: Counter[str] = Counter()
    for _ in range(replicates):
        audit = Replicate(population, rng, clerks or Clerks()).run(goal)
        accuracy = audit.accuracy(goal.design)
        sizes += accuracy.sample.issued
        spent = audit.reviews >= goal.design.budget
        costs.append((audit.reviews, audit.repeats, len(audit.rounds), spent))
        asked.append((audit.decisions, audit.sittings))
        estimates.append([(e.estimate, e.low, e.high, e.se) for e in accuracy.estimates.values()])
        if goal.require is not None:
            gate[judge(goal.require, accuracy, look=goal.look, lost=goal.lost).result] += 1
        on_replicate()
    reviews, repeats, rounds, budget_spent = np.array(costs, dtype=np.float64).T
    decisions, sittings = np.array(asked).T
    by_measure = np.array(estimates).transpose(1, 2, 0)
    shares = {result: gate[result] / replicates for result in get_args(GateResult)}
    return Simulation(
        method=goal.design.method,
        replicates=replicates,
        reviews_mean=reviews.mean(),
        reviews_p10=np.quantile(reviews, 0.1),
        reviews_p90=np.quantile(reviews, 0.9),
        repeats_mean=repeats.mean(),
        decisions_mean=decisions.mean(),
        decisions_p90=np.quantile(decisions, 0.9),
        sittings_mean=sittings.mean(),
        rounds_mean=rounds.mean(),
        budget_spent=budget_spent.mean(),
        sizes_mean=(sizes / replicates).tolist(),
        **{
            name: _against_truth(truth[name], *found)
            for name, found in zip(truth, by_measure, strict=True)
        },
        gate=shares if gate else None,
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
