"""The sample sizes that would give a weighted count of errors a wanted precision.

They are Neyman's, over a floor. The floor caps the pairs that one review stands for, and so shows
that the strata which look clean are clean.

Pooled rounds underestimate the errors if a stratum's own luck decides its size: one that looks
clean gets few of the reviews that would correct it. So a band of a ranking is planned from the
verdicts on the bands beside it, and from its own only once those are beyond luck.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from linkqa.core.arrays import Counts, Floats
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.owned import (
    LEAST_MATCHES_BEHIND,
    matches_behind,
    rough_errors,
)
from linkqa.estimation.sample import Sample
from linkqa.estimation.tally import Tally
from linkqa.sampling.planning import (
    CREDIT_DECAY,
    PRIOR_REACH,
    deviation,
    prior_rates,
    riskier_neighbours,
)
from linkqa.sampling.strata import Stratum

CREDIT = 0.5
"""The part of an error that a stratum is credited with when reviews are shared."""
MOST_CREDITED_EACH = 0.03
"""The most that a credit may stand for in a large stratum, as a share of all errors."""
FORECAST_CREDIT = 0.1
"""The same when the variance is forecast, where every clean stratum's credit adds up."""
MOST_CREDITED = 0.06
"""The most that those credits may stand for, as a share of the errors that the sample shows."""
LUCK = 2
"""The standard deviations of a stratum's own count of errors that may be luck."""
USUAL_ERRORS = 0.02
"""The errors for each link that an audit with no pilot plans for, if no rates are given."""

_SCALES = np.geomspace(1e-3, 1e4, 50)

Shortfall = Callable[[Gamma], Floats]
"""From the unreviewed part of a sum of errors to a ratio that is at most 1 if it suffices."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """What a sample so far says of the sample to come.

    Attributes:
        tally: The strata that can be drawn from. Any other has no population.
        false_links, missed: The errors expected on each side.
        rates: Each stratum's error rate.
        deviations: The standard deviation of a pair's outcome by which reviews are shared.
        variances: Its variance, by which the precision is forecast.
        behind: The missed matches that a false link brings. None if links own no pairs.
        subsampling: The variance from subsampling follow-ups, for each unit of the largest weight.
        searching: The variance of the matches that searches found among the faint pairs.
    """

    tally: Tally
    false_links: float
    missed: float
    rates: Floats
    deviations: Floats
    variances: Floats
    behind: float | None = None
    subsampling: float = 0.0
    searching: float = 0.0

    @classmethod
    def of(cls, strata: Sequence[Stratum], sample: Sample, drawn_from: Sample) -> Self:
        """From the verdicts of `sample`. `drawn_from` is the same, with any owned strata opened."""
        tally, errors = drawn_from.tally, rough_errors(sample)
        deviations = _planned_deviations(strata, tally, sum(errors))
        own = (tally.errors + FORECAST_CREDIT) / (tally.decided + 2 * FORECAST_CREDIT)
        credited = np.minimum(deviations**2, own) * (tally.errors == 0)
        # After a small pilot, the credits of large clean strata could outweigh the errors found.
        credited *= min(MOST_CREDITED * sum(errors) / max(credited @ tally.population, 1e-9), 1)
        variances = np.where(tally.errors > 0, own * (1 - own), credited)
        plain = (tally, *errors, tally.observed_rates, deviations, variances)
        searching = sample.finds.variance if sample.finds and drawn_from.left_to_search.any() else 0
        if not drawn_from.unsampled.any():
            return cls(*plain, searching=searching)
        return cls(*plain, matches_behind(sample), _subsampling(sample), searching)

    @classmethod
    def guessed(cls, strata: Sequence[Stratum], sample: Sample, *, least_errors: float) -> Self:
        """With no verdict: from prior rates, or else from as many errors in each stratum."""
        tally = sample.tally
        errors = max(USUAL_ERRORS * tally.links, least_errors)
        even = errors / np.count_nonzero(tally.population) / np.maximum(tally.population, 1)
        priors = prior_rates(strata)
        rates = np.where(np.isnan(priors), np.minimum(even, 0.5), np.clip(priors, 1e-6, 0.99))
        missed, false_links = np.bincount(tally.is_link, tally.population * rates, minlength=2)
        behind = LEAST_MATCHES_BEHIND if sample.unsampled.any() else None
        return cls(tally, false_links, missed, rates, deviation(rates), rates * (1 - rates), behind)

    def sizes(
        self, per_false: float, per_missed: float, heaviest: Floats, shortfall: Shortfall
    ) -> Floats:
        """The cheapest sizes that suffice for `per_false` x false links + `per_missed` x missed.

        Args:
            per_false, per_missed: The weights of the two kinds of error in the sum.
            heaviest: The caps to try on what one review may stand for, in the sum's units.
            shortfall: Judges the sum as it is forecast at many sizes.

        Returns:
            The sizes. The reviews so far are taken into account, but the sizes may be below them,
            or above the strata's populations.
        """
        tally, population = self.tally, self.tally.population
        influence = np.where(tally.is_link, per_false + per_missed * (self.behind or 0), per_missed)
        unseen = influence
        if self.behind is not None:
            brings = per_false + per_missed * max(self.behind, LEAST_MATCHES_BEHIND)
            unseen = np.where(tally.is_link, max(brings, per_missed), per_missed)
        floors = population * unseen / (heaviest[:, None] + unseen)
        neyman = influence * population * self.deviations
        # Were no stratum at its floor or full, this scale would give a standard error of a cap.
        neyman = neyman * neyman.sum() / heaviest[0] ** 2
        sizes = np.maximum(_SCALES[:, None] * neyman, floors[:, None])
        sizes = np.clip(sizes, tally.issued, population)
        decided = np.maximum(sizes - (tally.issued - tally.decided), 1)
        others = np.maximum(population / decided - 1, 0)
        variance = others @ (population * influence**2 * self.variances)
        variance += per_missed**2 * self.subsampling * others.max(axis=-1)
        mean = (others * decided) @ (influence * self.rates)
        forecast = Gamma(0 * mean, mean, variance, (others * unseen).max(axis=-1))
        gaps = np.minimum.accumulate(np.log(np.maximum(shortfall(forecast), 1e-3)), axis=1)
        # Unsure pairs can leave a gap whatever is reviewed, and no more is spent on that.
        gaps -= max(gaps[:, -1].min() + 0.02, 0)
        scales = np.exp([np.interp(0, -gap, np.log(_SCALES)) for gap in gaps])
        options = np.maximum(scales[:, None] * neyman, floors)
        cheapest: Floats = options[np.clip(options, tally.issued, population).sum(axis=1).argmin()]
        return cheapest


def _planned_deviations(strata: Sequence[Stratum], tally: Tally, all_errors: float) -> Floats:
    # Where ids contradict the linker, it is the correct pairs that are rare.
    contradicted, decided = [one.known == "contradicted" for one in strata], tally.decided
    errors = np.where(contradicted, np.minimum(decided - tally.errors, tally.errors), tally.errors)
    numbers, riskier = np.arange(len(strata)), np.array(riskier_neighbours(strata))
    ranked = np.array([bool(stratum.group) for stratum in strata])
    credits = np.full(len(strata), CREDIT)
    for number in np.flatnonzero(ranked & (riskier != numbers) & (errors[riskier] == 0)):
        credits[number] = credits[riskier[number]] * CREDIT_DECAY
    # A stratum with no verdict yet is taken to have had a small, clean pilot.
    seen = np.where(decided > 0, decided, np.sqrt(tally.population) + 1)

    def log_deviation(found: Counts) -> Floats:
        """A row for the stratum that is planned, and a column for the one that it goes by."""
        rates = (found + credits) / (seen + 2 * credits)
        most = MOST_CREDITED_EACH * max(all_errors, 1) / np.maximum(tally.population, 1)[:, None]
        return np.log(deviation(np.where(found > 0, rates, np.minimum(rates, most))))

    beside = np.zeros((len(strata), len(strata)))
    beside[numbers, riskier] = beside[riskier, numbers] = ranked
    if any(stratum.twin for stratum in strata):
        names = np.array([repr((one.side, one.group, one.label)) for one in strata])
        beside[names[:, None] == names] = 2
    np.fill_diagonal(beside, 0)
    beside *= decided > 0
    count = beside.sum(axis=1)
    of_others = (beside * log_deviation(errors)).sum(axis=1) / np.maximum(count, 1)
    # With no neighbour to go by, a first error, which is mostly luck, is passed over.
    of_its_own = log_deviation(np.maximum(errors - 1, 0)).diagonal()
    planned = np.exp(np.where(count > 0, of_others, of_its_own))
    beyond_luck = np.clip((errors - LUCK * np.sqrt(errors)) / seen, 0, 0.5)
    priors = np.clip(deviation(prior_rates(strata)), planned / PRIOR_REACH, planned * PRIOR_REACH)
    return np.maximum(np.where(np.isnan(priors), planned, priors), deviation(beyond_luck))


def _subsampling(sample: Sample) -> float:
    if (follow_ups := sample.follow_ups) is None:
        return 0.0
    weights = sample.follow_up_weights * follow_ups.found
    variance = float(weights @ (1 / follow_ups.chance - 1))
    return variance / max(float(sample.tally.unseen.max()), 1)
