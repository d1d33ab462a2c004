"""The policy for repeats: which pairs are reviewed again, and what up to three reviews decide.

Errors are so rare that a clerk's slips can outnumber them. So one verdict is not enough to call a
pair an error: two must agree. Until they do, the pair keeps its first verdict, since dropping the
apparent errors while they wait would push precision towards 1.

The pipeline and the simulator both follow these two functions.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from linkqa.core.arrays import Codes, Counts, Floats, Mask
from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import Origin, Votes
from linkqa.study.review import Review

MOST_REVIEWS = 3
_WAITING = {Outcome.ERROR: Outcome.PENDING_ERROR, Outcome.CORRECT: Outcome.PENDING_CORRECT}


@dataclass(frozen=True)
class Adjudication:
    """What each unit's votes come to.

    Attributes:
        outcome: Its `Outcome`.
        reviews: How many votes it has.
        unsettled, disputed, final: Whether it needs another review, whether its reviews differ, and
            whether a table of true pairs or an earlier release has answered it.
    """

    outcome: NDArray[np.int8]
    reviews: Counts
    unsettled: Mask
    disputed: Mask
    final: Mask


def _decide(votes: tuple[Outcome, ...], repeats: bool) -> tuple[Outcome, int, bool, bool]:
    """One pair's outcome and number of reviews, and whether it is unsettled and disputed."""
    given: list[Outcome] = [vote for vote in votes if vote != Outcome.UNREVIEWED]
    # With no majority, this is the first vote.
    leading = max(given, key=given.count, default=Outcome.UNREVIEWED)
    tied = len(given) > 1 and given.count(leading) == 1
    unsettled = repeats and (given == [Outcome.ERROR] or (tied and len(given) < MOST_REVIEWS))
    outcome = _WAITING.get(leading, leading) if unsettled else leading
    if tied and len(given) == MOST_REVIEWS:
        outcome = Outcome.UNSURE
    return outcome, len(given), unsettled, len(set(given)) > 1


# There are only 64 ways to vote, so each is decided once, and pairs look theirs up.
_VOTES = (Outcome.UNREVIEWED, Outcome.CORRECT, Outcome.ERROR, Outcome.UNSURE)
_DECISIONS = {
    repeats: np.array([_decide(v, repeats) for v in product(_VOTES, repeat=MOST_REVIEWS)]).T.copy()
    for repeats in (False, True)
}


def adjudicate(votes: Votes, policy: Review) -> Adjudication:
    """Decide each pair from its votes.

    Args:
        votes: Up to three reviews of each pair.
        policy: Without `policy.repeats`, one vote is enough.

    Returns:
        Each pair's outcome, and whether it needs another review.

    Examples:
        One vote for an error waits for a second. Two votes against it overturn it:

        >>> votes = Votes.of_clerks(np.array([[1, -1, -1], [1, 0, 0]]))
        >>> [Outcome(found).name for found in adjudicate(votes, Review()).outcome]
        ['PENDING_ERROR', 'CORRECT']
    """
    ways = np.ravel_multi_index(tuple(votes.outcome.T + 1), [len(_VOTES)] * MOST_REVIEWS)
    outcome, reviews, unsettled, disputed = _DECISIONS[policy.repeats].take(ways, axis=1)
    final = np.zeros(len(ways), np.bool_)
    rows, turns = np.divmod(np.flatnonzero(votes.origin != Origin.CLERK), MOST_REVIEWS)
    outcome[rows], final[rows] = votes.outcome[rows, turns], True
    return Adjudication(
        outcome.astype(np.int8), reviews, (unsettled > 0) & ~final, disputed > 0, final
    )


def choose_repeats(
    reviews: Counts, unsettled: Mask, draws: Floats, policy: Review, *, new_pairs: int = 0
) -> Codes:
    """Choose the pairs to review again: every unsettled one, and a random check of the rest.

    Args:
        reviews, unsettled: From `adjudicate`, for every pair of any round whose reviews by clerks
            have all come back.
        draws: A uniform random number for each, fixed when it was first issued. Checks go to the
            lowest.
        policy: The study's review settings.
        new_pairs: The first reviews that will go out in the same batch.

    Returns:
        The rows of the unsettled pairs, and then those of the checks.
    """
    if not policy.repeats:
        return np.empty(0, np.intp)
    unchecked = np.flatnonzero((reviews == 1) & ~unsettled)
    checks = int((draws[unchecked] < policy.repeat_share).sum())
    if policy.needs_decoys:
        # A lone reviewer may remember a pair. If most repeats were of verdicts that contradicted
        # the linker, meeting one again would be a hint to answer the other way.
        checks = max(checks, int((unsettled & (reviews == 1)).sum()) - new_pairs)
    # Most calls need no check, and are spared the sort.
    lowest = unchecked[np.argsort(draws[unchecked])] if checks else unchecked
    return np.append(np.flatnonzero(unsettled), lowest[:checks])
