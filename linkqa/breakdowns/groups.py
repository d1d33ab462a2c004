"""Accuracy within each pass, match key or subgroup, and which groups stand out."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import betainc

from linkqa.estimation.domains import (
    Domain,
    DomainErrors,
    add_counts,
    domain_errors,
    domain_measures,
)
from linkqa.estimation.estimate import Estimate
from linkqa.estimation.lost import Lost
from linkqa.estimation.records import Match
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import Total
from linkqa.estimation.trend import change
from linkqa.results.breakdowns import Group, GroupMeasure
from linkqa.results.estimates import MeasureName

FEWEST_REVIEWS = 30
WIDEST = 0.3
NARROW = 0.05
WIDEST_RELATIVE = 1.3
NOTABLE_CHANCE = 0.001
_AGAINST = {"rose": "higher", "fell": "lower", None: None}


@dataclass(frozen=True)
class LostByGroup:
    """The search's estimate, and the group of each lost match that it turned up."""

    lost: Lost
    groups: Mapping[Match, str]

    def of(self, category: str, *, inside: bool) -> Callable[[Total], Total]:
        """The lost matches in a group or outside it, given the false links there."""
        matches = {match for match, group in self.groups.items() if (group == category) == inside}
        return partial(self.lost.among, matches)


def group_rows(
    tally: Tally, domains: dict[str, Domain], *, with_recall: bool, lost: LostByGroup | None = None
) -> list[Group]:
    """Estimate accuracy in each group, and compare it with that of all the others together.

    Args:
        tally: The whole sample's reviews, by stratum.
        domains: The pairs of each group, by its label.
        with_recall: Whether non-links belong to groups too, so that recall and F can be estimated.
        lost: The matches outside the frame, for overall recall.

    Returns:
        A row for each group, in the order given.
    """
    whole = sum(domains.values(), Domain.empty(len(tally.population)))
    rows = []
    for category, domain in domains.items():
        row, rest = (
            _group(
                category,
                tally,
                part,
                with_recall,
                lost.of(category, inside=inside) if lost else None,
            )
            for part, inside in ((domain, True), (whole - domain, False))
        )
        compared = {name: _compared(name, row, rest) for name in row.estimates}
        rows.append(row.model_copy(update={"estimates": compared}))
    return rows


def without_counts(row: Group) -> Group:
    """A subgroup is a group of people, so it omits the counts that may be of a few pairs."""
    counts = ("non_links", "reviewed_links", "reviewed_non_links", "found_false", "found_missed")
    return row.model_copy(update=dict.fromkeys(counts))


def is_unreliable(found: Estimate, *sides: DomainErrors) -> bool:
    """Whether an estimate is too uncertain to quote without its interval.

    A very wide interval always makes it so, and a narrow one never does. In between, it is
    unreliable if it rests on few reviews, or if the interval is large beside the error.
    """
    if math.isnan(found.estimate):
        return True
    width = found.high - found.low
    few = any(side.reviewed < min(FEWEST_REVIEWS, side.size) for side in sides)
    vague = width > WIDEST_RELATIVE * (1 - found.estimate)
    return width >= WIDEST or (width > NARROW and (few or vague))


def _group(
    category: str,
    tally: Tally,
    domain: Domain,
    with_recall: bool,
    lost_given: Callable[[Total], Total] | None,
) -> Group:
    links = domain_errors(tally, domain, "link")
    non_links = domain_errors(tally, domain, "non_link") if with_recall else None
    missed = non_links.total if non_links else None
    estimates: dict[MeasureName, GroupMeasure] = {}
    for name, measured in domain_measures(links.size, links.total, missed).items():
        rests_on = (None if name == "recall" else links, None if name == "precision" else non_links)
        sides = [side for side in rests_on if side]
        found = (
            measured.limits_only() if any(s.size and not s.reviewed for s in sides) else measured
        )
        unreliable = is_unreliable(found, *sides)
        estimates[name] = GroupMeasure(
            **dict(found.as_measure()), unreliable=unreliable, against_rest=None
        )
    lost = lost_given(links.total) if lost_given else None
    if lost is not None:
        every_miss = add_counts(missed, lost) if missed else lost
        overall = domain_measures(links.size, links.total, every_miss)["recall"]
        estimates["recall_overall"] = GroupMeasure(
            **dict(overall.as_measure()), unreliable=is_unreliable(overall), against_rest=None
        )
    return Group(
        category=category,
        links=links.size,
        reviewed_links=links.reviewed,
        found_false=links.found,
        false_links=links.total.as_total(),
        true_links=links.total.complement(links.size).as_total(),
        non_links=non_links.size if non_links else None,
        reviewed_non_links=non_links.reviewed if non_links else None,
        found_missed=non_links.found if non_links else None,
        missed_matches=missed.as_total() if missed else None,
        lost_matches=lost.as_total() if lost else None,
        estimates=estimates,
    )


def _compared(name: MeasureName, row: Group, rest: Group) -> GroupMeasure:
    difference = change(rest.estimates[name], row.estimates[name])
    against = _AGAINST[difference.direction if difference else None]
    notable = None if name == "f" else against == "lower" and _beyond_chance(name, row, rest)
    return row.estimates[name].model_copy(update={"against_rest": against, "notable": notable})


def _beyond_chance(measure: MeasureName, row: Group, rest: Group) -> bool:
    """Whether a group has more errors than it would get if they fell on all groups alike.

    Even a census finds half of all groups below the rest. This binomial tail sets aside those that
    were merely unlucky, and its level is strict because a report compares many groups.
    """
    errors = np.array([_errors(measure, row), _errors(measure, rest)], float)
    right = np.array([row.true_links.estimate, rest.true_links.estimate], float)
    rate = errors.sum() / (errors.sum() + right.sum())
    return bool(betainc(errors[0], right[0] + 1, rate) < NOTABLE_CHANCE)


def _errors(measure: MeasureName, row: Group) -> float:
    totals = [row.missed_matches, row.lost_matches if measure == "recall_overall" else None]
    if measure == "precision":
        totals = [row.false_links]
    return float(np.array([total.estimate for total in totals if total], float).sum())
