"""Accuracy at other thresholds, and whether any is shown to be better than the present decision.

Only the linker's errors are estimated, and the rest follows from known sizes. Errors are rare, so
this is far more precise than weighting up the matches in the sample.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress

import numpy as np
from scipy.special import expit

from linkqa.breakdowns.last_step import Clustered, Resolved
from linkqa.core.pairs import MISSING, SCORE_EDGES
from linkqa.estimation.domains import (
    Domain,
    DomainErrors,
    add_counts,
    correct_pairs,
    domain_errors,
    domain_measures,
    errors_within,
)
from linkqa.estimation.estimate import Estimate, derived
from linkqa.estimation.gate import OVERALL
from linkqa.estimation.lost import as_matches
from linkqa.estimation.tally import Tally
from linkqa.estimation.totals import Total, add_totals, no_more_than
from linkqa.results.breakdowns import Threshold
from linkqa.results.estimates import MeasureName

ROUND_PROBABILITIES = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
SAME_EDGE = 1e-3
WRONG_ADVICE = 0.05
"""The most chance that any threshold is called better when it is not."""

_UNKNOWN = Total(math.nan, 0, math.inf, math.nan)
Bins = Mapping[str, Domain]


@dataclass(frozen=True)
class _Change:
    """What a threshold does to the present links and the other pairs, with the errors among each.

    `lost` are the matches outside the frame that it leaves unlinked, if it could link any. With
    `resolved`, rival links were resolved, so that the added pairs are nearly all matches.
    """

    kept: DomainErrors
    dropped: DomainErrors
    added: DomainErrors
    left_out: DomainErrors
    lost: Total | None = None
    resolved: bool = False

    @property
    def links(self) -> int:
        return self.kept.size + self.added.size

    @cached_property
    def false_links(self) -> Total:
        parts = self.kept.total, correct_pairs(self.added)
        if not self.resolved:
            return add_counts(*parts)
        # Both parts often lie at their very lower limits, which quadrature would narrowly miss.
        return derived(
            lambda *two: replace(add_counts(*two), low=sum(one.low for one in two)), *parts
        )

    @cached_property
    def missed(self) -> Total:
        return add_counts(self.left_out.total, correct_pairs(self.dropped))

    def estimates(self, *, with_recall: bool) -> dict[MeasureName, Estimate]:
        false_links, missed = self.false_links, self.missed
        within = domain_measures(self.links, false_links, missed if with_recall else None)
        found: dict[MeasureName, Estimate] = {name: within[name] for name in within}
        if self.lost:
            overall = domain_measures(self.links, false_links, add_counts(missed, self.lost))
            found |= {name: overall[measure] for measure, name in OVERALL.items()}
        if self.kept.reviewed + self.added.reviewed:
            return found
        return {name: one.limits_only() for name, one in found.items()}

    def raises(self, f: Estimate, confidence: float) -> bool:
        """Whether it surely raises F, as it does if 2 x true links gained > F x links gained.

        Only the pairs that change count, so this can tell figures apart whose intervals overlap.
        """
        mended = add_totals(self.added.total, self.dropped.total)
        if math.isnan(mended.estimate + f.estimate):
            return False
        links = self.added.size - self.dropped.size
        true_links = mended.at(confidence).low - self.dropped.size
        return 2 * true_links > links * (f.high if links > 0 else f.low)


def thresholds(
    tally: Tally,
    bins: Bins,
    *,
    with_recall: bool,
    score_edges: Sequence[float] | None = None,
    last_step: Resolved | Clustered | None = None,
    levels: Bins | None = None,
) -> list[Threshold]:
    """Estimate accuracy if the linker took its last step on the pairs at or above each threshold.

    Args:
        tally: The whole sample's reviews, by stratum.
        bins: The pairs in each bin of scores. Unscored pairs keep their decision.
        with_recall: Whether the linkage has non-links.
        score_edges: The thresholds, for a score on its own scale. A row then has its `score` in
            place of a `weight` and a `probability`.
        last_step: Without one, every pair that reaches a threshold is a link.
        levels: With a last step, the pairs at each of its levels.

    Returns:
        A row for each threshold within the range of the scores, lowest first.
    """
    scores = [float(name) for name in bins if name != MISSING]
    edges = [
        edge
        for edge in (SCORE_EDGES if score_edges is None else score_edges)
        if min(scores, default=math.inf) <= _named(edge) <= max(scores, default=-math.inf)
        and (last_step is None or edge >= last_step.lowest)
    ]
    whole = sum(bins.values(), Domain.empty(len(tally.population)))
    links, non_links = (domain_errors(tally, whole, side) for side in ("link", "non_link"))
    missed = non_links.total
    if isinstance(last_step, Clustered):
        changes = list(_clustered(tally, bins, levels or {}, edges, last_step))
        missed = add_totals(missed, last_step.lost.total) if last_step.lost else missed
    else:
        filtered = (_filtered(tally, levels or bins, edge) for edge in edges)
        changes = [replace(change, resolved=last_step is not None) for change in filtered]
    present = domain_measures(links.size, links.total, missed)["f"]
    confidence = 1 - 2 * WRONG_ADVICE / max(len(edges), 1)
    rows = []
    for edge, change in zip(edges, changes, strict=True):
        estimates = change.estimates(with_recall=with_recall)
        rows.append(
            Threshold(
                score=None if score_edges is None else edge,
                weight=edge if score_edges is None else None,
                probability=_probability(edge) if score_edges is None else None,
                links=change.links,
                added=change.added.size,
                dropped=change.dropped.size,
                false_links=change.false_links.as_interval(),
                missed_matches=change.missed.as_interval() if with_recall else None,
                estimates={name: one.as_interval() for name, one in estimates.items()},
                better=change.raises(present, confidence) if with_recall else None,
            )
        )
    return rows


def _filtered(tally: Tally, levels: Bins, edge: float) -> _Change:
    """The links are the frame's pairs whose level reaches the threshold."""
    above, below, unscored = _split(tally, levels, edge)
    return _Change(
        kept=domain_errors(tally, above + unscored, "link"),
        dropped=domain_errors(tally, below, "link"),
        added=domain_errors(tally, above, "non_link"),
        left_out=domain_errors(tally, below + unscored, "non_link"),
    )


def _clustered(
    tally: Tally, bins: Bins, levels: Bins, edges: Sequence[float], clustered: Clustered
) -> Iterator[_Change]:
    """Clusters link the pairs that reach the threshold, and imply further links.

    The review of pairs judges the implied links that the frame holds, and the search of records
    those that it does not.
    """
    lost = clustered.lost
    matches = as_matches(lost.found) if lost else []
    whole = sum(bins.values(), Domain.empty(len(tally.population)))
    false_links = domain_errors(tally, whole, "link").total

    @cache
    def lost_among(some: tuple[bool, ...]) -> Total | None:
        return lost.among({*compress(matches, some)}, false_links) if lost else None

    for edge in edges:
        links, kept = clustered.sizes[edge]
        above, below, unscored = _split(tally, bins, edge)
        joined, apart, _ = _split(tally, levels, edge)
        rest, reached = below + unscored, clustered.lost_levels >= _named(edge)
        direct = domain_errors(tally, above, "non_link")
        implied = errors_within(tally, joined - above, rest, "non_link")
        gained = lost_among(tuple(reached)) or _UNKNOWN
        further = no_more_than(add_totals(implied.total, gained), links - kept - direct.size)
        added = replace(direct, size=links - kept, total=add_totals(direct.total, further))
        yield _Change(
            kept=errors_within(tally, joined, whole, "link", size=kept),
            dropped=errors_within(tally, apart, rest, "link", size=tally.links - kept),
            added=added,
            left_out=errors_within(tally, apart, rest, "non_link"),
            lost=lost_among(tuple(~reached)),
        )


def _split(tally: Tally, bins: Bins, edge: float) -> tuple[Domain, Domain, Domain]:
    """The pairs at or above a threshold, those below it, and those with no score."""
    nothing, least = Domain.empty(len(tally.population)), _named(edge)
    scored = {float(name): domain for name, domain in bins.items() if name != MISSING}
    above = sum((scored[low] for low in scored if low >= least), nothing)
    below = sum((scored[low] for low in scored if low < least), nothing)
    return above, below, bins.get(MISSING, nothing)


def _named(edge: float) -> float:
    """A bin is named by its edge to twelve digits."""
    return float(f"{edge:.12g}")


def _probability(weight: float) -> float:
    exact = float(expit(weight * np.log(2)))
    near = (p for p in ROUND_PROBABILITIES if abs(math.log2(p / (1 - p)) - weight) < SAME_EDGE)
    return next(near, exact)
