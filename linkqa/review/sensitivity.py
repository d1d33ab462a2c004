"""What the estimates would be if the clerks were wrong where there is most reason to doubt them."""

from collections.abc import Callable

import pandas as pd

from linkqa.core.pairs import Outcome
from linkqa.estimation.accuracy import Accuracy
from linkqa.results.estimates import MeasureName
from linkqa.results.review import Case
from linkqa.review.ledger import Ledger
from linkqa.review.outcomes import judged_units, overturned, unit_votes
from linkqa.study.review import Review

Cases = dict[Case, dict[MeasureName, float | None]]
"""The value of each measure under each supposition."""

_DOUBTFUL = [Outcome.UNSURE, Outcome.PENDING_CORRECT, Outcome.PENDING_ERROR]


def sensitivity(
    ledger: Ledger, settings: Review, *, estimate: Callable[[pd.Series], Accuracy]
) -> Cases:
    """Precision, recall and F in each case that could differ from the estimate.

    `best_case` and `worst_case` count every unsure, waiting or disputed pair as correct, and as an
    error. `recurring_slips` supposes that a clerk who checks their own slip repeats it half the
    time, so that for each error that was overturned, another was wrongly confirmed.
    """
    units = judged_units(ledger, settings)
    units = units.assign(
        overturned=overturned(ledger, units), by_several=unit_votes(ledger).by_several
    )
    pairs = units[units["kind"] == "pair"].sort_values(["stratum", "position"])
    outcome = pairs["outcome"]
    cases: dict[Case, pd.Series] = {}
    if (doubtful := outcome.isin(_DOUBTFUL) | pairs["disputed"]).any():
        cases["best_case"] = outcome.mask(doubtful, Outcome.CORRECT)
        cases["worst_case"] = outcome.mask(doubtful, Outcome.ERROR)
    if (slips := _likeliest_slips(pairs)).any():
        cases["recurring_slips"] = outcome.mask(slips, Outcome.CORRECT)
    figures: Cases = {}
    for name, case in cases.items():
        estimates = estimate(case).estimates
        figures[name] = {key: found.estimate for key, found in estimates.items()}
    return figures


def _likeliest_slips(pairs: pd.DataFrame) -> pd.Series:
    """Of the errors that one clerk alone has seen, as many as that side had overturned.

    Slips fall evenly on the strata, so an error is likeliest to be one where errors are rarest.
    """
    alone = ~pairs["by_several"] & ~pairs["simulated"]
    is_error = pairs["outcome"] == Outcome.ERROR
    rate = is_error.groupby(pairs["stratum"]).transform("mean")
    rank = rate[is_error & alone].groupby(pairs["side"]).rank(method="first")
    caught = (pairs["overturned"] & alone).groupby(pairs["side"]).transform("sum")
    return rank.reindex(pairs.index) <= caught
