"""From up to three reviews of a pair to its outcome.

Errors are so rare that a clerk's slips can outnumber them. So one verdict is not enough to call a
pair an error: two must agree. Until they do, the pair keeps its first verdict, since dropping the
apparent errors while they wait would push precision towards 1.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkqa.core.pairs import Outcome

MOST_REVIEWS = 3


@dataclass(frozen=True)
class Adjudication:
    """For each pair: its Outcome, whether it needs another review, and whether reviews differed."""

    outcome: NDArray[np.int8]
    unsettled: NDArray[np.bool_]
    disputed: NDArray[np.bool_]


def adjudicate(votes: NDArray[np.int8], *, repeats: bool = True) -> Adjudication:
    """`votes` has a row for each pair and a column for each review, in the order of their issue.

    A vote is CORRECT, ERROR, UNSURE or UNREVIEWED. Without `repeats`, one vote is enough.

    >>> adjudicate(np.array([[1, -1, -1], [1, 0, 0], [0, 1, -1], [0, 1, 2]])).outcome.tolist()
    [4, 0, 3, 2]
    """
    given = votes != Outcome.UNREVIEWED
    reviews = given.sum(axis=1)
    first = votes[np.arange(len(votes)), given.argmax(axis=1)]
    kinds = [Outcome.CORRECT, Outcome.ERROR, Outcome.UNSURE]
    counts = np.stack([(votes == kind).sum(axis=1) for kind in kinds], axis=1)
    agreeing = counts.max(axis=1)
    unsettled = repeats & (
        ((reviews == 1) & (first == Outcome.ERROR)) | ((reviews == 2) & (agreeing == 1))
    )
    outcome = np.select(
        [
            agreeing >= 2,
            reviews == MOST_REVIEWS,
            unsettled & (first == Outcome.ERROR),
            unsettled & (first == Outcome.CORRECT),
        ],
        [
            np.array(kinds)[counts.argmax(axis=1)],
            Outcome.UNSURE,
            Outcome.PENDING_ERROR,
            Outcome.PENDING_CORRECT,
        ],
        default=first,
    )
    return Adjudication(outcome.astype(np.int8), unsettled, agreeing < reviews)
