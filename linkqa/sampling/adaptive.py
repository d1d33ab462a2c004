"""The default design: each round's verdicts steer the next round towards the errors."""

import numpy as np

from linkqa.estimation.totals import decided_rates
from linkqa.sampling.allocation import pilot, spread
from linkqa.sampling.goal import Audit
from linkqa.sampling.objective import joint_influence, objectives
from linkqa.sampling.tally import Counts

STAGES = (0.1, 0.3, 0.6, 1.0)


def adaptive_round(audit: Audit) -> Counts:
    """The cumulative sizes after the next round."""
    design, tally = audit.design, audit.tally
    issued, cv = int(tally.issued.sum()), design.target_cv
    if not issued:
        first = design.budget * STAGES[0] if cv is None else 2 / cv**2
        size = min(design.budget, max(round(first), 10 * len(audit.strata)))
        return pilot(size, tally.population, tally.issued)
    rates = (tally.errors + 0.5) / (tally.reviewed + 1)
    deviations = np.sqrt(rates * (1 - rates))
    goals = objectives(design, tally, decided_rates(tally.reviewed - tally.unsure, tally.errors))
    if cv is not None:
        unseen = tally.population * (tally.population - tally.reviewed)
        variances = unseen * deviations**2 / np.maximum(tally.reviewed, 1)
        if all(goal.influence**2 @ variances <= (cv * goal.errors) ** 2 for goal in goals):
            return tally.issued
    weights = joint_influence(goals) * tally.population * deviations
    return spread(min(design.budget, 2 * issued), weights, tally.issued, tally.population)
