"""What the standing verdicts say of each unit, and which reviews are still needed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.pairs import Outcome
from linkqa.release.log import Log
from linkqa.review.ledger import MATCH, NON_MATCH, UNSURE, Ledger
from linkqa.review.searches import findings
from linkqa.sampling.adjudication import MOST_REVIEWS, adjudicate
from linkqa.study.review import Review


@dataclass(frozen=True)
class Outstanding:
    """The assignments that are awaited, and the repeats that are yet to be issued.

    A repeated search counts among `searches`, since no round need wait for it.
    """

    pairs: int
    repeats: int
    searches: int
    repeats_due: int


def unit_outcomes(ledger: Ledger, settings: Review) -> pd.DataFrame:
    """Each unit that was issued, with its `outcome`, its `reviews` and whether it is `disputed`.

    A searched record's outcome is CORRECT once it is answered. Its `partners` are () if it has
    none, and None while that is not known.
    """
    internal = ["check_draw", "linked", "issued", "unsettled", "simulated"]
    return judged_units(ledger, settings).drop(columns=internal)


def judged_units(ledger: Ledger, settings: Review) -> pd.DataFrame:
    """The units with all that follows from their votes."""
    reviews, votes = ledger.reviews, unit_votes(ledger)
    decision = adjudicate(votes, repeats=settings.repeats)
    rows, outcome = _unit_rows(ledger), decision.outcome
    # A table of true pairs does not slip, so its word is final.
    by_truth = reviews["simulated"].to_numpy()
    outcome[rows[by_truth]] = _votes(reviews)[by_truth]
    simulated = np.bincount(rows[by_truth], minlength=len(votes)) > 0
    unsettled, partners = decision.unsettled & ~simulated, np.full(len(votes), None)
    found = findings(ledger, repeats=settings.repeats)
    searched = pd.Index(ledger.units["unit"]).get_indexer(pd.Index(list(found)))
    for row, finding in zip(searched, found.values(), strict=True):
        partners[row], unsettled[row] = finding.partners, finding.unsettled
        outcome[row] = Outcome.UNSURE if finding.partners is None else Outcome.CORRECT
    return ledger.units.assign(
        outcome=outcome,
        partners=pd.Series(partners, dtype=object),
        reviews=(votes != Outcome.UNREVIEWED).sum(axis=1),
        disputed=decision.disputed,
        issued=np.bincount(rows, minlength=len(votes)),
        unsettled=unsettled,
        simulated=simulated,
    )


def unit_votes(ledger: Ledger) -> NDArray[np.int8]:
    """A row for each unit, with what its first, second and third reviews say of the linker."""
    votes = np.full((len(ledger.units), MOST_REVIEWS), Outcome.UNREVIEWED, dtype=np.int8)
    votes[_unit_rows(ledger), ledger.reviews["attempt"].to_numpy() - 1] = _votes(ledger.reviews)
    return votes


def overturned(ledger: Ledger, units: pd.DataFrame) -> pd.Series:
    """Which of the judged units were first called errors, and then found correct."""
    first = pd.Series(unit_votes(ledger)[:, 0])
    return units["outcome"].eq(Outcome.CORRECT) & first.eq(Outcome.ERROR)


def awaited(ledger: Ledger, log: Log) -> pd.DataFrame:
    """The reviews that have no verdict, but for those that an operator has stopped waiting for."""
    reviews = ledger.reviews
    return reviews[(reviews["verdict"] == "") & (reviews["batch"] > log.state.closed_batches)]


def outstanding(ledger: Ledger, settings: Review, log: Log) -> Outstanding:
    """Count the reviews that are out with clerks, and the repeats that are due to go out."""
    waiting = awaited(ledger, log)
    searches = int((waiting["kind"] == "record").sum())
    repeats = int(((waiting["kind"] == "pair") & (waiting["attempt"] > 1)).sum())
    return Outstanding(
        pairs=len(waiting) - searches - repeats,
        repeats=repeats,
        searches=searches,
        repeats_due=len(due_repeats(ledger, settings, log)),
    )


def due_repeats(ledger: Ledger, settings: Review, log: Log, *, new_pairs: int = 0) -> pd.DataFrame:
    """The units to review again now, in a batch that also has `new_pairs`."""
    units = judged_units(ledger, settings)
    if not settings.repeats or log.state.is_closed:
        return units.iloc[:0]
    answered = (units["reviews"] == units["issued"]) & ~units["simulated"]
    pairs = units[(units["kind"] == "pair") & answered]
    unchecked = pairs[(pairs["reviews"] == 1) & ~pairs["unsettled"]].sort_values("check_draw")
    checks = int((unchecked["check_draw"] < settings.repeat_share).sum())
    if len(settings.reviewers) < 2 and settings.repeat_share > 0:
        # A lone reviewer may remember a pair. If most repeats were of verdicts that contradicted
        # the linker, meeting one again would be a hint to answer the other way.
        contradicting = int((pairs["unsettled"] & (pairs["reviews"] == 1)).sum())
        checks = max(checks, contradicting - new_pairs)
    return pd.concat([units[answered & units["unsettled"]], unchecked.head(checks)])


def _unit_rows(ledger: Ledger) -> NDArray[np.intp]:
    rows = pd.Index(ledger.units["unit"]).get_indexer(pd.Index(ledger.reviews["unit"]))
    return np.asarray(rows, dtype=np.intp)


def _votes(reviews: pd.DataFrame) -> NDArray[np.int8]:
    verdict, side = reviews["verdict"], reviews["side"]
    contradicts = ((side == "link") & (verdict == NON_MATCH)) | (
        (side == "non_link") & (verdict == MATCH)
    )
    return np.select(
        [verdict == "", verdict == UNSURE, contradicts],
        [Outcome.UNREVIEWED, Outcome.UNSURE, Outcome.ERROR],
        default=Outcome.CORRECT,
    ).astype(np.int8)
