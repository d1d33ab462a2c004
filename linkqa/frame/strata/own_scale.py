"""A score that is neither a probability nor log odds, such as a similarity from 50 to 100.

Only its order means anything. It stays as it is in the column `weight`, and has no `probability`.
Its bins are round numbers on its own scale. For the ranking it is replaced by

    log2(1 + the links that score no higher) - log2(1 + the non-links that score no lower)

which is the same on any scale, and is near 0 where the links give way to the non-links.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from linkqa.core.arrays import Floats
from linkqa.core.pairs import Side
from linkqa.frame.engine.hashed_pairs import HashedPairs
from linkqa.frame.inputs.decision import as_stored
from linkqa.frame.inputs.score_bins import OwnScale, ScoreBins, SideScores
from linkqa.frame.inputs.session import Session

MOST_SCORES = 2**22
"""A side with more pairs than this is described by a sample of them."""
MOST_STEPS = 25


def read_own_scale(session: Session) -> OwnScale:
    """Describe the scores from the hashed pairs, once the links are known."""
    non_links = SideScores(np.empty(0), 1)
    if session.decision.non_links:
        non_links = _side_scores(session, "non_link")
    return OwnScale(_side_scores(session, "link"), non_links)


def own_bins(session: Session, scale: OwnScale) -> ScoreBins:
    """Bins at round numbers across the scores, and at the study's own threshold."""
    sides = [side.values for side in (scale.links, scale.non_links) if len(side.values)]
    inputs = session.study.inputs
    given = {inputs.score_threshold, inputs.weight_threshold}
    edges = {edge for edge in given if edge is not None}
    if sides:
        # A few wild scores, such as -999 for "not compared", must not stretch the steps.
        ends = np.concatenate([np.quantile(one, [0.02, 0.98], method="nearest") for one in sides])
        whole = all((one == np.rint(one)).all() for one in sides)
        edges |= set(_round_numbers(float(ends.min()), float(ends.max()), whole=whole))
    ordered = tuple(sorted(edges))
    return ScoreBins(ordered, tuple(as_stored(session, "weight", edge) for edge in ordered))


def ranked_pairs(session: Session, scale: OwnScale) -> Mapping[Side, HashedPairs]:
    """The hashed pairs, with each score replaced by one that a ranking can take for log2 odds."""
    links, non_links = scale.links, scale.non_links
    scores = np.union1d(links.values, non_links.values)
    if not len(scores):
        return session.decision.hashed
    no_higher = np.searchsorted(links.values, scores, "right") * links.stands_for
    no_lower = (
        len(non_links.values) - np.searchsorted(non_links.values, scores)
    ) * non_links.stands_for
    # Margins are kept in hundredths, so a few thousand steps lose nothing and are quick to search.
    steps, firsts = np.unique(
        np.round(np.log2((1 + no_higher) / (1 + no_lower)), 2), return_index=True
    )
    starts = scores[firsts[1:]]

    def ranked(score: Floats) -> Floats:
        return np.where(np.isnan(score), np.nan, steps[np.searchsorted(starts, score, "right")])

    def with_ranks(pairs: HashedPairs) -> HashedPairs:
        ranks = pairs.new_column(session.workers, lambda part: ranked(pairs["weight"][part]))
        return replace(pairs, columns={**pairs.columns, "weight": ranks})

    return {side: with_ranks(pairs) for side, pairs in session.decision.hashed.items()}


def _side_scores(session: Session, side: Side) -> SideScores:
    """The sample goes by a pair's keys, so the order of the rows cannot change it."""
    pairs, linked = session.decision.hashed[side], session.decision.linked
    one_in = 1 + pairs.size // MOST_SCORES

    def sample(part: int) -> Floats:
        scores: Floats = pairs["weight"][part]
        # The last bit is always 0 where a pair's two ids are the same.
        kept = np.isfinite(scores) & ((pairs.fingerprints(part) >> 32) % one_in == 0)
        return scores.compress(kept if side == "link" else kept & ~linked[part])

    found = session.workers.map(sample, pairs.parts)
    return SideScores(np.sort(np.concatenate(found)), one_in)


def _round_numbers(low: float, high: float, *, whole: bool) -> list[float]:
    """Equal steps of 1, 2 or 5 times a power of ten, from at most `low` up to `high`."""
    least = max(high / MOST_STEPS - low / MOST_STEPS, float(whole))
    if not least:
        return [low]
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first, last = (math.floor(round(end / step, 4)) for end in (low, high))
    return [float(f"{number * step:.12g}") for number in range(first, last + 1)]
