"""What can be said of the matches outside the frame when no record has been searched."""

import math

import numpy as np

from linkqa.core.json_object import Json
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.measures import Measure, measure_at
from linkqa.estimation.totals import known_numbers, ratio, tally_total
from linkqa.study.design import Requirement


def recall_bounds(
    accuracy: Accuracy, *, most_matches: int | None, require: Requirement | None
) -> Json:
    """The least that overall recall can be, and the lost matches that a requirement can bear.

    `most_matches` is the size of the smaller file of a one-to-one linkage. It is None for any other
    kind, and where the verdicts refute that kind. The bound takes the true links at their lower
    limit, and holds however many matches blocking lost.
    """
    true_links = accuracy.links - accuracy.false_links.estimate
    fewest = accuracy.links - accuracy.false_links.high
    most = math.nan if most_matches is None else max(most_matches, true_links)
    floor = known_numbers(
        recall_at_least=ratio(fewest, most), recall_if_all_match=ratio(true_links, most)
    )
    required = {"recall": require.recall, "f": require.f} if require else {}
    return {
        "most_matches": most_matches,
        **floor,
        "break_even": {
            name: {"required": value, **known_numbers(lost=_break_even(accuracy, name, value))}
            for name, value in required.items()
            if value is not None
        },
    }


def _break_even(accuracy: Accuracy, measure: str, required: float) -> float:
    """The most lost matches at which the estimate still meets the requirement."""
    true_links = accuracy.links - accuracy.false_links.estimate
    if measure == "recall":
        matches = true_links / required
    else:
        matches = 2 * true_links / required - accuracy.links
    spare = matches - true_links - _missed(accuracy)
    return math.nan if math.isnan(spare) else max(0, math.floor(spare + 1e-9))


def cut_off_what_if(accuracy: Accuracy, *, size: int) -> Json:
    """Recall and F if the cut-off held matches at the upper rate of the least risky non-links.

    This is an assumption and no bound: no pair in the cut-off is ever reviewed.
    """
    tally = accuracy.tally
    bands = [one for one in accuracy.strata if one.side == "non_link" and one.population]
    rate = math.nan
    if size and bands:
        # Twins are two halves of one band.
        last = [one.side == "non_link" and one.label == bands[-1].label for one in accuracy.strata]
        adjacent = tally.select(np.array(last))
        if adjacent.reviewed.any():
            rate = tally_total(adjacent).high / float(adjacent.population.sum())
    missed = _missed(accuracy) + size * rate

    def at(measure: Measure) -> float:
        return measure_at(measure, accuracy.links, accuracy.false_links.estimate, missed)

    what_if = known_numbers(rate=rate, matches=size * rate, recall=at("recall"), f=at("f"))
    return {"size": size, **what_if}


def _missed(accuracy: Accuracy) -> float:
    return accuracy.missed_matches.estimate if accuracy.missed_matches else 0.0
