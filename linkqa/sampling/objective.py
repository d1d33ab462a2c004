"""A measure's error as a weighted sum over strata, which is the form that allocation needs."""

from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Floats, Mask
from linkqa.estimation.measures import Measure, measure_at, sensitivities
from linkqa.estimation.tally import Tally
from linkqa.sampling.goal import targeted_measures
from linkqa.study.design import Design

_LEAST_VALUE, _MOST_VALUE = 0.05, 0.9999


@dataclass(frozen=True, eq=False)
class Objective:
    """The cv of the measure's error is sqrt(sum of influence^2 * variance) / errors.

    `errors` is the expected number in the `counted` strata.
    """

    influence: Floats
    counted: Mask
    errors: float


def target_objectives(design: Design, tally: Tally, rates: Floats) -> list[Objective]:
    """The objective of each measure that the design's target is for."""
    return [_objective(measure, tally, rates) for measure in targeted_measures(design, tally)]


def joint_influence(objectives: list[Objective]) -> Floats:
    """The influence under which Neyman allocation minimises the sum of the squared cvs."""
    squares = [(objective.influence / max(objective.errors, 1)) ** 2 for objective in objectives]
    influence: Floats = np.sqrt(np.sum(squares, axis=0))
    return influence


def influences(
    measure: Measure, links: int, false_links: float, missed: float
) -> tuple[float, float]:
    """How much a false link and a missed match each weigh in a measure, to plan with."""
    value = measure_at(measure, links, false_links, missed)
    # At a value of 0 or 1 one side has no influence, and would get no reviews to correct it.
    return sensitivities(measure, min(_MOST_VALUE, max(_LEAST_VALUE, value)))


def counted_errors(measure: Measure, false_links: float, missed: float) -> float:
    """The errors that the cv of a measure's error is a share of."""
    return false_links * (measure != "recall") + missed * (measure != "precision")


def _objective(measure: Measure, tally: Tally, rates: Floats) -> Objective:
    """A measure's objective if the strata had these error rates."""
    errors = tally.population * rates
    false_links = float(errors[tally.is_link].sum())
    missed = float(errors[~tally.is_link].sum())
    per_false, per_missed = influences(measure, tally.links, false_links, missed)
    counted = np.where(tally.is_link, measure != "recall", measure != "precision")
    influence = np.where(tally.is_link, per_false, per_missed)
    return Objective(influence, counted, float(errors[counted].sum()))
