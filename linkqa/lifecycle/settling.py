"""What a release's settled records say of its persons, and how many more its target needs."""

import math
from dataclasses import dataclass
from functools import cached_property

from linkqa.estimation.entities import EntityAccuracy, Person, estimate_entities
from linkqa.estimation.records import Record, RecordSample
from linkqa.frame.members import settled_persons
from linkqa.frame.model import Frame
from linkqa.results.entities import ClusterSizes, Entities
from linkqa.results.estimates import EstimatedMeasure, MeasureName, Target
from linkqa.sampling.estimates import credible_cv
from linkqa.study.design import Design, EntityMeasure

_HEADLINE: tuple[EntityMeasure, ...] = ("bcubed_precision", "bcubed_recall")
_MOST_GROWTH = 4
_MARGIN = 1.2


@dataclass(frozen=True)
class Settling:
    """The answered searches of a study with clusters.

    `simulated` answers name every partner. Clerks may miss the share `misses` of those outside the
    cluster.
    """

    frame: Frame
    sizes: ClusterSizes
    sample: RecordSample
    simulated: bool
    misses: float

    @cached_property
    def persons(self) -> list[tuple[set[Record], Person]]:
        """For each decided answer, the records that it names and their parts by cluster."""
        return settled_persons(
            self.frame.folder,
            [answer for answer in self.sample.answers if answer.partners is not None],
            across_sources=self.sample.plan.linkage.across_sources,
            complete=self.simulated,
        )

    @cached_property
    def accuracy(self) -> EntityAccuracy:
        return estimate_entities(
            self.sample.plan.strata,
            [person for _, person in self.persons],
            records=self.sizes.records,
            clusters=self.sizes.clusters,
            unsure=[answer.stratum for answer in self.sample.answers if answer.partners is None],
            misses=0 if self.simulated else self.misses,
        )

    def estimates(self) -> dict[MeasureName, EstimatedMeasure]:
        """The measures that stand beside precision and recall."""
        return {name: self.accuracy.measures[name].as_measure() for name in _HEADLINE}

    def summary(self) -> Entities:
        found = self.accuracy
        shares = (item for item in found.measures.items() if item[0] not in _HEADLINE)
        return Entities(
            count=found.count.as_total(),
            split=found.split.as_total(),
            merged=found.merged.as_total(),
            exact=found.exact.as_total(),
            shares={name: share.as_measure() for name, share in shares},
        )

    def error_cv(self, measure: EntityMeasure, target_cv: float | None) -> float:
        """The cv of a measure's error, or NaN while too few errors are found to judge it."""
        found = self.accuracy.measures[measure]
        if len(self.persons) == sum(stratum.population for stratum in self.sample.plan.strata):
            return 0.0
        if measure == "person_count":
            return self.accuracy.count_error_cv
        return credible_cv(found, target_cv)


def entity_target(design: Design, settling: Settling | None, of_pairs: Target) -> Target:
    """The study's target, which is that of the pairs unless it names an entity measure."""
    if (measure := design.entity_measure) is None:
        return of_pairs
    error_cv = settling.error_cv(measure, design.target_cv) if settling else math.nan
    met = None if design.target_cv is None else error_cv <= design.target_cv
    update = {"measure": measure, "target_cv": design.target_cv, "error_cv": error_cv, "met": met}
    return Target.model_validate(dict(of_pairs) | update)


def records_for_target(design: Design, settling: Settling, *, issued: int, last: bool) -> int:
    """How many records to have settled after the next round, to reach an entity target.

    A small sample judges its own cv poorly, so it grows fourfold at most until the `last` round.
    """
    if (measure := design.entity_measure) is None:
        return issued
    needed: float = design.budget
    if design.target_cv is not None:
        error_cv = settling.error_cv(measure, design.target_cv)
        if error_cv <= design.target_cv:
            return issued
        growth = _MARGIN * (error_cv / design.target_cv) ** 2
        if math.isnan(growth) or not last:
            growth = min(_MOST_GROWTH, growth)
        # As the sample nears the whole file, the variance falls faster than the sample grows.
        needed = issued * growth / (1 + (growth - 1) * issued / settling.sizes.records)
    return max(issued, min(math.ceil(needed), design.budget))
