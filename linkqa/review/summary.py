"""How far the clerks can be trusted: their repeats, and how often those agree.

Every verdict that contradicts the linker is repeated, but only a share of the rest. The raw
agreement of the repeats would so be that of the hardest pairs. Each repeat is therefore weighted
to stand for all first reviews that said the same of the linker.
"""

import numpy as np
import pandas as pd

from linkqa.core.pairs import Outcome
from linkqa.release.log import Log
from linkqa.results.review import Reviewer, ReviewSummary
from linkqa.review.ledger import UNSURE, Ledger
from linkqa.review.outcomes import judged_units, overturned, unit_votes
from linkqa.review.sensitivity import Cases
from linkqa.study.review import Review

_PENDING = [Outcome.PENDING_CORRECT, Outcome.PENDING_ERROR]


def summarise(ledger: Ledger, settings: Review, log: Log, sensitivity: Cases) -> ReviewSummary:
    """Count the reviews and measure the clerks' agreement.

    Args:
        ledger: All that was issued and answered.
        settings: The study's policy for repeats.
        log: The release's log, which says which batches an operator has closed.
        sensitivity: The estimates in each case of doubt, which the summary carries unchanged.

    Returns:
        Counts and rates alone: no comment, id or record value.
    """
    reviews, units = ledger.reviews, judged_units(ledger, settings)
    answered, pairs = reviews[reviews["verdict"] != ""], units[units["kind"] == "pair"]
    by_clerks = answered[~answered["simulated"] & (answered["kind"] == "pair")]
    twice = _first_and_second(ledger)
    closed = (reviews["verdict"] == "") & (reviews["batch"] <= log.state.closed_batches)
    return ReviewSummary(
        simulated=ledger.simulated,
        lone_reviewer=len(by_clerks) > 0 and len(set(by_clerks["answered_by"]) - {""}) < 2,
        reviews=len(answered),
        searches=int(((answered["kind"] == "record") & (answered["attempt"] == 1)).sum()),
        repeats=int((answered["attempt"] > 1).sum()),
        independent_repeats=_independent(answered[~answered["simulated"]]),
        reviewed_twice=len(twice),
        agreement=agreement(twice["first"], twice["second"], twice["weight"]),
        kappa=kappa(twice["first"], twice["second"], twice["weight"]),
        raw_agreement=agreement(twice["first"], twice["second"], None),
        by_reviewer=[_reviewer(name, own, twice) for name, own in _named(by_clerks)],
        unsure=int((pairs["outcome"] == Outcome.UNSURE).sum()),
        disputed=int(pairs["disputed"].sum()),
        pending=int(pairs["outcome"].isin(_PENDING).sum()),
        overturned=int(overturned(ledger, units).sum()),
        changed=_changed(ledger),
        closed_outstanding=int(closed.sum()),
        sensitivity=sensitivity,
        by_clerks=int((~answered["simulated"]).sum()),
        reused_from_clerks=int((~ledger.reused["simulated"]).sum()) or None,
    )


def agreement(first: pd.Series, second: pd.Series, weights: pd.Series | None) -> float | None:
    """The weighted share of pairs on which two reviews give the same verdict."""
    return float(np.average(first == second, weights=weights)) if len(first) else None


def kappa(first: pd.Series, second: pd.Series, weights: pd.Series) -> float | None:
    """Cohen's kappa: how far two reviews agree beyond what chance would give.

    Args:
        first: Each pair's first verdict.
        second: Its second verdict.
        weights: The number of pairs that it stands for.

    Returns:
        (observed - chance) / (1 - chance), or None if all verdicts are the same.

    References:
        Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and
        Psychological Measurement, 20(1), 37-46.

    Examples:
        These agree on three pairs in four, where chance would give two:

        >>> kappa(pd.Series(list("yynn")), pd.Series(list("ynnn")), pd.Series([1, 1, 1, 1]))
        0.5
    """
    observed = agreement(first, second, weights)
    if observed is None or len({*first, *second}) < 2:
        return None
    shares = [weights.groupby(verdicts).sum() / weights.sum() for verdicts in (first, second)]
    chance = float(shares[0].mul(shares[1], fill_value=0).sum())
    return (observed - chance) / (1 - chance)


def _first_and_second(ledger: Ledger) -> pd.DataFrame:
    """The pairs that clerks reviewed twice: both verdicts, both reviewers, and a weight."""
    reviews = ledger.reviews
    real = reviews[(reviews["verdict"] != "") & ~reviews["simulated"] & (reviews["kind"] == "pair")]
    first, second = (real[real["attempt"] == n].set_index("unit") for n in (1, 2))
    votes = pd.Series(unit_votes(ledger).outcome[:, 0], index=ledger.units["unit"])
    table = pd.DataFrame(
        {
            "first": first["verdict"],
            "first_by": first["answered_by"],
            "contradicts": votes.reindex(first.index) == Outcome.ERROR,
            "second": second["verdict"].reindex(first.index),
            "second_by": second["answered_by"].reindex(first.index),
        }
    )
    alike = table.groupby("contradicts")["second"]
    return table.assign(weight=alike.transform("size") / alike.transform("count")).dropna()


def _named(reviews: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(str(name), own) for name, own in reviews.groupby("answered_by") if name]


def _reviewer(name: str, own: pd.DataFrame, twice: pd.DataFrame) -> Reviewer:
    shared = twice[(twice["first_by"] == name) | (twice["second_by"] == name)]
    compared = shared["first"], shared["second"], shared["weight"]
    return Reviewer(
        reviewer=name,
        reviews=len(own),
        unsure=int((own["verdict"] == UNSURE).sum()),
        reviewed_twice=len(shared),
        agreement=agreement(*compared),
        kappa=kappa(*compared),
    )


def _independent(reviews: pd.DataFrame) -> int:
    """The repeats that are known to be by someone who had not judged the unit before."""
    new_eyes = ~reviews.duplicated(["unit", "answered_by"])
    unknown = reviews.loc[reviews["answered_by"] == "", "unit"]
    return int(((reviews["attempt"] > 1) & new_eyes & ~reviews["unit"].isin(unknown)).sum())


def _changed(ledger: Ledger) -> int:
    said = ledger.verdicts.drop_duplicates(["review_id", "verdict", "partners"])
    return int(said.loc[said.duplicated("review_id"), "review_id"].nunique())
