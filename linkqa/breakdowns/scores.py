"""What the sample says of the linker's scores: other thresholds, and calibration.

Both rest on the bins by which the frame counts its pairs: of match weight, in log2 odds, or of a
score on its own scale. Such a score claims no probability, so it has no calibration.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence

from scipy.special import expit

from linkqa.core.pairs import MISSING, SCORE_EDGES
from linkqa.estimation.domains import (
    Domain,
    DomainErrors,
    add_counts,
    correct_pairs,
    domain_errors,
    domain_measures,
)
from linkqa.estimation.sample import Tally
from linkqa.results.breakdowns import Calibration, Threshold
from linkqa.results.estimates import Interval

ROUND_PROBABILITIES = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
_SAME_EDGE = 1e-3


def thresholds(
    tally: Tally,
    bins: dict[str, Domain],
    *,
    with_recall: bool,
    score_edges: Sequence[float] | None = None,
) -> list[Threshold]:
    """Accuracy if the links were just the scored pairs at or above each threshold.

    Unscored pairs keep their decision, and no rule resolves a record that is linked twice. Only
    the linker's errors are estimated, and the rest follows from the bins' known sizes: errors are
    rare, so this is far more precise than weighting up the matches in the sample.

    With the `score_edges` of a score on its own scale, a row has its `score` in place of a `weight`
    and a `probability`.
    """
    nothing = Domain.empty(len(tally.population))
    scored = _scored(bins)
    if not scored:
        return []
    unscored = bins.get(MISSING, nothing)
    all_scored = sum(scored.values(), nothing)
    rows = []
    for edge in SCORE_EDGES if score_edges is None else score_edges:
        # A bin is named by its edge to twelve digits.
        named = float(f"{edge:.12g}")
        if not min(scored) <= named <= max(scored):
            continue
        above = sum((scored[low] for low in scored if low >= named), nothing)
        below = all_scored - above
        kept = domain_errors(tally, above + unscored, "link")
        dropped = domain_errors(tally, below, "link")
        added = domain_errors(tally, above, "non_link")
        links = kept.size + added.size
        false_links = add_counts(kept.total, correct_pairs(added))
        missed = None
        if with_recall:
            left_out = domain_errors(tally, below + unscored, "non_link")
            missed = add_counts(left_out.total, correct_pairs(dropped))
        found = domain_measures(links, false_links, missed)
        if not kept.reviewed + added.reviewed:
            found = {name: one.limits_only() for name, one in found.items()}
        rows.append(
            Threshold(
                score=None if score_edges is None else edge,
                weight=edge if score_edges is None else None,
                probability=_probability(edge) if score_edges is None else None,
                links=links,
                false_links=false_links.as_interval(),
                missed_matches=missed.as_interval() if missed else None,
                estimates={name: one.as_interval() for name, one in found.items()},
            )
        )
    return rows


def calibration(tally: Tally, bins: dict[str, Domain]) -> list[Calibration]:
    """The share of true matches among the pairs in each range of match probability."""
    cuts = [math.log2(p / (1 - p)) - _SAME_EDGE for p in ROUND_PROBABILITIES]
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


def _probability(weight: float) -> float:
    exact = float(expit(weight * math.log(2)))
    near = (p for p in ROUND_PROBABILITIES if abs(math.log2(p / (1 - p)) - weight) < _SAME_EDGE)
    return next(near, exact)
