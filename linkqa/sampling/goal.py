"""What a design is asked for, and what it knows when it plans a round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Mask
from linkqa.estimation.estimators import ESTIMATOR_VERSION
from linkqa.estimation.measures import MEASURES, Measure
from linkqa.estimation.sample import Sample
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import Total
from linkqa.sampling.strata import Stratum
from linkqa.study.design import Design, Requirement


@dataclass(frozen=True)
class Goal:
    """The design, and whatever else the sample must serve.

    Args:
        design: The method, its target and its budget.
        require: A gate, for which reviews are added until it is decided.
        link_share: The least share of reviews that links get.
        look: The times that the gate will have been judged, this one included.
        lost: The matches outside the frame, once records have been searched.
        estimator_version: The version under which the gate will be judged. An open release passes
            the one it recorded.
        rounds_left: The rounds that the clerks' sittings leave time for, the next one included. By
            default the design plans for three, and adds any that the target still needs.
        follow_ups: Whether a sitting can follow the last round. If not, links own no pairs.
    """

    design: Design
    require: Requirement | None = None
    link_share: float = 0.0
    look: int = 1
    lost: Total | None = None
    estimator_version: int = ESTIMATOR_VERSION
    rounds_left: int | None = None
    follow_ups: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.link_share < 1:
            raise ValueError("link_share must be at least 0 and below 1")


@dataclass(frozen=True, eq=False)
class DesignState:
    """All that a design knows. `rounds` holds the cumulative sizes after each earlier round."""

    design: Design
    strata: Sequence[Stratum]
    sample: Sample
    rounds: Sequence[Sequence[int]] = ()

    @property
    def tally(self) -> Tally:
        """The sample's counts by stratum."""
        return self.sample.tally


def is_default_design(design: Design, estimator_version: int) -> bool:
    """The paper's designs stay as published, and a release keeps the rules that began it."""
    return design.method == "adaptive" and estimator_version > 1


def targeted_measures(design: Design, tally: Tally) -> tuple[Measure, ...]:
    """The measures that the target is for. With one side empty, it is the other's."""
    if not tally.population[~tally.is_link].any():
        return ("precision",)
    if not tally.population[tally.is_link].any():
        return ("recall",)
    if design.measure == "both":
        return ("precision", "recall")
    return (next((name for name in MEASURES if name == design.measure), "f"),)


def targeted_strata(design: Design, tally: Tally) -> Mask:
    """The strata whose errors count towards the target."""
    if targeted_measures(design, tally) == ("precision",):
        return tally.is_link
    return np.ones_like(tally.is_link)
