"""Whether the linker's scores mean what they say.

It rests on the bins of match weight, in log2 odds, by which the frame counts its pairs. A score on
its own scale claims no probability, so it has no calibration.
"""

import math
from bisect import bisect_right

from linkqa.breakdowns.thresholds import ROUND_PROBABILITIES, SAME_EDGE
from linkqa.core.pairs import MISSING
from linkqa.estimation.domains import Domain, DomainErrors, add_counts, correct_pairs, domain_errors
from linkqa.estimation.tally import Tally
from linkqa.results.breakdowns import Calibration
from linkqa.results.estimates import Interval


def calibration(tally: Tally, bins: dict[str, Domain]) -> list[Calibration]:
    """The share of true matches among the pairs in each range of match probability."""
    cuts = [math.log2(p / (1 - p)) - SAME_EDGE for p in ROUND_PROBABILITIES]
    ranges: dict[int, Domain] = {}
    for low, domain in _scored(bins).items():
        index = bisect_right(cuts, low)
        ranges[index] = ranges[index] + domain if index in ranges else domain
    ends = (0.0, *ROUND_PROBABILITIES, 1.0)
    return [
        _calibration_row(
            domain_errors(tally, domain, "link"),
            domain_errors(tally, domain, "non_link"),
            *ends[index : index + 2],
        )
        for index, domain in ranges.items()
    ]


def _calibration_row(
    links: DomainErrors, non_links: DomainErrors, start: float, end: float
) -> Calibration:
    pairs, reviewed = links.size + non_links.size, links.reviewed + non_links.reviewed
    matches = add_counts(correct_pairs(links), non_links.total)
    low, high = matches.low / pairs, matches.high / pairs
    return Calibration(
        probability_from=start,
        probability_to=end,
        pairs=pairs,
        reviewed=reviewed,
        matches=Interval(
            estimate=matches.estimate / pairs if reviewed else None, low=low, high=high
        ),
        scores_are="too high" if high < start else "too low" if low > end else None,
    )


def _scored(bins: dict[str, Domain]) -> dict[float, Domain]:
    by_edge = {float(name): domain for name, domain in bins.items() if name != MISSING}
    return dict(sorted(by_edge.items()))
