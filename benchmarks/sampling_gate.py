"""How often the gate passes a linkage that is just below its requirement, and one that is above.

    python -m benchmarks.sampling_gate [REPLICATES]

An audit that does not pass is topped up and judged again, as a hopeful team would.
"""

import sys
from collections.abc import Sequence

import numpy as np

from benchmarks.sampling_populations import LINKAGES, real_population
from benchmarks.sampling_runs import print_heading, print_row
from linkqa.estimation.gate import judge
from linkqa.sampling.goal import Goal
from linkqa.simulation.population import Population
from linkqa.simulation.replicate import Replicate
from linkqa.simulation.simulate import simulate
from linkqa.study.design import Design, Requirement

TOP_UPS = (1000, 2000, 3000, 4500, 6000)
JUST_ABOVE = 1e-6


def pass_rate(
    population: Population, require: Requirement, budgets: Sequence[int], replicates: int
) -> float:
    """The share of audits that pass at any of these successive budgets."""
    rng, passes = np.random.default_rng(0), 0
    designs = [Design.model_validate({"budget": budget}) for budget in budgets]
    for _ in range(replicates):
        audit = Replicate(population, rng)
        for look, design in enumerate(designs, start=1):
            accuracy = audit.run(Goal(design, require, look=look)).accuracy(design)
            if judge(require, accuracy, look=look).result == "pass":
                passes += 1
                break
    return passes / replicates


def main(replicates: int = 200) -> None:
    populations = {name: real_population(name) for name in LINKAGES}
    print_heading("Passes when just below", "precision", "recall", "f")
    for name, population in populations.items():
        requirements = [
            Requirement.model_validate({measure: truth + JUST_ABOVE})
            for measure, truth in population.truth().items()
        ]
        rates = [pass_rate(population, require, TOP_UPS, replicates) for require in requirements]
        print_row(name, *(f"{rate:.1%}" for rate in rates))
    goal = Goal(Design.model_validate({}), Requirement.model_validate({"precision": 0.995}))
    rng = np.random.default_rng(0)
    summary = simulate(populations["essnet_census_cis"], goal, replicates=replicates, rng=rng)
    print(
        f"\nESSnet passes a precision of 0.995 in {summary.gate['pass']:.1%} of audits, "
        f"with {summary.reviews_mean:,.0f} reviews on average."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
