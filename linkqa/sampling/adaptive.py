"""The adaptive design of estimator version 1, for releases that began under it.

Each round's verdicts steer the next round towards the errors.

With a target, it stops once the error's cv is within the target and the interval's half-width is
within 2.5 times that. The second condition is what shows that the clean strata are clean.
"""

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.estimate import TAIL
from linkqa.sampling.allocation import pilot, pilot_size, spread
from linkqa.sampling.forecast import Shortfall, decided_at, least_need, limit_distances, next_total
from linkqa.sampling.goal import DesignState
from linkqa.sampling.objective import Objective, joint_influence, target_objectives
from linkqa.sampling.planning import deviation, own_rates, pilot_weights
from linkqa.sampling.twins import spread_by_halves, twin_rates

BUDGET_STAGES = (0.3, 0.6, 1.0)
HALF_WIDTH_IN_CVS = 2.5
STOPPING_CREDIT = 0.2
"""The part of an error that each stratum is credited with when the cv is judged."""


def adaptive_round(state: DesignState) -> Counts:
    """The cumulative sizes after the next round; those so far once the target is met."""
    design, strata, tally = state.design, state.strata, state.tally
    issued = int(tally.issued.sum())
    if not issued:
        return pilot(
            pilot_size(design, len(strata)),
            tally.population,
            pilot_weights(strata, tally.population),
        )

    objectives = target_objectives(design, tally, tally.observed_rates)
    influence = joint_influence(objectives)
    deviations = (twin_rates if design.twins else own_rates)(strata, tally).deviations()
    if design.target_cv is None:
        stages = (round(share * design.budget) for share in BUDGET_STAGES)
        total = next((stage for stage in stages if stage > 1.2 * issued), design.budget)
        weights = influence * tally.population * deviations
    else:
        shortfall = _target_shortfall(state, objectives, design.target_cv)
        if shortfall(tally.issued.astype(np.float64)) <= 1:
            return tally.issued
        need = least_need(tally, influence, deviations, shortfall, budget=design.budget)
        # Each round costs the clerks a turnaround, so late rounds take longer strides.
        growth = 1.04 if len(state.rounds) < 5 else 1.1
        total = min(next_total(issued, need.total, least_growth=growth), design.budget)
        weights = need.weights
    if design.twins:
        return spread_by_halves(total, weights, strata, tally)
    return spread(total, weights, tally.issued, tally.population)


def _target_shortfall(
    state: DesignState, objectives: list[Objective], target_cv: float
) -> Shortfall:
    tally = state.tally
    credited = own_rates(state.strata, tally).credited_rates(STOPPING_CREDIT)
    # Never below the published variance, so that a design that stops has met its target.
    per_pair = np.maximum(deviation(credited), deviation(tally.observed_rates)) ** 2
    per_pair *= np.maximum(tally.decided, 2) / np.maximum(tally.decided - 1, 1)

    def shortfall(sizes: Floats) -> Floats:
        decided = decided_at(tally, sizes)
        variances = per_pair * tally.population * (tally.population - decided) / decided
        ratios = []
        for objective in objectives:
            below, above = limit_distances(tally, sizes, objective.influence, TAIL)
            se, half_width = np.sqrt(variances @ objective.influence**2), (below + above) / 2
            allowed = target_cv * max(objective.errors, 0.1)
            ratios.append(np.maximum(se, half_width / HALF_WIDTH_IN_CVS) / allowed)
        worst: Floats = np.max(ratios, axis=0)
        return worst

    return shortfall
