"""Persons, not pairs: how well clusters stand for persons, from a sample of settled records.

A clerk settles a record by naming every other record of its person. Each measure is a sum over
records of an error that is zero where the cluster is right, so the errors are rare and suit the
gamma interval. One answer gives the errors of all the person's records. These are shared out among
the records through which the person could have been drawn, which keeps every total unbiased.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linkqa.core.arrays import Counts, Floats, Mask
from linkqa.estimation.estimate import Estimate, at_any_confidence, derived
from linkqa.estimation.gamma import Gamma
from linkqa.estimation.records import RecordStratum
from linkqa.estimation.totals import Total, add_totals
from linkqa.study.design import EntityMeasure


class Part(NamedTuple):
    """The records that one person has in one cluster.

    Attributes:
        records: How many there are.
        size: The records in the cluster, of all persons.
        stratum: The stratum from which they could be drawn.
        undrawn, undrawn_in_cluster: Between two files, records are drawn from one. These count the
            person's records in the cluster, and all the cluster's records, that are in the other.
    """

    records: float
    size: int
    stratum: int
    undrawn: float = 0
    undrawn_in_cluster: int = 0


Person = Sequence[Part]
"""A settled record's person. The first part holds that record."""


class _Errors(NamedTuple):
    """What one person adds to each total. `surplus` is its share of clusters, less one."""

    impurity: float
    incompleteness: float
    surplus: float
    split: float
    merged: float
    inexact: float
    false_links: float
    missed_matches: float


# The upper limits allow for one more record with these errors, or with larger ones if the sample
# shows them. They are what a record adds when two persons are merged, or one is split in two.
_UNSEEN = _Errors(0.5, 0.5, 0.5, 0.5, 0.5, 1, 0.5, 0.5)
_ONLY_IN_CLUSTERS = ("impurity", "merged", "false_links")
_HIDDEN_BY_MISSES = ("incompleteness", "surplus", "split", "inexact", "missed_matches")


@dataclass(frozen=True)
class EntityAccuracy:
    """What settled records say of a table of clusters.

    Attributes:
        measures: B-cubed precision and recall, and the other shares that a study may require.
        count: The persons.
        split: The persons whose records lie in several clusters.
        merged: The clusters that hold several persons.
        exact: The clusters that hold all the records of one person, and no other.
        false_links, missed_matches: Over every two records of a cluster, and of a person.
        count_error_cv: The standard error of `count`, over the clusters that splits added plus
            those that merges took away. The two may cancel, so their difference has no useful cv.
    """

    measures: dict[EntityMeasure, Estimate]
    count: Total
    split: Total
    merged: Total
    exact: Total
    false_links: Total
    missed_matches: Total
    count_error_cv: float


def estimate_entities(
    strata: Sequence[RecordStratum],
    persons: Sequence[Person],
    *,
    records: int,
    clusters: int,
    unsure: Sequence[int] = (),
    misses: float = 0,
) -> EntityAccuracy:
    """Estimate the persons, and the accuracy of the clusters that stand for them.

    Args:
        strata: Those from which records were drawn. A `linked` one holds records that share a
            cluster.
        persons: One for each settled record.
        records, clusters: How many there are. A record by itself is a cluster.
        unsure: The stratum of each record that a clerk could not settle. It has no error in the
            lower limits, and a typical one in the upper.
        misses: The share of a person's records outside its cluster that a clerk may fail to find.
            The upper limits of the errors that this hides allow for it.

    Returns:
        The measures and totals. While a stratum has no answer, they have limits but no value.

    References:
        Bagga, A. and Baldwin, B. (1998). Entity-based cross-document coreferencing using the vector
        space model. Proceedings of COLING-ACL, 79-85.

        Lavallee, P. (2007). Indirect Sampling. Springer.

    Examples:
        All of five records are settled. Three share a cluster, but one of those belongs with a
        record that was left alone. So there are three clusters and three persons, though only one
        cluster is right:

        >>> stratum = RecordStratum(label="all", population=5, linked=True, spread=1)
        >>> pair, alone = [Part(2, size=3, stratum=0)], [Part(1, size=1, stratum=0)]
        >>> stray = [Part(1, size=3, stratum=0), Part(1, size=1, stratum=0)]
        >>> persons = [pair, pair, stray, stray[::-1], alone]
        >>> found = estimate_entities([stratum], persons, records=5, clusters=3)
        >>> found.count.estimate, found.split.estimate, found.merged.estimate, found.exact.estimate
        (3.0, 1.0, 1.0, 1.0)
    """
    drawn = np.array([person[0].stratum for person in persons], np.int64)
    sample = _Settled(strata, drawn, np.bincount(np.array(unsure, np.int64), minlength=len(strata)))
    rates = sample.answered / sample.population
    shares = np.reshape([_share(person, rates) for person in persons], (-1, len(_UNSEEN)))
    values = dict(zip(_Errors._fields, shares.round(12).T, strict=True))
    totals = {name: sample.total(name, errors, misses) for name, errors in values.items()}
    surplus = totals["surplus"]
    count = derived(partial(_less, clusters, 1, records), surplus)
    split = derived(partial(_within, 0, records // 2), totals["split"])
    merged = derived(partial(_within, 0, clusters), totals["merged"])
    gross = sample.total("surplus", np.abs(values["surplus"])).estimate
    return EntityAccuracy(
        measures={
            "bcubed_precision": derived(partial(_free_of, records), totals["impurity"]),
            "bcubed_recall": derived(partial(_free_of, records), totals["incompleteness"]),
            "exact_clusters": derived(partial(_free_of, clusters), totals["inexact"]),
            "whole_persons": derived(_whole_persons, split, count),
            "pure_clusters": derived(partial(_free_of, clusters), merged),
            "person_count": derived(partial(_closeness, clusters), count),
        },
        count=count,
        split=split,
        merged=merged,
        exact=derived(partial(_less, clusters, 0, clusters), totals["inexact"]),
        false_links=totals["false_links"],
        missed_matches=totals["missed_matches"],
        count_error_cv=surplus.se / gross if gross > 0 else math.nan,
    )


def _errors(person: Person) -> Floats:
    total, is_split = sum(part.records for part in person), len(person) > 1
    errors = np.array(_Errors(0, 0, -1, is_split, 0, 0, 0, 0), np.float64)
    for records, size, *_ in person:
        share, others, elsewhere = records / size, size - records, total - records
        errors += _Errors(
            impurity=share * others,
            incompleteness=records * elsewhere / total,
            surplus=share,
            split=0,
            merged=share * (others > 0),
            inexact=share * (others > 0 or is_split),
            false_links=records * others / 2,
            missed_matches=records * elsewhere / 2,
        )
    return errors


def _share(person: Person, rates: Floats) -> Floats:
    """The drawn record's share of its person's errors.

    Most goes to the records that are sampled most, where an error weighs least. A record of the
    other file that has no partner is never reached. So every record of that file is counted as if
    it had none, by the drawn records of its cluster, and each person takes back its own.
    """
    own, errors = person[0], _errors(person)
    claims = sum((part.records - part.undrawn) * rates[part.stratum] ** 2 for part in person)
    share: float = rates[own.stratum] ** 2 / claims
    for part in person:
        if part.undrawn:
            errors -= part.undrawn * _errors([Part(1, part.size, part.stratum)])
    if not own.undrawn_in_cluster:
        return share * errors
    each = own.undrawn_in_cluster / (own.size - own.undrawn_in_cluster)
    return share * errors + each * _errors([Part(1, own.size, own.stratum)])


class _Settled:
    """The stratum of each settled record, and the unsure records of each stratum."""

    def __init__(self, strata: Sequence[RecordStratum], drawn: Counts, unsure: Counts) -> None:
        self.drawn, self.unsure = drawn, unsure
        self.population = np.array([stratum.population for stratum in strata], np.float64)
        self.linked = np.array([stratum.linked for stratum in strata])
        self.decided = self._sums(np.ones(len(drawn)))
        self.answered = self.decided + unsure

    def total(self, name: str, errors: Floats, misses: float = 0) -> Total:
        """The total of errors that may have either sign. Each sign has its own limits."""
        unseen, everywhere = getattr(_UNSEEN, name), np.ones_like(self.linked)
        possible = self.linked if name in _ONLY_IN_CLUSTERS else everywhere
        total = self._positive_total(np.maximum(errors, 0), unseen, possible)
        if name in _HIDDEN_BY_MISSES:
            total = derived(partial(_allowing, misses), total)
        if name != "surplus" and (errors >= 0).all():
            return total
        negative = self._positive_total(np.maximum(-errors, 0), unseen, self.linked)
        net = add_totals(total, derived(partial(_less, 0, -math.inf, 0), negative))
        return derived(partial(_with_variance, self._variance(errors, unseen)), net)

    def _positive_total(self, errors: Floats, unseen: float, possible: Mask) -> Total:
        size, answered = self.population, self.answered
        sums, squares = self._sums(errors), self._sums(errors**2)
        weights = size / np.maximum(answered, 1)
        typical = max(unseen, float(weights @ squares / (weights @ sums))) if sums.any() else unseen
        doubted = self.unsure * possible * typical
        fewest = Gamma.of_strata(size, answered, sums, squares)
        most = Gamma.of_strata(size, answered, sums + doubted, squares + doubted * typical)
        most = replace(most, weight=(weights - 1)[possible & (answered > 0)].max(initial=0))
        means = np.where(
            self.decided > 0, sums / np.maximum(self.decided, 1), possible * typical / 2
        )
        best, worst = (float(case.found + case.mean) for case in (fewest, most))
        estimate, variance = float(size @ means), self._variance(errors, unseen)

        def total_at(confidence: float) -> Total:
            tail = (1 - confidence) / 2
            # The sample may hold every error, so less than one more record's counts for none.
            low = fewest.quantile(tail)
            low -= (low - float(fewest.found)) % typical
            if not answered.all():
                return Total(math.nan, low, math.inf, math.nan)
            high = most.quantile(1 - tail, one_more=typical)
            if not (most.weight or most.mean or self.unsure.any()):
                return Total(estimate, estimate, estimate, 0.0)
            return Total(estimate, min(low, estimate), max(high, estimate), variance, best, worst)

        return at_any_confidence(total_at)

    def _variance(self, errors: Floats, unseen: float) -> float:
        size, decided = self.population, np.maximum(self.decided, 1)
        if not self.answered.all():
            return math.nan
        means = self._sums(errors) / decided
        spread = self._sums((errors - means[self.drawn]) ** 2) / np.maximum(decided - 1, 1)
        spread = np.where(decided > 1, spread, np.maximum(means**2, unseen**2 / 4))
        return float((size * (size - decided)) @ (spread / decided))

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self.drawn, values, len(self.population)).astype(np.float64)


def _allowing(misses: float, total: Total) -> Total:
    return replace(total, high=total.high / (1 - misses))


def _with_variance(variance: float, total: Total) -> Total:
    return replace(total, variance=variance)


def _within(least: float, most: float, total: Total) -> Total:
    """A total kept within its bounds, and rid of the rounding in its many fractions."""
    figures = np.clip([total.estimate, total.low, total.high, *total.cases], least, most)
    estimate, low, high, best, worst = figures.round(7).tolist()
    return Total(estimate, low, high, total.variance, best, worst)


def _less(start: int, least: float, most: float, total: Total) -> Total:
    return _within(least, most, total.complement(start))


def _free_of(size: int, errors: Estimate) -> Estimate:
    """One less the errors' share of `size`."""
    figures = [errors.estimate, errors.high, errors.low, *errors.cases]
    estimate, low, high, best, worst = np.clip(1 - np.divide(figures, size), 0, 1).tolist()
    return Estimate(estimate, low, high, errors.variance / size**2, best, worst)


def _whole_persons(split: Total, count: Total) -> Estimate:
    """More splits mean fewer persons, so the limits take both at their extremes at once."""
    share = split.estimate / count.estimate
    se = (split.se + share * count.se) / count.estimate
    return _free_of(1, Estimate(share, split.low / count.high, split.high / count.low, se**2))


def _closeness(clusters: int, count: Total) -> Estimate:
    """One less the gap between the numbers of clusters and persons, as a share of the persons."""
    gap, *ends = (abs(clusters / one - 1) for one in (count.estimate, count.low, count.high))
    least = 0 if count.low <= clusters <= count.high else min(ends)
    variance = count.variance * (clusters / count.estimate**2) ** 2
    return _free_of(1, Estimate(gap, least, max(ends), variance))
