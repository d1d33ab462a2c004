"""Each measure has one interval in view: the gate's own, where that is stricter than 95%."""

from typing import NamedTuple

from linkqa.report import names
from linkqa.results.estimates import Interval, MeasureName, OutsideEstimates
from linkqa.results.release import Results


class Shown(NamedTuple):
    """An estimate with its limits, and their confidence in words."""

    interval: Interval
    level: str = "95%"


def shown_intervals(results: Results | OutsideEstimates) -> dict[MeasureName, Shown]:
    """The measures in order, each with the interval that the page shows for it."""
    shown = {name: Shown(found) for name, found in names.estimates_in_order(results).items()}
    if (gate := results.gate) and gate.look > 1:
        for one in gate.measures.values():
            if one.judged_on in shown and shown[one.judged_on].interval.estimate is not None:
                limits = one.model_dump(include={"estimate", "low", "high"})
                interval = shown[one.judged_on].interval.model_copy(update=limits)
                shown[one.judged_on] = Shown(interval, gate.level)
    return shown


def with_intervals(results: Results | OutsideEstimates) -> str:
    """The end of a caption that says which intervals are shown."""
    if (gate := results.gate) and gate.look > 1:
        return f"with {gate.level} intervals for what the gate requires, and otherwise 95% ones"
    return "with 95% intervals"
