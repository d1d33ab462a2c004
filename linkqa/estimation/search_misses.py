"""Allowing for the partners that a search fails to find.

A clerk who finds no partner has not shown that there is none, and the searches cannot say how often
that happens to lost partners. So the upper limit of lost matches allows for a stated share of them.
The links are a check on that share: they are partners that are known to be there.
"""

import math
from dataclasses import replace

from linkqa.estimation.lost import Lost
from linkqa.estimation.lost_partners import with_misses
from linkqa.estimation.records import RecordSample
from linkqa.estimation.totals import Total, estimate_total

_MOST_MISSED = 0.99


def allow_for_misses(lost: Lost, assumed: float, false_links: Total) -> Lost:
    """Raise the upper limit of the lost matches, for the partners that the search missed.

    Args:
        lost: The estimate for a search that finds every partner.
        assumed: The share of lost partners that a search may miss. With 0, nothing is changed.
        false_links: From the review of pairs.

    Returns:
        The same estimate and lower limit, and an upper limit that holds if the search missed the
        share in `misses`. That is the assumed share, unless the search failed to find so many of
        the true links that it must be worse.
    """
    if not assumed:
        return lost
    misses = share_missed(lost.records, assumed, false_links)
    most = math.inf
    if lost.behind_links is not None:
        # With one partner a record, only an unlinked or a falsely linked record can have lost one.
        strata = lost.records.plan.strata
        most = sum(one.population for one in strata if not one.linked) + false_links.high
    return replace(lost, total=with_misses(lost.total, misses, most), misses=misses)


def share_missed(records: RecordSample, assumed: float, false_links: Total) -> float:
    """The share of partners that the limits allow a search to miss."""
    if not assumed:
        return 0
    counts = []
    for number, stratum in enumerate(records.plan.strata):
        here = (one for one in records.answers if stratum.linked and one.stratum == number)
        names_a_link = [
            any(one.candidates.get(partner) == "link" for partner in one.partners)
            for one in here
            if one.partners is not None
        ]
        if names_a_link:
            counts.append((stratum.population, len(names_a_link), names_a_link.count(False)))
    if not counts:
        return assumed
    population, searched, failed = zip(*counts, strict=True)
    failures, linked = estimate_total(population, searched, failed), sum(population)
    # A record whose links are all false is right to name none of them.
    excused = false_links.high * (2 if records.plan.linkage.one_file else 1)
    if failures.low - excused <= assumed * max(linked - excused, 0):
        return assumed
    return min(failures.high / linked, _MOST_MISSED)
