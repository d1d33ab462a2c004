"""A linkage's accuracy, from the outcomes of its sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.core.json_object import Json
from linkqa.core.pairs import Outcomes
from linkqa.estimation.measures import Estimate, Measure, measures
from linkqa.estimation.stopped import stopped_total, usable_stops
from linkqa.estimation.tally import Tally, tally_outcomes
from linkqa.estimation.totals import CONFIDENCE, Total, decided_rates, known_numbers, ratio
from linkqa.sampling.goal import Audit, targeted_measures
from linkqa.sampling.inverse import Stop
from linkqa.sampling.strata import Stratum
from linkqa.study.design import Design

ESTIMATOR_VERSION = 1
_WIDEST_IN_CVS = 5
"""The half-width, in target cvs, past which an interval belies a cv that meets the target."""


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The estimates of one release. With links only, `missed_matches` is None."""

    design: Design
    strata: Sequence[Stratum]
    tally: Tally
    stops: dict[int, Stop]
    links: int
    false_links: Total
    missed_matches: Total | None

    @property
    def estimates(self) -> dict[Measure, Estimate]:
        """Precision, and recall among candidate pairs and F where there are non-links."""
        return measures(self.links, self.false_links, self.missed_matches)

    @property
    def rates(self) -> Floats:
        """Each stratum's error rate; NaN where it has no review."""
        tally = self.tally
        rates = decided_rates(tally.decided, tally.errors)
        rates[list(self.stops)] = [stop.rate for stop in self.stops.values()]
        return np.where(tally.reviewed > 0, rates, np.nan)

    @property
    def weights(self) -> Floats:
        """How many pairs each reviewed pair of a stratum stands for; NaN where it has no review."""
        reviewed = self.tally.reviewed
        return np.where(reviewed > 0, self.tally.population / np.maximum(reviewed, 1), np.nan)

    def totals_at(self, confidence: float) -> tuple[Total, Total | None]:
        """The false links and the missed matches, with limits at another confidence."""
        false_links = stopped_total(self.tally, self.stops, self.tally.is_link, confidence)
        if self.missed_matches is None:
            return false_links, None
        return false_links, stopped_total(self.tally, self.stops, ~self.tally.is_link, confidence)

    def to_dict(self) -> Json:
        true_links = self.false_links.complement(self.links)
        totals = {"false_links": self.false_links, "true_links": true_links}
        if self.missed_matches is not None:
            totals["missed_matches"] = self.missed_matches
        return {
            "estimates": {name: found.to_dict() for name, found in self.estimates.items()},
            "totals": {name: total.to_dict() for name, total in totals.items()},
            "strata": [self._stratum_row(number) for number in range(len(self.strata))],
            "target": self._target(),
        }

    def _stratum_row(self, number: int) -> Json:
        stratum, tally = self.strata[number], self.tally
        total = stopped_total(tally, self.stops, np.arange(len(self.strata)) == number, CONFIDENCE)
        size = stratum.population or math.nan
        return {
            "stratum": number,
            "side": stratum.side,
            "label": stratum.label,
            "group": stratum.group,
            "twin": stratum.twin,
            "population": stratum.population,
            "issued": int(tally.issued[number]),
            "reviewed": int(tally.reviewed[number]),
            "errors": int(tally.errors[number]),
            "unsure": int(tally.unsure[number]),
            "pending": int(tally.pending_errors[number] + tally.pending_correct[number]),
            "prior_rate": stratum.prior_rate,
            **known_numbers(
                weight=self.weights[number],
                rate=total.estimate / size,
                rate_low=total.low / size,
                rate_high=total.high / size,
                rate_se=math.sqrt(total.variance) / size,
            ),
            "total": total.to_dict(),
            "sets_upper_limit": self._sets_upper_limit(number),
        }

    def _sets_upper_limit(self, number: int) -> bool:
        """Whether a review here stands for the most pairs on its side, censuses apart."""
        tally = self.tally
        rivals = (tally.is_link == tally.is_link[number]) & (tally.reviewed < tally.population)
        weights = np.where(rivals, np.nan_to_num(self.weights, nan=np.inf), 0)
        return bool(rivals[number] and weights.argmax() == number)

    def _target(self) -> Json:
        target_cv, estimates = self.design.target_cv, self.estimates
        names = targeted_measures(self.design, self.tally)
        cvs = [_credible_cv(estimates[name], target_cv) for name in names]
        error_cv = float(np.max(cvs))
        return {
            "method": self.design.method,
            "measure": "both" if len(names) > 1 else names[0],
            "target_cv": target_cv,
            **known_numbers(error_cv=error_cv),
            "met": None if target_cv is None else error_cv <= target_cv,
            "budget": self.design.budget,
            "strata_without_reviews": int(
                ((self.tally.reviewed == 0) & (self.tally.population > 0)).sum()
            ),
        }


def estimate_accuracy(
    strata: Sequence[Stratum],
    outcomes: Outcomes,
    *,
    design: Design,
    links: int,
    has_non_links: bool,
) -> Accuracy:
    """Estimate the false links, the missed matches and the measures from all rounds together."""
    audit = Audit(design, strata, outcomes, rounds=(), tally=tally_outcomes(strata, outcomes))
    return audit_accuracy(audit, links=links, has_non_links=has_non_links)


def audit_accuracy(audit: Audit, *, links: int, has_non_links: bool) -> Accuracy:
    """The same, from outcomes that are already tallied."""
    tally, stops = audit.tally, usable_stops(audit)
    false_links = stopped_total(tally, stops, tally.is_link, CONFIDENCE)
    missed = stopped_total(tally, stops, ~tally.is_link, CONFIDENCE) if has_non_links else None
    return Accuracy(audit.design, audit.strata, tally, stops, links, false_links, missed)


def _credible_cv(found: Estimate, target_cv: float | None) -> float:
    """The cv of a measure's error, or NaN where the interval shows it to be far too small.

    A stratum whose reviews all came out alike adds nothing to the standard error, however few
    they were.
    """
    if found.low == found.high:
        return 0.0
    half_width = ratio((found.high - found.low) / 2, 1 - found.estimate)
    belied = target_cv and found.error_cv <= target_cv < half_width / _WIDEST_IN_CVS
    return math.nan if belied or found.se == 0 else found.error_cv
