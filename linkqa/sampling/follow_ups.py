"""Which pairs are reviewed because of the verdict on another. Pipeline and simulator share this.

A link that proves false no longer rules out the pairs that it owns, so they are reviewed. A match
that shares a record with a link calls that link into question, so the link is reviewed.

A false link may own hundreds of pairs, so they are subsampled. The likeliest nearly always go, and
the rest go just often enough that none stands for more pairs than a drawn pair may. Where even that
would be dear, a round *thins* the poorest further.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkqa.core.arrays import Codes, Counts, Floats, Mask
from linkqa.core.pairs import Outcome, is_any_of
from linkqa.estimation.sample import Sample

RIVALS_KEPT = 50
FIRST_PRIORITY = 16
"""How many times likelier a link's best pair is to go than its poor ones, where not all can."""
NEVER_THINNED = 6
"""Past this rank, a round that thins lets the chance fall in proportion to the rank."""
MOST_THINNING = 8
"""A pair that would be thinned more is left out, since a match on it would swamp the estimate."""
LEAVING_OUT = MOST_THINNING + 1
"""The thinning of a round that follows up no pair past DEEPEST_RANK."""
DEEPEST_RANK = NEVER_THINNED * MOST_THINNING


@dataclass(frozen=True, eq=False)
class Rivals:
    """The pairs that could follow some drawn pairs, a row each.

    Attributes:
        owner: The row of the drawn pair in `Sample.pairs`.
        stratum: The rival's own stratum.
        rank: Its place among that pair's rivals, from 1 for the likeliest match.
        draw: A number fixed by the seed and its ids, and uniform between 0 and 1.
    """

    owner: Codes
    stratum: Codes
    rank: Counts
    draw: Floats


def chance_of_being_kept(rank: Counts) -> Floats:
    """A frame keeps a link's first rivals, and ever fewer of the rest, so that it stays small."""
    return np.minimum(RIVALS_KEPT / rank, 1)


def followed_to_rank(thinning: Sequence[float]) -> int | None:
    """The rank past which the latest round follows up no pair, if it leaves any out."""
    return DEEPEST_RANK if thinning and thinning[-1] == LEAVING_OUT else None


def calls_for_follow_ups(sample: Sample) -> Mask:
    """The drawn pairs on which the linker seems to be wrong, or may be."""
    return ~is_any_of(sample.pairs.outcome, [Outcome.CORRECT, Outcome.UNREVIEWED])


def due_follow_ups(
    sample: Sample, rounds: Sequence[Sequence[int]], rivals: Rivals, thinning: Sequence[float] = ()
) -> tuple[Mask, Floats]:
    """Decide which rivals are to be reviewed, on the verdicts as they stand.

    Args:
        sample: The drawn pairs, with their outcomes.
        rounds: The cumulative sizes after each round.
        rivals: Those of at least the pairs that `calls_for_follow_ups` marks.
        thinning: For each round, how many times less often the poorest go. By default it is 1.

    Returns:
        Whether each rival is due, and the chance of that once its drawn pair has called for it.
    """
    sizes = np.array(rounds, dtype=np.float64).reshape(-1, len(sample.population))
    weights = np.where(sizes > 0, sample.population / np.maximum(sizes, 1), 0)
    of_heaviest = weights / (weights * ~sample.confirmed).max(axis=1, keepdims=True, initial=1)
    # A follow-up cannot be recalled, so a pair keeps its highest chance since its link was drawn.
    stratum = sample.pairs.stratum[rivals.owner]
    position = rivals.owner - np.searchsorted(sample.pairs.stratum, stratum)
    least = 1 / np.array([*thinning] or [1])[:, None]
    thinned = np.clip(NEVER_THINNED / rivals.rank, least, 1)
    thinned[thinned < 1 / MOST_THINNING] = 0
    priority = np.where(rivals.rank**2 < FIRST_PRIORITY, FIRST_PRIORITY / rivals.rank**2, thinned)
    since_drawn = priority * of_heaviest[:, stratum] * (sizes[:, stratum] > position)
    chance = np.minimum(since_drawn.max(axis=0, initial=0), chance_of_being_kept(rivals.rank))
    is_link = sample.is_link[rivals.stratum]
    chance[is_link] = 1
    needed = calls_for_follow_ups(sample)[rivals.owner]
    needed &= is_link | sample.unsampled[rivals.stratum]
    return needed & (rivals.draw < chance), chance


def within_budget(draw: Floats, chance: Floats, room: int) -> Codes:
    """The rows of the due follow-ups that `room` more reviews can take: all, or a random part."""
    return np.argsort(draw / chance, kind="stable")[: max(room, 0)]
