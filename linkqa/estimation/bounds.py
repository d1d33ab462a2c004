"""What can be said of the matches outside the frame when no record has been searched."""

import math

from linkqa.core.arrays import Mask
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.estimate import ratio
from linkqa.estimation.gate import required_values
from linkqa.estimation.measures import Measure, measure_at
from linkqa.estimation.totals import NO_ERRORS, tally_total
from linkqa.results.search import Bounds, BreakEven, CutOffWhatIf, Refutation
from linkqa.study.design import Requirement


def recall_bounds(
    accuracy: Accuracy,
    *,
    most_matches: int | None,
    require: Requirement | None,
    refutation: Refutation | None = None,
) -> Bounds:
    """The least that overall recall can be, and the lost matches that a requirement can bear.

    The bound takes the true links at their lower limit, and holds however many matches blocking
    lost.

    Args:
        accuracy: The estimates from the review of pairs.
        most_matches: The size of the smallest file whose records have one partner, if any does.
        require: Each recall or F that it names gets a break-even number of lost matches.
        refutation: What shows that such a record has several. There is then no bound.

    Returns:
        The bound on recall, and the break-even numbers.
    """
    true_links = accuracy.false_links.complement(accuracy.tally.links)
    most_matches = None if refutation else most_matches
    most = math.nan if most_matches is None else max(most_matches, true_links.estimate)
    return Bounds(
        most_matches=most_matches,
        recall_at_least=ratio(true_links.low, most),
        recall_if_all_match=ratio(true_links.estimate, most),
        break_even={
            name: BreakEven(required=value, lost=_break_even(accuracy, name, value))
            for name, value in required_values(require).items()
            if name != "precision"
        },
        one_to_one_refuted=refutation,
    )


def _break_even(accuracy: Accuracy, measure: Measure, required: float) -> float:
    """The most lost matches at which the estimate still meets the requirement."""
    links = accuracy.tally.links
    true_links = links - accuracy.false_links.estimate
    matches = true_links / required if measure == "recall" else 2 * true_links / required - links
    spare = matches - true_links - (accuracy.missed_matches or NO_ERRORS).estimate
    return math.nan if math.isnan(spare) else max(0, math.floor(spare + 1e-9))


def cut_off_what_if(accuracy: Accuracy, *, size: int, safest: Mask) -> CutOffWhatIf:
    """Recall and F if the `size` pairs of the cut-off held matches like the `safest` strata.

    The rate is the upper limit of those strata's. This is an assumption and no bound: no pair in
    the cut-off is ever reviewed.
    """
    adjacent, rate = accuracy.tally.select(safest), math.nan
    if size and adjacent.reviewed.any():
        rate = tally_total(adjacent).high / float(adjacent.population.sum())
    missed = (accuracy.missed_matches or NO_ERRORS).estimate + size * rate
    counts = accuracy.tally.links, accuracy.false_links.estimate, missed
    recall, f = measure_at("recall", *counts), measure_at("f", *counts)
    return CutOffWhatIf(size=size, rate=rate, matches=size * rate, recall=recall, f=f)
