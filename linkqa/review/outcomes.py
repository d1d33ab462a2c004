"""What the standing verdicts say of each unit, and which reviews are still needed."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linkqa.core.pairs import Outcome
from linkqa.estimation.sample import Origin, Votes
from linkqa.release.log import Log
from linkqa.results.review import Awaited
from linkqa.review.decided import decided_pairs
from linkqa.review.ledger import UNSURE, Ledger, contradicts
from linkqa.review.searches import findings
from linkqa.sampling.repeats import MOST_REVIEWS, adjudicate
from linkqa.sampling.schedule import Schedule
from linkqa.study.review import Review


def unit_outcomes(ledger: Ledger, settings: Review) -> pd.DataFrame:
    """Each unit that was issued, with its `outcome`, its `reviews` and whether it is `disputed`.

    A searched record's outcome is CORRECT once it is answered. Its `partners` are () if it has
    none, and None while that is not known.
    """
    internal = ["check_draw", "linked", "issued", "unsettled", "simulated"]
    return judged_units(ledger, settings).drop(columns=internal)


def judged_units(ledger: Ledger, settings: Review) -> pd.DataFrame:
    """The units with all that follows from their votes."""
    decision = adjudicate(unit_votes(ledger), settings)
    outcome, unsettled = decision.outcome, decision.unsettled
    partners = np.full(len(outcome), None)
    found = findings(ledger, repeats=settings.repeats)
    searched = pd.Index(ledger.units["unit"]).get_indexer(pd.Index(list(found)))
    for row, finding in zip(searched, found.values(), strict=True):
        partners[row], unsettled[row] = finding.partners, finding.unsettled
        outcome[row] = Outcome.UNSURE if finding.partners is None else Outcome.CORRECT
    return ledger.units.assign(
        outcome=outcome,
        partners=pd.Series(partners, dtype=object),
        reviews=decision.reviews,
        disputed=decision.disputed,
        issued=np.bincount(_unit_rows(ledger), minlength=len(outcome)),
        unsettled=unsettled,
        simulated=decision.final,
    )


def unit_votes(ledger: Ledger) -> Votes:
    """What each unit's first, second and third reviews say of the linker, and who gave them."""
    reviews, shape = ledger.reviews, (len(ledger.units), MOST_REVIEWS)
    votes = Votes.of_clerks(np.full(shape, Outcome.UNREVIEWED, dtype=np.int8))
    cells = _unit_rows(ledger), reviews["attempt"].to_numpy() - 1
    votes.outcome[cells] = _votes(reviews)
    votes.reviewer[cells], _ = pd.factorize(reviews["answered_by"].replace("", None))
    votes.origin[cells] = np.where(reviews["simulated"], Origin.TRUTH, Origin.CLERK)
    for unasked, origin in (
        (decided_pairs(ledger), Origin.PERSON),
        (ledger.reused, Origin.EARLIER),
    ):
        rows = pd.Index(ledger.units["unit"]).get_indexer(pd.Index(unasked["unit"]))
        votes.outcome[rows, 0], votes.origin[rows, 0] = _votes(unasked), origin
    return votes


def overturned(ledger: Ledger, units: pd.DataFrame) -> pd.Series:
    """Which of the judged units were first called errors, and then found correct."""
    first = pd.Series(unit_votes(ledger).outcome[:, 0])
    return units["outcome"].eq(Outcome.CORRECT) & first.eq(Outcome.ERROR)


def awaited(ledger: Ledger, log: Log) -> pd.DataFrame:
    """The reviews that have no verdict, but for those that an operator has stopped waiting for."""
    reviews = ledger.reviews
    return reviews[(reviews["verdict"] == "") & (reviews["batch"] > log.state.closed_batches)]


def outstanding(ledger: Ledger, log: Log) -> Awaited:
    """Count the reviews that are out with clerks. A repeated search counts among the searches."""
    waiting = awaited(ledger, log)
    searches = int((waiting["kind"] == "record").sum())
    repeats = int(((waiting["kind"] == "pair") & (waiting["attempt"] > 1)).sum())
    return Awaited(pairs=len(waiting) - searches - repeats, repeats=repeats, searches=searches)


def due_repeats(ledger: Ledger, schedule: Schedule, new: pd.DataFrame) -> pd.DataFrame:
    """The second and third reviews of a batch that asks for the `new` units, with `attempt`."""
    units, pairs = judged_units(ledger, schedule.policy), new[new["kind"] == "pair"]
    answered = units[(units["reviews"] == units["issued"]) & ~units["simulated"]]
    # A search is repeated only while it is unsettled, so none counts as reviewed once.
    reviews = np.where(answered["kind"] == "pair", answered["reviews"], 0)
    unsettled, draws = answered["unsettled"].to_numpy(), answered["check_draw"].to_numpy()
    rows, twice = schedule.repeats(
        reviews, unsettled, draws, pairs=len(pairs), searches=len(new) - len(pairs)
    )
    due = pd.concat([answered.iloc[rows], pairs.iloc[:twice].assign(issued=1)], ignore_index=True)
    due = due.assign(attempt=due["issued"] + due.groupby("unit").cumcount() + 1)
    return due[due["attempt"] <= MOST_REVIEWS]


def as_if_by_clerks(ledger: Ledger, *, checked_batches: int) -> Votes:
    """The votes, had faultless clerks given the simulated ones and repeated the earlier of those.

    Rounds that are planned on these are the ones that such clerks would get.
    """
    votes, reviews = unit_votes(ledger), ledger.reviews
    is_checked = reviews["simulated"] & (reviews["attempt"] == 1)
    rows = _unit_rows(ledger)[is_checked & (reviews["batch"] <= checked_batches)]
    votes.outcome[rows, 1] = votes.outcome[rows, 0]
    votes.origin[votes.origin == Origin.TRUTH] = Origin.CLERK
    return votes


def _unit_rows(ledger: Ledger) -> NDArray[np.intp]:
    rows = pd.Index(ledger.units["unit"]).get_indexer(pd.Index(ledger.reviews["unit"]))
    return np.asarray(rows, dtype=np.intp)


def _votes(reviews: pd.DataFrame) -> NDArray[np.int8]:
    verdict = reviews["verdict"]
    return np.select(
        [verdict == "", verdict == UNSURE, contradicts(reviews)],
        [Outcome.UNREVIEWED, Outcome.UNSURE, Outcome.ERROR],
        default=Outcome.CORRECT,
    ).astype(np.int8)
