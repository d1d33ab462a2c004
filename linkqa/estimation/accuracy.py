"""A linkage's accuracy: what one estimator makes of one sample."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.estimation.estimate import Estimate
from linkqa.estimation.estimators import Estimator
from linkqa.estimation.lost import Lost
from linkqa.estimation.measures import Measure, measures
from linkqa.estimation.sample import Sample
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import NO_ERRORS, Total, add_totals


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The estimates of one release, each worked out when it is first asked for."""

    sample: Sample
    estimator: Estimator

    def __post_init__(self) -> None:
        if self.sample.follow_ups is not None and self.estimator.joint is None:
            raise ValueError(f"the {self.estimator.name} estimator cannot count follow-ups")

    @property
    def tally(self) -> Tally:
        """The sample's counts by stratum."""
        return self.sample.tally

    @cached_property
    def false_links(self) -> Total:
        """The links that are not matches."""
        return self.estimator.total(self.sample, self.sample.is_link)

    @cached_property
    def missed_matches(self) -> Total | None:
        """The non-links that are matches. None with links only."""
        sample = self.sample
        return self.estimator.total(sample, ~sample.is_link) if sample.has_non_links else None

    @cached_property
    def estimates(self) -> dict[Measure, Estimate]:
        """Precision, and recall among candidate pairs and F where there are non-links."""
        joint = self.estimator.joint and partial(self.estimator.joint, self.sample)
        return measures(self.tally.links, self.false_links, self.missed_matches, joint)

    def lost(self, *, one_partner: bool) -> Lost | None:
        """The matches outside the frame, if records were searched."""
        records = self.sample.records
        return self.estimator.lost(records, self.false_links, one_partner) if records else None

    def overall(self, lost: Total) -> dict[Measure, Estimate]:
        """The measures over all matches. With links only, every missed match is a lost one."""
        missed = add_totals(self.missed_matches or NO_ERRORS, lost)
        return measures(self.tally.links, self.false_links, missed)

    @property
    def rates(self) -> Floats:
        """Each stratum's error rate; NaN where it has no review."""
        return np.where(self.sample.trusted, 0, self.estimator.rates(self.sample))

    @property
    def weights(self) -> Floats:
        """How many pairs each reviewed pair of a stratum stands for; NaN where it has no review."""
        reviewed = self.tally.reviewed
        return np.where(reviewed > 0, self.tally.population / np.maximum(reviewed, 1), np.nan)
