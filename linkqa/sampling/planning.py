"""The error rates that a design plans with. They steer the reviews, and never enter an estimate.

A raw rate of zero would starve a stratum of the reviews that could correct it, so every stratum is
credited with part of an error. Along a ranking, that credit shrinks with each clean band.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.tally import Tally
from linkqa.sampling.strata import Stratum

CREDIT = 0.5
CREDIT_DECAY = 0.6
PRIOR_ERRORS = 2
"""A prior rate counts for as much as the reviews that would find this many errors."""
PRIOR_REACH = 1.5
"""A prior rate can multiply or divide a stratum's share of reviews by this much at most."""


@dataclass(frozen=True, eq=False)
class PlanningRates:
    """The decided pairs and the errors that the plan for each stratum may draw on."""

    strata: Sequence[Stratum]
    decided: Counts
    errors: Counts | Floats

    def credited_rates(self, credit: float = CREDIT) -> Floats:
        """Each stratum's rate with part of an error, and of a correct pair, added."""
        credits = np.full(len(self.strata), credit)
        errors = self.errors.tolist()
        for number, riskier in enumerate(riskier_neighbours(self.strata)):
            if self.strata[number].group and riskier != number and not errors[number]:
                credits[number] = credits[riskier] * (1 if errors[riskier] else CREDIT_DECAY)
        rates: Floats = (self.errors + credits) / (self.decided + 2 * credits)
        return rates

    def deviations(self) -> Floats:
        """Each stratum's standard deviation, smoothed with its neighbours' and with its prior."""
        own = deviation(self.credited_rates())
        numbers = np.arange(len(self.strata))
        riskier, safer = np.array(riskier_neighbours(self.strata)), numbers.copy()
        safer[riskier[riskier != numbers]] = numbers[riskier != numbers]
        smoothed: Floats = np.sqrt(own * np.sqrt(own[riskier] * own[safer]))
        priors = prior_rates(self.strata)
        if np.isnan(priors).all():
            return smoothed
        strength = PRIOR_ERRORS / np.clip(priors, 1e-9, 0.5)
        informed = deviation((self.errors + strength * priors) / (self.decided + strength))
        informed = np.clip(informed, smoothed / PRIOR_REACH, smoothed * PRIOR_REACH)
        return np.where(np.isnan(priors), smoothed, informed)


def own_rates(strata: Sequence[Stratum], tally: Tally) -> PlanningRates:
    """Each stratum's own verdicts."""
    return PlanningRates(strata, tally.decided, tally.errors)


def pilot_weights(strata: Sequence[Stratum], population: Counts) -> Floats:
    """Prior rates direct half of the pilot at most, in case they are wrong."""
    weights = np.sqrt(population)
    neyman = population * deviation(prior_rates(strata))
    known = ~np.isnan(neyman)
    if neyman[known].sum() > 0:
        weights[known] += neyman[known] * weights[known].sum() / neyman[known].sum()
        weights[known] /= 2
    return weights


def prior_rates(strata: Sequence[Stratum]) -> Floats:
    """Each stratum's prior rate, or NaN."""
    return np.array([stratum.prior_rate for stratum in strata], dtype=np.float64)


def deviation(rates: Floats) -> Floats:
    """The standard deviation of one pair's outcome."""
    return np.sqrt(rates * (1 - rates))


def riskier_neighbours(strata: Sequence[Stratum]) -> list[int]:
    """The number of the stratum before each one in its group; the first gives its own."""
    latest: dict[tuple[str, str, int], int] = {}
    neighbours = []
    for number, stratum in enumerate(strata):
        chain = (stratum.side, stratum.group, stratum.twin)
        neighbours.append(latest.get(chain, number))
        latest[chain] = number
    return neighbours
