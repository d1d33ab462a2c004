"""What an audit should cost, worked out before any review by simulating it on a scenario."""

from dataclasses import replace
from functools import cache

import numpy as np

from linkqa.results.simulation import (
    Assumed,
    GateCost,
    Outlook,
    Plan,
    PlannedStratum,
    Recommendation,
    Simulation,
    TargetCost,
)
from linkqa.sampling.goal import Goal
from linkqa.sampling.slips import USUAL_SLIP_RATE
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.processes import Simulator
from linkqa.simulation.scenario import Scenario
from linkqa.simulation.simulate import summarise
from linkqa.study.design import Design, MethodName
from linkqa.study.review import Review

TARGETS = (0.3, 0.2, 0.1, 0.05)
COMPARED: tuple[MethodName, ...] = ("adaptive", "neyman", "inverse")
MOST_REVIEWS = 200_000
"""The budget in the simulations that ask what a target would cost without one."""
REPLICATES = 20
AUDITS = 20 * REPLICATES
"""About how many a plan simulates in all."""


def plan_audit(
    scenario: Scenario,
    goal: Goal,
    simulator: Simulator,
    *,
    policy: Review,
    rng: np.random.Generator,
    cut_off: int = 0,
) -> Plan:
    """Work out what an audit should cost, and recommend a method.

    Args:
        scenario: The strata, with the errors that each is assumed to hold.
        goal: The study's design, and any gate.
        simulator: It carries out the audits.
        policy: Decides the repeats.
        rng: The source of all random draws.
        cut_off: The non-links that are in no stratum, and are never sampled.

    Returns:
        The strata, the reviews for a range of targets, the study's own outlook, and advice.
    """
    population, design = scenario.population, goal.design
    compared = {
        "adaptive": population,
        "neyman": population.with_true_rates().without_owning(),
        "inverse": population.by_side(),
    }

    # Slips cost repeats and sittings. Where nothing is repeated they cost nothing.
    slip_rate = USUAL_SLIP_RATE if policy.repeats else 0

    def run(pairs: Population, goal: Goal, times: int = 1, slip_rate: float = 0) -> Simulation:
        clerks, seed = Clerks(slip_rate, policy=policy), int(rng.integers(2**63))
        audits = simulator.audits(pairs, goal, clerks, replicates=times * REPLICATES, seed=seed)
        return summarise(pairs, goal, audits)

    @cache
    def cost(method: MethodName, target_cv: float) -> int | None:
        twins = design.twins and method == "adaptive"
        sittings = design.sittings if method == design.method else None
        settings = {"method": method, "target_cv": target_cv, "twins": twins, "sittings": sittings}
        trial = _without_budget(design, **settings)
        return _reviews(run(compared[method], Goal(trial, link_share=goal.link_share)))

    own = run(population, goal, 5, slip_rate)
    gate = None
    if goal.require is not None:
        # A target of 1 asks for next to nothing, which leaves the reviews that the gate needs.
        loose = _without_budget(design, method="adaptive", target_cv=1.0)
        alone = run(population, replace(goal, design=loose))
        gate = GateCost(
            reviews=_reviews(alone), without_budget=alone.gate or {}, results=own.gate or {}
        )
    target_cv = design.target_cv or 0.1
    non_links = cut_off + sum(one.population for one in population.strata) - population.links
    return Plan(
        assumed=Assumed.model_validate({**population.truth(), "sources": scenario.sources}),
        strata=_strata(population, own.sizes_mean),
        targets=[
            TargetCost(target_cv=target, **{method: cost(method, target) for method in COMPARED})
            for target in sorted({*TARGETS, target_cv}, reverse=True)
        ],
        study=Outlook(
            target_cv=design.target_cv, budget=design.budget, slip_rate=slip_rate, **dict(own)
        ),
        other_decisions=[
            round(run(pairs, goal, 1, slip_rate).decisions_mean) for pairs in scenario.others
        ],
        gate=gate,
        recommendation=_recommend(
            scenario, design, cost("adaptive", target_cv), cost("inverse", target_cv)
        ),
        links=population.links,
        non_links=non_links if population.has_non_links else None,
        cut_off=cut_off,
    )


def _without_budget(design: Design, **settings: object) -> Design:
    unlimited = {"budget": max(MOST_REVIEWS, design.budget), "decisions": None}
    return design.model_copy(update=unlimited | settings)


def _reviews(audits: Simulation) -> int | None:
    """The mean reviews, unless most audits ran into the limit."""
    return None if audits.budget_spent > 0.5 else round(audits.reviews_mean)


def _strata(population: Population, sizes: list[float]) -> list[PlannedStratum]:
    return [
        PlannedStratum(
            side=stratum.side,
            label=stratum.label,
            group=stratum.group,
            twin=stratum.twin,
            population=stratum.population,
            rate=errors / max(stratum.population, 1),
            reviews=round(reviews),
        )
        for stratum, errors, reviews in zip(
            population.strata, population.errors, sizes, strict=True
        )
    ]


def _recommend(
    scenario: Scenario, design: Design, adaptive: int | None, inverse: int | None
) -> Recommendation:
    """The choice of Smith and others, and the adaptive design wherever that should do better."""
    classical: MethodName
    method: MethodName
    if set(scenario.sources.values()) == {"by stratum"}:
        classical = method = "neyman"
        reason = (
            "Every stratum has a prior rate, and Neyman allocation needs the fewest reviews, in "
            "one round, if those are right. If you doubt them, adaptive uses and corrects them."
        )
    elif design.strata:
        classical, method = "stratified_inverse", "adaptive"
        reason = (
            "You have your own strata and no rates for them. Choose stratified_inverse instead if "
            "every stratum needs an estimate of its own; it takes more reviews and more rounds."
        )
    elif inverse is not None and (adaptive is None or inverse < adaptive):
        classical = method = "inverse"
        reason = "There are no rates by stratum, and the strata are not expected to save reviews."
    else:
        classical, method = "inverse", "adaptive"
        reason = (
            "There are no rates by stratum. Inverse sampling needs none either, but adaptive "
            "learns them as it goes and should take fewer reviews."
        )
    return Recommendation(method=method, classical=classical, reason=reason)
