"""Accuracy within each pass, match key or subgroup, and which groups stand out."""

import math
from dataclasses import replace

from scipy.special import betainc

from linkqa.core.json_object import Json
from linkqa.estimation.domains import (
    Domain,
    DomainErrors,
    domain_errors,
    domain_measures,
)
from linkqa.estimation.measures import Estimate
from linkqa.estimation.tally import Tally
from linkqa.estimation.trend import change

FEWEST_REVIEWS = 30
WIDEST = 0.3
NARROW = 0.05
WIDEST_RELATIVE = 1.3
NOTABLE_CHANCE = 0.001
COUNTS = ("non_links", "reviewed_links", "reviewed_non_links", "found_false", "found_missed")
"""The keys that count pairs a few at a time. Subgroups, which are groups of people, omit them."""


def group_rows(tally: Tally, domains: dict[str, Domain], *, with_recall: bool) -> list[Json]:
    """The estimates of each domain, each compared with those of all the others together."""
    whole = sum(domains.values(), Domain.empty(len(tally.population)))
    rows = []
    for category, domain in domains.items():
        row = _row(tally, domain, with_recall=with_recall)
        rest = _row(tally, whole - domain, with_recall=with_recall)
        for name, found in row["estimates"].items():
            found["against_rest"] = _against(rest["estimates"][name], found)
        for name in ("precision", "recall") if with_recall else ("precision",):
            found = row["estimates"][name]
            found["notable"] = found["against_rest"] == "lower" and _beyond_chance(name, row, rest)
        rows.append({"category": category, **row})
    return rows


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


def limits_only(found: Estimate) -> Estimate:
    """A measure of pairs that no review reached. To have found no error in them is no estimate."""
    return replace(found, estimate=math.nan, se=math.nan, best_case=math.nan, worst_case=math.nan)


def _row(tally: Tally, domain: Domain, *, with_recall: bool) -> Json:
    links = domain_errors(tally, domain, "link")
    row: Json = {
        "links": links.size,
        "reviewed_links": links.reviewed,
        "found_false": links.found,
        "false_links": links.total.to_dict(),
        "true_links": links.total.complement(links.size).to_dict(),
    }
    rests_on = {"precision": [links]}
    missed = None
    if with_recall:
        non_links = domain_errors(tally, domain, "non_link")
        missed = non_links.total
        rests_on |= {"recall": [non_links], "f": [links, non_links]}
        row |= {
            "non_links": non_links.size,
            "reviewed_non_links": non_links.reviewed,
            "found_missed": non_links.found,
            "missed_matches": missed.to_dict(),
        }
    row["estimates"] = {}
    for name, measured in domain_measures(links.size, links.total, missed).items():
        unseen = any(side.size and not side.reviewed for side in rests_on[name])
        found = limits_only(measured) if unseen else measured
        unreliable = is_unreliable(found, *rests_on[name])
        row["estimates"][name] = found.to_dict() | {"unreliable": unreliable}
    return row


def _against(rest: Json, found: Json) -> str | None:
    if any(side[key] is None for side in (rest, found) for key in ("estimate", "low", "high")):
        return None
    return {"rose": "higher", "fell": "lower", None: None}[change(rest, found)["direction"]]


def _beyond_chance(measure: str, row: Json, rest: Json) -> bool:
    """Whether a group has more errors than it would get if they fell on all groups alike.

    Even a census finds half of all groups below the rest. This binomial tail sets aside those that
    were merely unlucky, and its level is strict because a report compares many groups.
    """
    kind = "false_links" if measure == "precision" else "missed_matches"
    errors, right = (
        [part[key]["estimate"] for part in (row, rest)] for key in (kind, "true_links")
    )
    rate = sum(errors) / (sum(errors) + sum(right))
    return bool(betainc(errors[0], right[0] + 1, rate) < NOTABLE_CHANCE)
