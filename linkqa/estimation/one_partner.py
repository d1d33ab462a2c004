"""Whether the verdicts refute a study's claim that a record has at most one partner."""

from collections import Counter
from itertools import compress

import numpy as np

from linkqa.core.linkage import LinkageKind
from linkqa.core.pairs import RECORD_IS_LINKED, Outcome
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.owned import find_duplicates
from linkqa.estimation.totals import NO_ERRORS, estimate_total
from linkqa.results.search import Refutation


def refute_one_partner(
    accuracy: Accuracy, kind: LinkageKind, *, linked_twice: int, most_matches: int | None
) -> Refutation | None:
    """What shows that some record has two partners. Counts are at the limits that favour the claim.

    Args:
        accuracy: Its pairs' covariates have their ids, their sources and their `rank_group`.
        kind: Says which records have one partner.
        linked_twice: Those of them that have more than one link.
        most_matches: The size of the smallest file of such records, if it is known.

    Returns:
        The kind of evidence, or None if there is none.
    """
    sample, tally, false_links = accuracy.sample, accuracy.tally, accuracy.false_links
    pairs, column = sample.pairs, sample.pairs.covariates
    is_link = sample.is_link[pairs.stratum]
    missed = ~is_link & (pairs.outcome == Outcome.ERROR)
    true = missed | (is_link & (pairs.outcome == Outcome.CORRECT))
    ends = (zip(column[f"source_{e}"][true], column[f"id_{e}"][true], strict=True) for e in "lr")
    matches = {*zip(*ends, strict=True), *(sample.records.matches if sample.records else ())}
    claimed = compress(zip(*matches, strict=True), kind.one_partner)
    twice = any(max(Counter(records).values()) > 1 for records in claimed)
    if twice or find_duplicates(sample).confirmed:
        return "two_partners"

    # A record with two links, or with a link and a missed match, must have a false link. One false
    # link can account for this at each of its records.
    behind_links = pairs.stratum[missed & (column["rank_group"] == RECORD_IS_LINKED)]
    errors = np.bincount(behind_links, minlength=len(tally.population))
    clashes = estimate_total(tally.population, tally.reviewed, errors).low
    if max(clashes, linked_twice) > sum(kind.one_partner) * false_links.high:
        return "too_few_false_links"

    fewest = tally.links - false_links.high + (accuracy.missed_matches or NO_ERRORS).low
    return "too_many_matches" if most_matches is not None and fewest > most_matches else None
